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

/* The tensor with each float moved at random by about its last bit. A sum that is small by cancellation has
 * the error of an average one. */
const Tensor *tensor_jittered(const Tensor *tensor, bool is_sum, Philox *random, Arena *arena);

#endif
