/* Stacks and TensorArrays, in all their versions. The flow only orders the ops, and is passed on as it is. */
#include "eval/interpreter/rows.h"

/* For a stack too. */
typedef struct Array {
    DType dtype;
    DimList element_shape;
    int64_t max_size; /* of a stack; negative for none */
    Str source;       /* of a gradient array */
    bool is_dynamic, clears_after_read, has_identical_shapes, is_gradient, is_closed;
} Array;

static Array *details(const Value *handle)
{
    return handle->details;
}

static Value *container_new(Operation *op, ValueKind kind, Array array)
{
    Value *handle = value_handle(op->heap, kind, dtype_base(node_output_type(op->node, 0)), sizeof array);
    *details(handle) = array;
    return handle;
}

/* `dtype` is that of the elements that the op moves, or DT_INVALID. */
static Status open_container(Operation *op, ValueKind kind, DType dtype, Value **handle)
{
    TRY(handle_input(op, 0, kind, handle));
    const Array *array = details(*handle);
    if (array->is_closed) return reject(op, "the handle was closed");
    if (dtype != DT_INVALID && dtype != array->dtype)
        return reject(op, "the elements are %s", dtype_name(array->dtype));
    return ST_OK;
}

static Status close_container(Operation *op, ValueKind kind)
{
    Value *handle = NULL;
    TRY(handle_input(op, 0, kind, &handle));
    details(handle)->is_closed = true;
    return resize_items(op, handle, 0);
}

static Status run_stack(Operation *op)
{
    Array stack = {.dtype = node_attr_type(op->node, "elem_type"), .max_size = -1};
    if (op->input_count) TRY(scalar_input(op, 0, &stack.max_size));
    op->out[0] = container_new(op, VALUE_STACK, stack);
    return ST_OK;
}

static Status run_push(Operation *op)
{
    Value *stack = NULL;
    TRY(open_container(op, VALUE_STACK, input_tensor(op, 1)->dtype, &stack));
    if (stack->item_count == details(stack)->max_size) return reject(op, "the stack is full");
    TRY(resize_items(op, stack, stack->item_count + 1));
    value_set_item(op->heap, stack, stack->item_count - 1, op->in[1]);
    op->out[0] = value_hold(op->in[1]);
    return ST_OK;
}

static Status run_pop(Operation *op)
{
    Value *stack = NULL;
    TRY(open_container(op, VALUE_STACK, node_attr_type(op->node, "elem_type"), &stack));
    if (stack->item_count == 0) return reject(op, "the stack is empty");
    op->out[0] = value_hold(stack->items[stack->item_count - 1]);
    return resize_items(op, stack, stack->item_count - 1);
}

static Status run_stack_close(Operation *op)
{
    return close_container(op, VALUE_STACK);
}

static Status run_array(Operation *op)
{
    Array array = {.dtype = node_attr_type(op->node, "dtype"),
                   .is_dynamic = node_attr_bool(op->node, "dynamic_size"),
                   .clears_after_read = node_attr_bool(op->node, "clear_after_read"),
                   .has_identical_shapes = node_attr_bool(op->node, "identical_element_shapes")};
    dims_append(&array.element_shape, node_attr_shape(op->node, "element_shape"));
    int64_t size = 0;
    TRY(scalar_input(op, 0, &size));
    op->out[0] = container_new(op, VALUE_ARRAY, array);
    if (op->output_count > 1) op->out[1] = value_zeros(op->heap, DT_F32, SHAPE_SCALAR);
    return resize_items(op, op->out[0], size);
}

static Value *shape_marker(Operation *op, ValueKind kind, const Value *like)
{
    Value *marker = value_zeros(op->heap, like->tensor.dtype, like->tensor.shape);
    marker->kind = kind;
    return marker;
}

static Status add_gradient(Operation *op, Value *forward, Str source)
{
    Array array = *details(forward);
    array.is_dynamic = details(forward)->is_dynamic = false;
    array.is_gradient = array.clears_after_read = true;
    array.source = source;
    Value *gradients = forward->companion;
    TRY(resize_items(op, gradients, gradients->item_count + 1));
    Value *gradient = gradients->items[gradients->item_count - 1] = container_new(op, VALUE_ARRAY, array);
    TRY(resize_items(op, gradient, forward->item_count));
    for (int64_t i = 0; i < forward->item_count; i++)
        if (forward->items[i]) gradient->items[i] = shape_marker(op, VALUE_UNWRITTEN, forward->items[i]);
    return ST_OK;
}

