/* TensorLists and Optionals. They are immutable, but a list that nothing else holds is updated in place. */
#include "eval/interpreter/rows.h"

typedef struct List {
    DType dtype;
    DimList element_shape;
    int64_t max_length; /* negative for none */
} List;

static List *details(const Value *list)
{
    return list->details;
}

/* An `element_shape` input: a scalar -1 stands for an unknown rank. */
static Status shape_input(Operation *op, int index, DimList *shape)
{
    const Tensor *sizes = input_tensor(op, index);
    if (!dtype_is_integer(sizes->dtype) || sizes->shape.rank > 1 ||
        (sizes->shape.rank == 0 && tensor_int(sizes, 0) != -1))
        return reject(op, "the element shape must be a vector or -1");
    if (sizes->count > MAX_RANK) return decline(op, "the rank exceeds %d", MAX_RANK);
    *shape = (DimList){.is_unknown = sizes->shape.rank == 0};
    for (int64_t i = 0; !shape->is_unknown && i < sizes->count; i++) {
        if (tensor_int(sizes, i) < DIM_UNKNOWN) return reject(op, "the element shape has a negative size");
        dims_push(shape, tensor_int(sizes, i));
    }
    return ST_OK;
}

static Status give_list(Operation *op, List list, int64_t length)
{
    op->out[0] = value_handle(op->heap, VALUE_LIST, DT_VARIANT, sizeof list);
    *details(op->out[0]) = list;
    return resize_items(op, op->out[0], length);
}

static Status give_new_list(Operation *op, int shape_index, int64_t length)
{
    List list = {.dtype = node_attr_type(op->node, "element_dtype"), .max_length = -1};
    TRY(shape_input(op, shape_index, &list.element_shape));
    return give_list(op, list, length);
}

static Status list_input(Operation *op, Value **list)
{
    TRY(handle_input(op, 0, VALUE_LIST, list));
    DType dtype = node_attr_type(op->node, "element_dtype");
    if (dtype == DT_INVALID || dtype == details(*list)->dtype) return ST_OK;
    return reject(op, "the items are %s", dtype_name(details(*list)->dtype));
}

/* Makes output 0 a list like input 0 that may be changed. */
static Status give_editable(Operation *op)
{
    Value *list = NULL;
    TRY(list_input(op, &list));
    if (list->holders == 1) {
        op->out[0] = value_hold(list);
        return ST_OK;
    }
    TRY(give_list(op, *details(list), list->item_count));
    for (int64_t i = 0; i < list->item_count; i++) op->out[0]->items[i] = value_hold(list->items[i]);
    return ST_OK;
}

/* Sets an item of output 0, which grows to hold it. */
static Status put(Operation *op, int64_t index, Value *item)
{
    Value *list = op->out[0];
    DimList shape = details(list)->element_shape;
    TRY(declare_shape(op, &shape, item->tensor.shape));
    if (index < 0) return reject(op, "an index is negative");
    if (index >= list->item_count) TRY(resize_items(op, list, index + 1));
    value_set_item(op->heap, list, index, item);
    return ST_OK;
}

static Status put_all(Operation *op, const Tensor *indices, Items items)
{
    if (indices && (indices->shape.rank != 1 || indices->count != items.count))
        return reject(op, "there must be one index for each row");
    for (int64_t i = 0; i < items.count; i++)
        TRY(put(op, indices ? tensor_int(indices, i) : i, items.items[i]));
    items_release(op, items);
    return ST_OK;
}

static Status run_empty(Operation *op)
{
    TRY(give_new_list(op, 0, 0));
    return scalar_input(op, 1, &details(op->out[0])->max_length);
}

static Status run_reserve(Operation *op)
{
    int64_t length = 0;
    TRY(scalar_input(op, 1, &length));
    return give_new_list(op, 0, length);
}

static Status run_from_tensor(Operation *op)
{
    Items rows;
    TRY(unstack_input(op, 0, &rows));
    TRY(give_new_list(op, 1, rows.count));
    return put_all(op, NULL, rows);
}

