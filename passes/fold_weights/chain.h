/* The scales and shifts on one side of a layer. Every tensor along the way has one use and is not named. */
#ifndef GRAPHOPT_PASSES_FOLD_WEIGHTS_CHAIN_H
#define GRAPHOPT_PASSES_FOLD_WEIGHTS_CHAIN_H

#include "passes/fold_weights/layer.h"
#include "passes/pass.h"

typedef struct Step {
    Node *node;
    int32_t data; /* the input that the chain runs through */
} Step;

typedef struct Chain {
    VEC(Step) steps;   /* nearest first */
    Affine total;      /* what they do together; it has no channels if there is no step */
    Channels channels; /* at the farthest step */
} Chain;

/* Both stop at a node that a reader needs as it is. */
Chain chain_after(PassCtx *ctx, Arena *arena, const Layer *layer, bool may_scale);
Chain chain_before(PassCtx *ctx, Arena *arena, const Layer *layer, bool may_shift);

/* A test that does no work for each channel. True only if a bias, not all zeros, is all that follows. */
bool has_only_bias(const Layer *layer);

#endif
