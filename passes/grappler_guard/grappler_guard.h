/* Keeps the result away from the patterns that TensorFlow's own optimizer, Grappler, gets wrong. The pipeline
 * does this after the last round, so no pass needs to know them. */
#ifndef GRAPHOPT_PASSES_GRAPPLER_GUARD_GRAPPLER_GUARD_H
#define GRAPHOPT_PASSES_GRAPPLER_GUARD_GRAPPLER_GUARD_H

#include "passes/pass.h"

/* Before the first round: sets NODE_CAME_FUSED. */
void note_input_fusions(Graph *graph, Arena *scratch);

Status guard_against_grappler(PassCtx *ctx);

/* For all graphs of the model. */
void guard_soft_placement(const PassCtx *outer);

#endif
