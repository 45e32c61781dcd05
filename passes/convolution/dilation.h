/* The forms of a dilated convolution. */
#ifndef GRAPHOPT_PASSES_CONVOLUTION_DILATION_H
#define GRAPHOPT_PASSES_CONVOLUTION_DILATION_H

#include "passes/draft.h"

/* The rule for a SpaceToBatchND that only convolutions use. */
bool replace_blocks(PassCtx *ctx, Node *to_batch);

/* Whether it is a plain, unpadded convolution of stride one whose window is one row or one column. */
bool can_take_taps(const Node *conv);

/* The shifted copies of an image that were last joined, which a like convolution can use too. Starts zeroed.
 */
typedef struct Taps {
    Port image, joined;
    Dim height, width;
} Taps;

/* The convolution with these two dilations, as a pointwise one on the pixels under its window. */
Port draft_taps(Draft *draft, Taps *taps, const Node *conv, Port image, const int64_t *dilations);

#endif
