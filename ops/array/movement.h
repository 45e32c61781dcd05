/* What the ops that only move elements share. They work on every type, by the size of its elements. */
#ifndef GRAPHOPT_OPS_ARRAY_MOVEMENT_H
#define GRAPHOPT_OPS_ARRAY_MOVEMENT_H

#include "ops/convert.h"
#include "ops/shape_rules.h"
#include "ops/walk.h"

#define MOVEMENT(code, ...) PURE(code, TRAIT_EXACT, __VA_ARGS__)
#define COMMON_MOVEMENT(code, ...) PURE(code, TRAIT_EXACT | TRAIT_XLA_AGREES, __VA_ARGS__)
/* The shape function checks all that TensorFlow's kernel does. */
#define LAYOUT(code, ...) PURE(code, TRAIT_EXACT | TRAIT_XLA_AGREES | TRAIT_FAILS_ON_LAYOUT, __VA_ARGS__)

static inline size_t element_size(const Tensor *tensor)
{
    return dtype_size(tensor->dtype);
}

/* Makes output `port` from what `view` shows of `source` over `shape`, which has as many elements. */
Status eval_view(EvalCtx *c, int port, const Tensor *source, const View *view, Shape shape);

/* The same for what is known of the entries of a small integer tensor. */
void track_view(ShapeCtx *c, int port, const Fact *source, const View *view, Shape shape);

/* The kernel of ops whose shape function finds the result whenever the inputs are known. */
Status eval_inferred(EvalCtx *c);

/* Makes output 0 with every element equal to the scalar `filler`, or to zero if that is NULL. */
Status eval_filled_output(EvalCtx *c, const Tensor *filler, void **elements);

/* Copies `source` into dense `target`, of `shape`, with its first element at index `corner`. */
void place_block(void *target, Shape shape, const int64_t *corner, const Tensor *source);

/* Reads input `input`, of one element, as an axis of a tensor of `rank`. -1 if either is unknown. */
Status input_as_axis(ShapeCtx *c, int input, int rank, int *axis);

/* A kernel's axis, which the shape function has checked. */
static inline int checked_axis(int64_t axis, int rank)
{
    return (int)(axis < 0 ? axis + rank : axis);
}

/* Requires input `input` to be a vector, and merges its length into `*length`. */
Status merge_vector_length(ShapeCtx *c, int input, Dim *length);

/* `shape`, or if its rank is unknown, `rank` unknown dimensions. `rank` may be unknown too. */
Shape shape_or_rank(Arena *arena, Shape shape, Dim rank);

/* Copies `count` elements of a dense tensor, from `first` on, to element `at` of `target`. */
void copy_elements(void *target, int64_t at, const Tensor *source, int64_t first, int64_t count);

/* The dense view of `shape`, moved to start at index `corner`. */
View view_from_corner(Shape shape, const int64_t *corner);

/* The index of element `position` of a dense tensor. */
void unravel_index(int64_t position, Shape shape, int64_t *index);

/* Makes output `port`, whose inferred shape lacks only its first size. */
Status eval_output_rows(EvalCtx *c, int port, int64_t rows, void **elements);

/* Makes output `port` a vector of these numbers. */
Status eval_output_ints(EvalCtx *c, int port, int64_t count, const int64_t *values);

#endif
