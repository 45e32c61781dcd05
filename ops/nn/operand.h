/* Shape rules for operands of a fixed rank. Each passes unless it is proven to fail. */
#ifndef GRAPHOPT_OPS_NN_OPERAND_H
#define GRAPHOPT_OPS_NN_OPERAND_H

#include "ops/shape_rules.h"

/* Input `index` must have this rank. `dims` receives its dimensions, unless it is NULL. */
Status operand_dims(ShapeCtx *c, int index, int rank, Dim *dims);

/* Input `index` must have the dimensions `dims`, and adds what it knows to them. */
Status operand_match(ShapeCtx *c, int index, int rank, Dim *dims);

/* Each input from `first` up to `limit` must be a vector of `*length` elements, or a scalar. */
Status operand_vectors(ShapeCtx *c, int first, int limit, Dim *length);
Status operand_scalars(ShapeCtx *c, int first, int limit);

/* `shape` without its last `dropped` dimensions, followed by `count` new ones. */
Shape shape_with_tail(Arena *arena, Shape shape, int dropped, const Dim *tail, int count);

/* The columns of input 0, which has a row of scores for each example. */
Dim class_count(const Node *node);

#endif
