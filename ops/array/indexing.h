/* Turning indices into positions, for gathers and scatters. */
#ifndef GRAPHOPT_OPS_ARRAY_INDEXING_H
#define GRAPHOPT_OPS_ARRAY_INDEXING_H

#include "ops/array/movement.h"

/* Slices of a dense tensor, each a run of `length` elements. */
typedef struct Slices {
    int64_t count, length;
    const int64_t *starts;
} Slices;

/* The slices of a tensor of `shape` that input `input` addresses along the last axis of `layout`. */
Status locate_slices(EvalCtx *c, int input, Shape layout, Shape shape, Slices *slices);

/* The shape of those slices, laid out as the indices are. */
Status shape_of_slices(Shape indices, Shape indexed, Shape *slices, Arena *arena, Error *err);

/* Checks the three inputs that make up a sparse tensor, and gives the shape of its indices. */
Status read_sparse_inputs(ShapeCtx *c, Shape *indices);

#endif
