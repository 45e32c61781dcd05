/* Where the two ways in which a neutral operand changes a float cannot be seen. TensorFlow's arithmetic
 * treats denormals as zeros, so x * 1 is not a denormal x; and -0 + 0 is +0. */
#ifndef GRAPHOPT_PASSES_FLOATS_H
#define GRAPHOPT_PASSES_FLOATS_H

#include "passes/match.h"

/* Whether nothing could tell if the node stopped flushing denormal elements of `operand` to zero. */
bool flushing_is_unseen(const Node *node, Port operand);

/* Whether nothing could tell if the node stopped turning a -0 in `operand` into +0. */
bool zero_sign_is_unseen(const Node *node, Port operand);

#endif
