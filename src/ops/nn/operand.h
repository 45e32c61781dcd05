/* What shape functions ask of their operands. Each check passes unless it is proven to fail. */
#ifndef GRAPHOPT_OPS_NN_OPERAND_H
#define GRAPHOPT_OPS_NN_OPERAND_H

#include "ops/kernel.h"

/* Input `index` must have this rank. `dims` receives its dimensions, unless it is NULL. */
Status operand_dims(ShapeCtx *c, int index, int rank, Dim *dims);
Status operand_min_rank(ShapeCtx *c, int index, int rank);

/* Input `index` must have the dimensions `dims`, and adds what it knows to them. */
Status operand_match(ShapeCtx *c, int index, int rank, Dim *dims);

/* Each input from `first` up to `limit` must be a vector of `*length` elements. */
Status operand_vectors(ShapeCtx *c, int first, int limit, Dim *length);
Status operand_scalars(ShapeCtx *c, int first, int limit);

/* `*dim` and `other` must be equal. `what` names them in the plural. */
Status dims_agree(ShapeCtx *c, Dim *dim, Dim other, const char *what);

/* The product of two sizes, as far as it is known. */
Dim dim_times(Dim a, Dim b);

/* `shape` with one dimension replaced. A negative axis counts from the end. */
Shape shape_with_dim(Arena *arena, Shape shape, int axis, Dim dim);

/* `shape` without its last `dropped` dimensions, followed by `count` new ones. */
Shape shape_with_tail(Arena *arena, Shape shape, int dropped, const Dim *tail, int count);

#endif
