/* What TensorArrays and TensorLists share: a declared shape, and cutting tensors into items and back. */
#ifndef GRAPHOPT_EVAL_INTERPRETER_ROWS_H
#define GRAPHOPT_EVAL_INTERPRETER_ROWS_H

#include "eval/interpreter/operation.h"

/* A partly known shape that holds its own dimensions. */
static inline Shape declared_shape(const DimList *declared)
{
    return declared->is_unknown ? SHAPE_UNKNOWN : (Shape){declared->rank, declared->dims};
}

/* Adds what `shape` says. ST_INVALID if the two contradict each other. */
Status declare_shape(Operation *op, DimList *declared, Shape shape);

/* Zeros, which the caller holds. ST_INVALID unless the shape is fully known. */
Status zero_item(Operation *op, DType dtype, Shape shape, Value **item);

/* Items that the operation holds, in its arena. */
typedef struct Items {
    Value **items;
    int64_t count;
} Items;

Status items_new(Operation *op, int64_t count, Items *items);
void items_release(Operation *op, Items items);

/* Cuts an input along its first axis: into single rows without that axis, or into pieces of the lengths that
 * another input gives. */
Status unstack_input(Operation *op, int input, Items *rows);
Status split_input(Operation *op, int input, int lengths_input, Items *pieces);

/* The reverse, which releases the items. `item_shape` shapes an empty result; give_concatenated ignores its
 * first axis, and gives the lengths too. */
Status give_stacked(Operation *op, Items items, DType dtype, Shape item_shape);
Status give_concatenated(Operation *op, Items items, DType dtype, Shape item_shape);

#endif
