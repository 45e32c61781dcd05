/* The steps of the dependency pass. */
#ifndef GRAPHOPT_PASSES_DEPENDENCY_STEPS_H
#define GRAPHOPT_PASSES_DEPENDENCY_STEPS_H

#include "passes/pass.h"

/* Nodes that compute nothing, or nothing that is used. */
Status remove_idle_nodes(PassCtx *ctx);

/* Control edges from a computation, which can start at the effect behind it. */
void start_controls_early(PassCtx *ctx);

/* Control edges that carry no effect, and no deadness that the node does not have anyway. */
void drop_idle_controls(PassCtx *ctx);

/* Control edges that another path between the same nodes implies. */
void drop_implied_controls(PassCtx *ctx);

/* Control edges that keep a constant in a branch, when all its users are in that branch anyway. */
void release_constants(PassCtx *ctx);

/* Switches that bring a tensor into a branch, when all its users are in that branch anyway. */
void release_operands(PassCtx *ctx);

#endif
