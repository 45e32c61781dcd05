/* Rectangular parts of a tensor, in which a partitioned variable is saved and restored. */
#ifndef GRAPHOPT_FORMATS_CHECKPOINT_SLICE_H
#define GRAPHOPT_FORMATS_CHECKPOINT_SLICE_H

#include "graph/value/shape.h"
#include "proto/checkpoint.pb-c.h"

typedef struct Slice {
    int rank;
    Dim start[MAX_RANK], length[MAX_RANK];
} Slice;

/* Each is false unless the slice lies within `whole`. Empty text stands for all of it. */
bool slice_parse(Str text, Shape whole, Slice *slice);
bool slice_from_proto(const Tf__TensorSliceProto *proto, Shape whole, Slice *slice);

/* The key in the index under which a part of the tensor `name` is saved. */
Str slice_key(Arena *arena, Str name, const Tf__TensorSliceProto *proto);

static inline Shape slice_shape(const Slice *slice)
{
    return (Shape){slice->rank, slice->length};
}

Slice slice_intersect(const Slice *a, const Slice *b);

/* Where row number `row` of `inner`, which lies within `outer`, starts among the elements of `outer`. */
int64_t slice_row_start(const Slice *inner, int64_t row, const Slice *outer);

#endif
