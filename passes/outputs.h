/* The counterpart of rewrite_forward for a node with several outputs. */
#ifndef GRAPHOPT_PASSES_OUTPUTS_H
#define GRAPHOPT_PASSES_OUTPUTS_H

#include "passes/pass.h"

/* Gives the users of output i of `node` the tensor that is input `first + i` of `holder`, which has the same
 * value. False, with nothing edited, if the caller names the node or no output is used. */
bool hand_over_outputs(PassCtx *ctx, Node *node, const Node *holder, int32_t first);

#endif
