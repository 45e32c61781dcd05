/* Keeps a rewritten graph importable, and its fed tensors feedable. It is no pass, since no pipeline is sound
 * without it. */
#ifndef GRAPHOPT_PASSES_IMPORT_GUARD_H
#define GRAPHOPT_PASSES_IMPORT_GUARD_H

#include "passes/pass.h"

/* For the name of each fed node but the placeholders, the facts that the importer has of its outputs. */
Map feedable_shapes(Graph *graph, Arena *arena);

/* Hides the inputs of each node that TensorFlow's importer would refuse for their shapes, or that is fed and
 * would have a narrower shape than in `feedable`, which is from before the rewrites. */
Status guard_import(PassCtx *ctx, const Map *feedable);

#endif
