/* transform_graph's transforms. Unlike a pass, one may change what a model computes, if that is what it is
 * for. */
#ifndef GRAPHOPT_PASSES_TRANSFORMS_TRANSFORMS_H
#define GRAPHOPT_PASSES_TRANSFORMS_TRANSFORMS_H

#include "passes/pass.h"
#include "passes/transforms/recipe.h"

/* What lasts through a recipe. */
typedef struct TransformJob {
    Model *model;
    Journal *journal;
    PortList inputs;                       /* those that the caller listed */
    StrList absent_inputs, absent_outputs; /* a message for each listed one that the graph lacks */
    StrList warnings;
} TransformJob;

typedef struct TransformCtx {
    TransformJob *job;
    const Step *step;
    Graph *graph; /* the top level, with its flow up to date */
    Rewriter *rw;
    Arena *arena, *scratch;
    Error *err;
} TransformCtx;

typedef struct Transform {
    const char *name;
    const char *keys;              /* its parameters, with spaces between */
    Status (*run)(TransformCtx *); /* gives ST_USAGE only before it has edited anything */
} Transform;

const Transform *transform_at(size_t index); /* NULL past the last */
const Transform *transform_find(Str name);

/* Whether transform_graph had a transform of that name, which graphopt lacks. */
bool transform_is_unsupported(Str name);

/* Before the roles are marked: gives the caller's tensors the names that they have before the recipe renames
 * them, and takes out and returns those that the graph lacks. */
StrList transform_locate(const Graph *graph, Recipe recipe, StrList *tensors);

/* With ignore_errors=true, a step that does not fit the graph only adds a warning. */
Status transform_apply(TransformJob *job, const Transform *transform, const Step *step, Error *err);

#endif
