/* Facts for the outputs of nodes that call functions. */
#ifndef GRAPHOPT_EVAL_INFER_CALLS_H
#define GRAPHOPT_EVAL_INFER_CALLS_H

#include "graph/calls/call.h"

/* The shape function of every node for which call_effect is true. What it says of a While's outputs holds of
 * the loop's variables in every iteration. */
Status shape_of_call(ShapeCtx *c);

/* What the results of a function with a body are, given one fact for each argument. */
Fact *infer_results(const Function *function, const Fact *arguments, Arena *arena);

/* For a call that XLA compiles: a node of that callee, or of what it calls, that is not known to do the same
 * without XLA on this call's inputs; or NULL. */
const Node *node_needing_compiler(const Call *call, size_t callee, Arena *arena);

#endif
