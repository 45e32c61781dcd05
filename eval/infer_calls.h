/* Facts for the outputs of nodes that call functions. */
#ifndef GRAPHOPT_EVAL_INFER_CALLS_H
#define GRAPHOPT_EVAL_INFER_CALLS_H

#include "graph/ir/function.h"

/* The shape function of every node for which call_effect is true. What it says of a While's outputs holds of
 * the loop's variables in every iteration. */
Status shape_of_call(ShapeCtx *c);

/* What the results of a function with a body are, given one fact for each argument. */
Fact *infer_results(const Function *function, const Fact *arguments, Arena *arena);

#endif