/* Every op with the same source gets the same gradient array. */
static Status run_gradient(Operation *op)
{
    Value *forward = NULL;
    TRY(open_container(op, VALUE_ARRAY, DT_INVALID, &forward));
    if (!forward->companion) forward->companion = value_handle(op->heap, VALUE_OPTIONAL, DT_VARIANT, 0);
    Value *gradients = forward->companion;
    Str source = node_attr_string(op->node, "source");
    int64_t i = 0;
    while (i < gradients->item_count && !str_equal(details(gradients->items[i])->source, source)) i++;
    if (i == gradients->item_count) TRY(add_gradient(op, forward, source));
    op->out[0] = value_hold(gradients->items[i]);
    if (op->output_count > 1) op->out[1] = value_hold(op->in[1]);
    return ST_OK;
}

static Status write_element(Operation *op, Value *handle, int64_t index, Value *element)
{
    Array *array = details(handle);
    if (index < 0 || (index >= handle->item_count && !array->is_dynamic))
        return reject(op, "index %lld is outside the array", (long long)index);
    if (index >= handle->item_count) TRY(resize_items(op, handle, index + 1));
    DimList shape = array->element_shape;
    TRY(declare_shape(op, array->has_identical_shapes ? &array->element_shape : &shape,
                      element->tensor.shape));

    Value *old = handle->items[index];
    if (old && (!array->is_gradient || old->kind == VALUE_CLEARED))
        return reject(op, "index %lld was written or read before", (long long)index);
    if (old && !shape_same(old->tensor.shape, element->tensor.shape))
        return reject(op, "the gradient has another shape than the element");
    if (!old || old->kind == VALUE_UNWRITTEN) {
        value_set_item(op->heap, handle, index, element);
        return ST_OK;
    }
    const Tensor *sum = NULL;
    TRY(apply_op(op, OP_AddV2, (AttrList){0}, TENSORS(&old->tensor, &element->tensor), &sum));
    op->run->approximate = true; /* TensorFlow adds in the order in which the writes happen to run */
    handle->items[index] = value_copying(op->heap, sum);
    value_release(op->heap, old);
    return ST_OK;
}

static Status read_element(Operation *op, Value *handle, int64_t index, Value **element)
{
    const Array *array = details(handle);
    if (index < 0 || (index >= handle->item_count && !array->is_gradient))
        return reject(op, "index %lld is outside the array", (long long)index);
    if (index >= handle->item_count) TRY(resize_items(op, handle, index + 1));
    Value **slot = &handle->items[index];
    if (!*slot) TRY(zero_item(op, array->dtype, declared_shape(&array->element_shape), slot));
    if ((*slot)->kind == VALUE_CLEARED)
        return reject(op, "index %lld was cleared by an earlier read", (long long)index);
    if ((*slot)->kind == VALUE_UNWRITTEN) (*slot)->kind = VALUE_TENSOR;
    *element = array->clears_after_read ? *slot : value_hold(*slot);
    if (array->clears_after_read) *slot = shape_marker(op, VALUE_CLEARED, *element);
    return ST_OK;
}

static Status open_for_writing(Operation *op, Value **handle)
{
    op->out[0] = value_hold(op->in[op->input_count - 1]);
    return open_container(op, VALUE_ARRAY, node_attr_type(op->node, "T"), handle);
}

static Status open_for_reading(Operation *op, Value **handle)
{
    return open_container(op, VALUE_ARRAY, node_attr_type(op->node, "dtype"), handle);
}

static Status run_write(Operation *op)
{
    Value *handle = NULL;
    int64_t index = 0;
    TRY(open_for_writing(op, &handle));
    TRY(scalar_input(op, 1, &index));
    return write_element(op, handle, index, op->in[2]);
}

static Status run_read(Operation *op)
{
    Value *handle = NULL;
    int64_t index = 0;
    TRY(open_for_reading(op, &handle));
    TRY(scalar_input(op, 1, &index));
    return read_element(op, handle, index, &op->out[0]);
}

