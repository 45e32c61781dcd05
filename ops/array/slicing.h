/* What a Slice or a StridedSlice takes from each axis, once masks, negative indices and clamping are applied.
 */
#ifndef GRAPHOPT_OPS_ARRAY_SLICING_H
#define GRAPHOPT_OPS_ARRAY_SLICING_H

#include "ops/kernel.h"

typedef struct AxisSlice {
    Dim length;
    bool is_known; /* in every run it takes indices begin, begin + step, ... */
    int64_t begin, step;
    bool is_whole; /* in every run that succeeds it takes the whole axis, in order */
} AxisSlice;

typedef struct Slicing {
    int rank; /* of the input; if RANK_UNKNOWN, so is all the rest */
    AxisSlice axes[MAX_RANK];
    Shape result; /* with new axes, and without shrunk ones */
} Slicing;

/* `spec` holds begin, end and strides, and `node` the masks; or for a Slice, begin and size. ST_INVALID if no
 * run can succeed. */
Status resolve_slice(const Node *node, Shape input, const Fact *const *spec, Slicing *slicing, Arena *arena,
                     Error *err);

#endif
