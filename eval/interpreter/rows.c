/* Items are copies, so that a large tensor can go while a few of its rows are still in use. */
#include "eval/interpreter/rows.h"

Status declare_shape(Operation *op, DimList *declared, Shape shape)
{
    Shape both;
    if (!shape_unify(op->arena, declared_shape(declared), shape, &both))
        return reject(op, "the shape %s is not the declared %s", shape_text(op->arena, shape),
                      shape_text(op->arena, declared_shape(declared)));
    DimList refined = {0};
    dims_append(&refined, both);
    *declared = refined;
    return ST_OK;
}

static Status require_countable(Operation *op, DType dtype, Shape shape)
{
    int64_t bytes = 0;
    if (!shape_is_known(shape))
        return reject(op, "nothing was stored, and the shape %s is not fully known",
                      shape_text(op->arena, shape));
    if (shape_count(shape) < 0 || !checked_mul(shape_count(shape), (int64_t)dtype_size(dtype), &bytes))
        return decline(op, "the shape %s is too large", shape_text(op->arena, shape));
    return ST_OK;
}

Status zero_item(Operation *op, DType dtype, Shape shape, Value **item)
{
    TRY(require_countable(op, dtype, shape));
    *item = value_zeros(op->heap, dtype, shape);
    return ST_OK;
}

Status items_new(Operation *op, int64_t count, Items *items)
{
    TRY(afford(op, count, sizeof(Value)));
    *items = (Items){NEW_ARRAY(op->arena, Value *, count), count};
    return ST_OK;
}

void items_release(Operation *op, Items items)
{
    for (int64_t i = 0; i < items.count; i++) value_release(op->heap, items.items[i]);
}

/* Copies the elements that start at `*first`, and moves that past them. */
static Value *cut(Operation *op, const Tensor *dense, Shape shape, int64_t *first)
{
    int64_t count = shape_count(shape);
    const char *data = count ? (const char *)dense->data + (size_t)*first * dtype_size(dense->dtype) : NULL;
    *first += count;
    return value_copying(
        op->heap,
        &(Tensor){.dtype = dense->dtype, .shape = shape, .count = count, .stored = count, .data = data});
}

static Status rows_input(Operation *op, int input, const Tensor **dense)
{
    if (input_tensor(op, input)->shape.rank == 0) return reject(op, "a scalar has no rows");
    TRY(require_countable(op, input_tensor(op, input)->dtype, shape_from(input_tensor(op, input)->shape, 1)));
    return dense_input(op, input, dense);
}

Status unstack_input(Operation *op, int input, Items *rows)
{
    const Tensor *whole = NULL;
    TRY(rows_input(op, input, &whole));
    TRY(items_new(op, whole->shape.dims[0], rows));
    int64_t first = 0;
    for (int64_t i = 0; i < rows->count; i++)
        rows->items[i] = cut(op, whole, shape_from(whole->shape, 1), &first);
    return ST_OK;
}

Status split_input(Operation *op, int input, int lengths_input, Items *pieces)
{
    const Tensor *whole = NULL;
    const Tensor *lengths = input_tensor(op, lengths_input);
    TRY(rows_input(op, input, &whole));
    if (lengths->shape.rank != 1) return reject(op, "the lengths must be a vector");
    TRY(items_new(op, lengths->count, pieces));
    int64_t first = 0;
    int64_t rows_left = whole->shape.dims[0];
    for (int64_t i = 0; i < pieces->count; i++) {
        int64_t length = tensor_int(lengths, i);
        if (length < 0 || length > rows_left) return reject(op, "the lengths exceed the rows");
        rows_left -= length;
        pieces->items[i] = cut(op, whole, shape_with_dim(op->arena, whole->shape, 0, length), &first);
    }
    return rows_left ? reject(op, "the lengths leave rows over") : ST_OK;
}

/* The items' elements one after another, as `rows` rows of `row_shape`. */
static Status give_joined(Operation *op, Items items, DType dtype, int64_t rows, Shape row_shape)
{
    if (dtype_kind(dtype) == KIND_HANDLE) return decline(op, "it is not implemented for handles and lists");
    if (row_shape.rank == MAX_RANK) return decline(op, "the rank would exceed %d", MAX_RANK);
    DimList dims = {0};
    dims_push(&dims, rows);
    dims_append(&dims, row_shape);
    Shape shape = declared_shape(&dims);
    TRY(require_countable(op, dtype, shape));
    TRY(afford(op, shape_count(shape), dtype_size(dtype)));
    char *elements = arena_alloc_raw(op->arena, (size_t)shape_count(shape), dtype_size(dtype));
    char *next = elements;
    for (int64_t i = 0; i < items.count; i++) {
        const Tensor *item = &items.items[i]->tensor;
        tensor_read(item, 0, item->count, next);
        next += tensor_bytes(item);
    }
    op->out[0] = value_copying(op->heap, tensor_wrap(op->arena, dtype, shape, elements));
    items_release(op, items);
    return ST_OK;
}

Status give_stacked(Operation *op, Items items, DType dtype, Shape item_shape)
{
    if (items.count) item_shape = items.items[0]->tensor.shape;
    for (int64_t i = 0; i < items.count; i++)
        if (!shape_same(items.items[i]->tensor.shape, item_shape))
            return reject(op, "the items differ in shape");
    return give_joined(op, items, dtype, items.count, item_shape);
}

Status give_concatenated(Operation *op, Items items, DType dtype, Shape item_shape)
{
    int64_t *lengths = NEW_ARRAY(op->arena, int64_t, items.count);
    int64_t rows = 0;
    if (items.count) item_shape = items.items[0]->tensor.shape;
    if (item_shape.rank == 0) return reject(op, "scalars cannot be concatenated");
    for (int64_t i = 0; i < items.count; i++) {
        Shape shape = items.items[i]->tensor.shape;
        if (shape.rank == 0 || !shape_same(shape_from(shape, 1), shape_from(item_shape, 1)) ||
            !checked_add(rows, shape.dims[0], &rows))
            return reject(op, "the items differ in shape");
        lengths[i] = shape.dims[0];
    }
    op->out[1] = value_copying(op->heap,
                               tensor_wrap(op->arena, DT_I64, shape_vector(op->arena, items.count), lengths));
    return give_joined(op, items, dtype, rows, shape_from(item_shape, 1));
}
