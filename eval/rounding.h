/* Keeps a difference in the last bits, which -O2 allows, from growing into a different decision. */
#ifndef GRAPHOPT_EVAL_ROUNDING_H
#define GRAPHOPT_EVAL_ROUNDING_H

#include "eval/evaluate.h"
#include "ops/state/philox.h"

/* Whether one ulp in a float input can change the result by more than rounding: a comparison, a Floor, a
 * Cast to an integer, a Range. */
bool node_amplifies_rounding(const Node *node);

/* Whether `result`, which such a node gave, stays the same when its approximate inputs are a little off. */
bool survives_rounding(const Node *node, const Fact *const *inputs, const Tensor *result, Budget budget,
                       Arena *arena);

/* An output of the node with each float moved at random by about its last bit. What is small by cancellation,
 * as a sum or exp(x) - 1 may be, moves like its terms. */
const Tensor *tensor_jittered(const Node *node, const Tensor *tensor, Philox *random, Arena *arena);

#endif