/* Without indices, the items must fill the array. */
static Status write_elements(Operation *op, const Tensor *indices, Items items)
{
    Value *handle = NULL;
    TRY(open_for_writing(op, &handle));
    bool fits = items.count == handle->item_count ||
                (details(handle)->is_dynamic && items.count > handle->item_count);
    if (indices ? indices->shape.rank != 1 || indices->count != items.count : !fits)
        return reject(op, "the number of elements does not match");
    for (int64_t i = 0; i < items.count; i++)
        TRY(write_element(op, handle, indices ? tensor_int(indices, i) : i, items.items[i]));
    items_release(op, items);
    return ST_OK;
}

static Status run_scatter(Operation *op)
{
    Items rows;
    TRY(unstack_input(op, op->input_count - 2, &rows));
    return write_elements(op, node_is(op->node, OP_TensorArrayUnpack) ? NULL : input_tensor(op, 1), rows);
}

static Status run_split(Operation *op)
{
    Items pieces;
    TRY(split_input(op, 1, 2, &pieces));
    return write_elements(op, NULL, pieces);
}

static Status read_elements(Operation *op, Value *handle, const Tensor *indices, Items *items)
{
    if (indices && indices->shape.rank != 1) return reject(op, "the indices must be a vector");
    TRY(items_new(op, indices ? indices->count : handle->item_count, items));
    for (int64_t i = 0; i < items->count; i++)
        TRY(read_element(op, handle, indices ? tensor_int(indices, i) : i, &items->items[i]));
    return ST_OK;
}

static Status run_gather(Operation *op)
{
    Value *handle = NULL;
    Items items;
    Shape element_shape = node_attr_shape(op->node, "element_shape");
    TRY(open_for_reading(op, &handle));
    TRY(declare_shape(op, &details(handle)->element_shape, element_shape));
    TRY(read_elements(op, handle, node_is(op->node, OP_TensorArrayPack) ? NULL : input_tensor(op, 1),
                      &items));
    if (items.count) {
        DimList declared = details(handle)->element_shape;
        TRY(declare_shape(op, &declared, items.items[0]->tensor.shape));
    }
    return give_stacked(op, items, details(handle)->dtype, element_shape);
}

static Status run_concat(Operation *op)
{
    Value *handle = NULL;
    Items items;
    TRY(open_for_reading(op, &handle));
    TRY(read_elements(op, handle, NULL, &items));
    DimList element_shape = {0};
    dims_push(&element_shape, DIM_UNKNOWN);
    dims_append(&element_shape, node_attr_shape(op->node, "element_shape_except0"));
    if (items.count) TRY(declare_shape(op, &element_shape, items.items[0]->tensor.shape));
    return give_concatenated(op, items, details(handle)->dtype, declared_shape(&element_shape));
}

static Status run_size(Operation *op)
{
    Value *handle = NULL;
    TRY(open_container(op, VALUE_ARRAY, DT_INVALID, &handle));
    return give_int(op, 0, DT_I32, handle->item_count);
}

static Status run_close(Operation *op)
{
    return close_container(op, VALUE_ARRAY);
}

#define THREE_VERSIONS(name, run) \
    BOTH_VERSIONS(name, run), \
    { \
        OP_##name##V3, run \
    }

const OperatorRow array_operators[] = {
    BOTH_VERSIONS(Stack, run_stack),
    BOTH_VERSIONS(StackPush, run_push),
    BOTH_VERSIONS(StackPop, run_pop),
    BOTH_VERSIONS(StackClose, run_stack_close),
    THREE_VERSIONS(TensorArray, run_array),
    THREE_VERSIONS(TensorArrayGrad, run_gradient),
    THREE_VERSIONS(TensorArrayWrite, run_write),
    THREE_VERSIONS(TensorArrayRead, run_read),
    THREE_VERSIONS(TensorArrayScatter, run_scatter),
    THREE_VERSIONS(TensorArraySplit, run_split),
    THREE_VERSIONS(TensorArrayGather, run_gather),
    THREE_VERSIONS(TensorArrayConcat, run_concat),
    THREE_VERSIONS(TensorArraySize, run_size),
    THREE_VERSIONS(TensorArrayClose, run_close),
    {OP_TensorArrayUnpack, run_scatter},
    {OP_TensorArrayPack, run_gather},
    {0},
};