static Status run_split(Operation *op)
{
    Items pieces;
    TRY(split_input(op, 0, 2, &pieces));
    TRY(give_new_list(op, 1, pieces.count));
    return put_all(op, NULL, pieces);
}

static Status run_scatter(Operation *op)
{
    Items rows;
    int64_t length = -1;
    if (op->input_count > 3) TRY(scalar_input(op, 3, &length));
    TRY(unstack_input(op, 0, &rows));
    TRY(give_new_list(op, 2, length == -1 ? 0 : length));
    TRY(put_all(op, input_tensor(op, 1), rows));
    return length == -1 || op->out[0]->item_count == length ? ST_OK
                                                            : reject(op, "an index is outside the list");
}

static Status run_scatter_into(Operation *op)
{
    Items rows;
    TRY(unstack_input(op, 1, &rows));
    TRY(give_editable(op));
    return put_all(op, input_tensor(op, 2), rows);
}

static Status run_set_item(Operation *op)
{
    int64_t index = 0;
    TRY(scalar_input(op, 1, &index));
    TRY(give_editable(op));
    if (index >= op->out[0]->item_count && !node_attr_bool(op->node, "resize_if_index_out_of_bounds"))
        return reject(op, "index %lld is outside the list", (long long)index);
    return put(op, index, op->in[2]);
}

static Status run_push_back(Operation *op)
{
    TRY(give_editable(op));
    if (op->out[0]->item_count == details(op->out[0])->max_length) return reject(op, "the list is full");
    return put(op, op->out[0]->item_count, op->in[1]);
}

static Status run_resize(Operation *op)
{
    int64_t length = 0;
    TRY(scalar_input(op, 1, &length));
    TRY(give_editable(op));
    return resize_items(op, op->out[0], length);
}

/* The shape of unset items: what the list and the op declare, completed if need be from the other items. */
static Status unset_shape(Operation *op, const Value *list, int shape_index, DimList *shape)
{
    TRY(shape_input(op, shape_index, shape));
    TRY(declare_shape(op, shape, declared_shape(&details(list)->element_shape)));
    if (shape_is_known(declared_shape(shape))) return ST_OK;
    TRY(afford(op, list->item_count, 0));
    for (int64_t i = 0; i < list->item_count; i++)
        if (list->items[i]) TRY(declare_shape(op, shape, list->items[i]->tensor.shape));
    return ST_OK;
}

static Status get(Operation *op, const Value *list, int64_t index, int shape_index, Value **item)
{
    if (index < 0 || index >= list->item_count)
        return reject(op, "index %lld is outside the list", (long long)index);
    *item = value_hold(list->items[index]);
    if (*item) return ST_OK;
    DimList shape;
    TRY(unset_shape(op, list, shape_index, &shape));
    return zero_item(op, details(list)->dtype, declared_shape(&shape), item);
}

static Status run_get_item(Operation *op)
{
    Value *list = NULL;
    int64_t index = 0;
    TRY(list_input(op, &list));
    TRY(scalar_input(op, 1, &index));
    return get(op, list, index, 2, &op->out[0]);
}

static Status run_pop_back(Operation *op)
{
    TRY(give_editable(op));
    Value *list = op->out[0];
    TRY(get(op, list, list->item_count - 1, 1, &op->out[1]));
    return resize_items(op, list, list->item_count - 1);
}

/* `shape` receives what is declared of the items. */
static Status get_all(Operation *op, const Tensor *indices, int shape_index, Items *items, DimList *shape)
{
    Value *list = NULL;
    TRY(list_input(op, &list));
    TRY(shape_input(op, shape_index, shape));
    TRY(declare_shape(op, shape, declared_shape(&details(list)->element_shape)));
    TRY(items_new(op, indices ? indices->count : list->item_count, items));
    for (int64_t i = 0; i < items->count; i++) {
        DimList declared = *shape;
        TRY(get(op, list, indices ? tensor_int(indices, i) : i, shape_index, &items->items[i]));
        TRY(declare_shape(op, &declared, items->items[i]->tensor.shape));
    }
    return ST_OK;
}

