/* Convolutions and matrix products, seen as linear maps between channels, and the rescaling of their weights.
 */
#ifndef GRAPHOPT_PASSES_FOLD_WEIGHTS_LAYER_H
#define GRAPHOPT_PASSES_FOLD_WEIGHTS_LAYER_H

#include "passes/fold_weights/channels.h"
#include "passes/pass.h"

/* The channels of a layer's input or output. Weight i belongs to channel i / run % channels.count. */
typedef struct Side {
    Channels channels; /* the count is 0 if they could not be told */
    int64_t run;
} Side;

typedef struct Layer {
    Node *node;
    int32_t data, weights; /* inputs */
    Side in, out;
    bool
        sums_every_weight; /* each output sums all its channel's weights: no padding, no batches of weights */
} Layer;

bool node_is_layer(const Node *node);

/* False unless the node is a layer of floats whose weights have a known shape. */
bool read_layer(Node *node, Layer *layer);

/* The weights, if they come from a Const that is never fed; else NULL. */
const Tensor *layer_weights(const Layer *layer);

/* Why the weights must not be multiplied by the scales of one side's channels, or NULL if they can be. A copy
 * of them may take `allowance` bytes. */
const char *rescaling_obstacle(Arena *arena, const Layer *layer, const Side *side, const Affine *affine,
                               int64_t allowance);

void rescale_weights(PassCtx *ctx, const Layer *layer, const Side *side, const double *scales);

/* Adds to each output channel's `bias` what the layer makes of these shifts of its input channels. */
void push_shifts_through(const Layer *layer, const double *shifts, double *bias);

/* Whether the type holds these biases, with room for what they are added to. */
bool biases_fit(DType type, const double *values, int64_t count);

#endif
