/* Where the variables' handles and refs go, through control flow and calls. */
#ifndef GRAPHOPT_PASSES_FREEZE_USES_H
#define GRAPHOPT_PASSES_FREEZE_USES_H

#include "graph/calls/call.h"
#include "passes/freeze/plan.h"

typedef struct Variable {
    const Node *node;
    DType dtype;
    Origin origin;
    const Tensor *value; /* once it is read; NULL for ORIGIN_FED */
} Variable;

typedef enum UseKind {
    USE_SOURCE,  /* the variable's own node */
    USE_FORWARD, /* passes the handle on */
    USE_READ,
    USE_CALL,
    USE_INITIALIZER,
} UseKind;

typedef struct Body Body;

/* A node that must change. Both arrays hold NULL for a tensor that is no variable's handle. Where several
 * variables can arrive, one of them stands for all: they have the same type. */
typedef struct Use {
    UseKind kind;
    Node *node;
    Variable **inputs, **outputs;
    Call call;
    Body **callees;
} Use;

/* The top-level graph, or a function as it is called with certain types of variables. */
struct Body {
    Graph *graph;
    Variable **arguments, **results;
    VEC(Use) uses; /* inputs first */
    bool is_complete;
    Function *frozen; /* the copy that takes values for handles, once it is made */
};

typedef struct VariableUses {
    VEC(Variable *) variables;
    VEC(Body *) bodies; /* each after its callees, so the top level comes last */
    const Node *refused;
} VariableUses;

/* Sets `value`, and counts it unless it is in `saved`, a map from keys of the checkpoint to their tensors. */
Status variable_read_value(Freezing *freezing, Map *saved, Variable *variable, Error *err);

/* Edits nothing. ST_DECLINED for a use that a constant cannot serve. */
Status find_variable_uses(Model *model, const LoadPlan *plan, VariableUses *found, Arena *arena, Error *err);

#endif
