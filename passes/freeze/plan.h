/* What loading a model does to each variable. */
#ifndef GRAPHOPT_PASSES_FREEZE_PLAN_H
#define GRAPHOPT_PASSES_FREEZE_PLAN_H

#include "passes/freeze.h"

typedef enum OriginKind {
    ORIGIN_NONE,     /* nothing assigns it */
    ORIGIN_SAVED,    /* the checkpoint's tensor `key`, or a slice of it */
    ORIGIN_CONSTANT, /* an initializer assigns `value` */
    ORIGIN_FED,      /* an initializer assigns `source`, which the loader feeds */
    ORIGIN_UNCLEAR,  /* it is computed, or assigned in more than one way */
} OriginKind;

typedef struct Origin {
    OriginKind kind;
    Str key, slice;
    Str values_key;   /* of a table, whose keys are under `key` */
    bool stays;       /* it is not frozen, and gets its contents from a new initializer */
    bool is_reshaped; /* the saver gives the saved tensor the variable's shape */
    const Tensor *value;
    Port source;
    const Node *initializer;
} Origin;

/* Of a variable, or of any other node that makes a resource. */
Origin plan_origin(const LoadPlan *plan, const Node *resource);

void plan_let_stay(LoadPlan *plan, const Node *resource);

/* Equal for the nodes that stand for one resource. */
Str resource_identity(Arena *arena, const Node *node);

#endif
