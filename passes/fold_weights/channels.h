/* Constant scales and shifts that act on each channel of a tensor, and the nodes that apply them. */
#ifndef GRAPHOPT_PASSES_FOLD_WEIGHTS_CHANNELS_H
#define GRAPHOPT_PASSES_FOLD_WEIGHTS_CHANNELS_H

#include "passes/match.h"

/* Layers with more channels than this are left alone, which bounds the work on each. */
enum { MAX_CHANNELS = 1 << 20 };

/* Where a tensor's channels are: in adjacent axes of known sizes, usually just one. */
typedef struct Channels {
    int64_t count;
    int rank;
    Dim dims[MAX_RANK];
    int inner;       /* the number of axes after them */
    int tensor_rank; /* at least */
} Channels;

/* x * scale + shift, for each channel. */
typedef struct Affine {
    int64_t count;
    double *scale, *shift;
} Affine;

Affine affine_identity(Arena *arena, int64_t count);

/* Makes `result`, which may be either argument, do `first` and then `second`. */
void affine_compose(const Affine *first, const Affine *second, Affine *result);

bool affine_scales(const Affine *affine);
bool affine_shifts(const Affine *affine);

bool node_is_batch_norm(const Node *node);

/* Whether the op, and a constant beside input `data`, make read_step worth trying. */
bool may_be_step(const Node *node, int32_t data);

/* If the node only applies an affine map to its input `data`, and keeps its shape, fills in `step`. */
bool read_step(Node *node, int32_t data, const Channels *channels, Affine *step);

/* Whether the node only moves the elements of input 0 between places of the same channel, or adds zeros.
 * `other_side` is the shape across the node, for which `channels` is updated. */
bool carry_channels(Node *node, Shape other_side, Channels *channels);

#endif