static Status run_stack(Operation *op)
{
    Items items;
    DimList shape;
    bool is_gather = node_is(op->node, OP_TensorListGather);
    TRY(get_all(op, is_gather ? input_tensor(op, 1) : NULL, op->input_count - 1, &items, &shape));
    int64_t required = is_gather ? -1 : node_attr_int(op->node, "num_elements");
    if (required != -1 && required != items.count) return reject(op, "the list has another length");
    return give_stacked(op, items, details(op->in[0])->dtype, declared_shape(&shape));
}

static Status run_concat(Operation *op)
{
    Value *list = NULL;
    Items items;
    DimList shape;
    TRY(list_input(op, &list));
    for (int64_t i = 0; i < list->item_count; i++)
        if (!list->items[i]) return decline(op, "concatenating unset items is not implemented");
    TRY(get_all(op, NULL, 1, &items, &shape));
    return give_concatenated(op, items, details(list)->dtype, declared_shape(&shape));
}

static Status run_length(Operation *op)
{
    Value *list = NULL;
    TRY(list_input(op, &list));
    return give_int(op, 0, DT_I32, list->item_count);
}

static Status run_element_shape(Operation *op)
{
    Value *list = NULL;
    TRY(list_input(op, &list));
    Shape shape = declared_shape(&details(list)->element_shape);
    DType type = node_attr_type(op->node, "shape_type");
    if (!dtype_is_integer(type)) return reject(op, "the shape must be of an integer type");
    if (shape.rank == RANK_UNKNOWN) return give_int(op, 0, type, -1);
    op->out[0] = value_copying(
        op->heap, tensor_of_ints(op->arena, type, shape_vector(op->arena, shape.rank), shape.dims));
    return ST_OK;
}

/* An Optional holds at least one item, or none if it has no value. */
static Status run_optional(Operation *op)
{
    op->out[0] = value_handle(op->heap, VALUE_OPTIONAL, DT_VARIANT, 0);
    TRY(resize_items(op, op->out[0], op->input_count));
    for (int i = 0; i < op->input_count; i++) value_set_item(op->heap, op->out[0], i, op->in[i]);
    return ST_OK;
}

static Status run_has_value(Operation *op)
{
    Value *optional = NULL;
    TRY(handle_input(op, 0, VALUE_OPTIONAL, &optional));
    return give_int(op, 0, DT_BOOL, optional->item_count > 0);
}

static Status run_get_value(Operation *op)
{
    Value *optional = NULL;
    TRY(handle_input(op, 0, VALUE_OPTIONAL, &optional));
    const Attr *shapes = node_attr_list(op->node, "output_shapes", ATTR_SHAPE);
    if (optional->item_count != op->output_count || shapes->count != (size_t)op->output_count)
        return reject(op, "the optional does not hold these values");
    for (int i = 0; i < op->output_count; i++) {
        DimList shape = {0};
        dims_append(&shape, shapes->shapes[i]);
        op->out[i] = value_hold(optional->items[i]);
        TRY(declare_shape(op, &shape, op->out[i]->tensor.shape));
    }
    return ST_OK;
}

const OperatorRow list_operators[] = {
    {OP_EmptyTensorList, run_empty},
    {OP_TensorListReserve, run_reserve},
    {OP_TensorListFromTensor, run_from_tensor},
    {OP_TensorListSplit, run_split},
    BOTH_VERSIONS(TensorListScatter, run_scatter),
    {OP_TensorListScatterIntoExistingList, run_scatter_into},
    {OP_TensorListSetItem, run_set_item},
    {OP_TensorListPushBack, run_push_back},
    {OP_TensorListResize, run_resize},
    {OP_TensorListGetItem, run_get_item},
    {OP_TensorListPopBack, run_pop_back},
    {OP_TensorListStack, run_stack},
    {OP_TensorListGather, run_stack},
    {OP_TensorListConcatV2, run_concat},
    {OP_TensorListLength, run_length},
    {OP_TensorListElementShape, run_element_shape},
    {OP_OptionalNone, run_optional},
    {OP_OptionalFromValue, run_optional},
    {OP_OptionalHasValue, run_has_value},
    {OP_OptionalGetValue, run_get_value},
    {0},
};
