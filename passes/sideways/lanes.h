/* Lanes are tensors that differ only along one axis. Widening computes their concatenation directly: one op
 * in place of a like op in each lane, and so on back to the tensor or the constants that they all come from.
 */
#ifndef GRAPHOPT_PASSES_SIDEWAYS_LANES_H
#define GRAPHOPT_PASSES_SIDEWAYS_LANES_H

#include "passes/draft.h"

/* One more axis must still fit TensorFlow's broadcasting kernels. */
enum { MAX_LANE_RANK = 4 };

typedef struct Lanes {
    const Port *at;
    size_t count;
    int axis; /* if that is their rank, they are stacked along a new last axis */
} Lanes;

typedef struct Widened {
    Lanes lanes;
    Port wide;
} Widened;

typedef struct Widener {
    Draft *draft;
    /* Whether unlike lanes may be concatenated. Otherwise the result depends on nothing that some lane does
     * not, so it can take the place of each. */
    bool may_join;
    VEC(Widened) done;
    int steps;
} Widener;

static inline Shape lane_shape(Lanes lanes, size_t index)
{
    return port_fact(lanes.at[index])->shape;
}

static inline bool lanes_are_stacked(Lanes lanes)
{
    return lanes.axis == lane_shape(lanes, 0).rank;
}

static inline Dim lane_width(Lanes lanes, size_t index)
{
    return lanes_are_stacked(lanes) ? 1 : shape_dim(lane_shape(lanes, index), lanes.axis);
}

/* Whether their widths are known, and their other sizes equal. */
bool lanes_fit(Lanes lanes);

/* For lanes that fit: the shape of their concatenation. */
Shape wide_shape(Arena *arena, Lanes lanes);

/* Whether one op could stand for the nodes that give these two. */
bool lanes_are_alike(Port a, Port b);

Port widen(Widener *widener, Lanes lanes);

/* The rest is for the files that implement widen. Each is false if the lanes are not of its kind. */

/* Input `index` of each lane's node. */
Lanes lane_inputs(Arena *arena, Lanes lanes, int32_t index, int axis);
bool lanes_are_one(Lanes lanes);
bool lanes_are_constant(Lanes lanes);

/* Parts of one tensor. */
bool widen_pieces(Widener *widener, Lanes lanes, Port *wide);

/* Products and convolutions with constant weights. */
bool widen_layers(Widener *widener, Lanes lanes, Port *wide);

#endif
