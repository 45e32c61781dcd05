/* TensorLists and Optionals: immutable values in variant scalars. They have no kernels, since no Const of
 * ours could hold the result; the interpreter runs them.
 *
 * An item that was never set reads as zeros, of a shape put together from what the list and the reading op
 * declare, and only failing that from the other items. */
#include "ops/state/groups.h"

/* An `element_shape` input: a scalar -1 stands for an unknown rank. */
static Shape declared_shape(Arena *arena, const Fact *fact)
{
    return fact->shape.rank == 1 ? fact_as_shape(arena, fact) : SHAPE_UNKNOWN;
}

static Status give_list(ShapeCtx *c, Contents contents)
{
    c->out[0].shape = SHAPE_SCALAR;
    c->out[0].contents = contents_make(c->arena, contents);
    return ST_OK;
}

/* A declaration that may be complete at run time counts as an item, since unset items then read that way. */
static Contents new_list(const ShapeCtx *c, const Fact *element_shape, Dim length)
{
    Shape shape = declared_shape(c->arena, element_shape);
    return (Contents){.dtype = node_attr_type(c->node, "element_dtype"),
                      .is_unwritten = element_shape->value && !shape_is_known(shape),
                      .shape = shape,
                      .length = length};
}

static Contents input_list(const ShapeCtx *c)
{
    if (c->in[0]->contents) return *c->in[0]->contents;
    return (Contents){
        .dtype = node_attr_type(c->node, "element_dtype"), .shape = SHAPE_UNKNOWN, .length = DIM_UNKNOWN};
}

static Status shape_empty(ShapeCtx *c)
{
    return give_list(c, new_list(c, c->in[0], 0));
}

static Status shape_reserve(ShapeCtx *c)
{
    return give_list(c, new_list(c, c->in[0], fact_as_size(c->in[1])));
}

static Status shape_from_tensor(ShapeCtx *c)
{
    Shape whole = c->in[0]->shape;
    return give_list(
        c, contents_after_write(c->arena, new_list(c, c->in[1], shape_dim(whole, 0)), shape_of_rows(whole)));
}

static Status shape_set_item(ShapeCtx *c)
{
    Contents list = contents_after_write(c->arena, input_list(c), c->in[2]->shape);
    if (node_attr_bool(c->node, "resize_if_index_out_of_bounds")) list.length = DIM_UNKNOWN;
    return give_list(c, list);
}

static Status shape_push_back(ShapeCtx *c)
{
    Contents list = contents_after_write(c->arena, input_list(c), c->in[1]->shape);
    if (dim_is_known(list.length) && !checked_add(list.length, 1, &list.length)) list.length = DIM_UNKNOWN;
    return give_list(c, list);
}

static Shape item_shape(const ShapeCtx *c, const Fact *element_shape)
{
    Contents list = input_list(c);
    Shape declared = declared_shape(c->arena, element_shape);
    if (list.is_unwritten) return shape_refined(c->arena, list.shape, declared);
    if (element_shape->value && element_shape->shape.rank == 0) return list.shape;
    if (declared.rank < 1 || declared.rank != list.shape.rank)
        return shape_join(c->arena, list.shape, declared);
    /* Where the reader leaves a size open, an unset item has that of the others. */
    Dim dims[MAX_RANK];
    for (int i = 0; i < declared.rank; i++) {
        Element size = fact_element(element_shape, i);
        dims[i] = size.known && (size.value < 0 || size.value == list.shape.dims[i]) ? list.shape.dims[i]
                                                                                     : DIM_UNKNOWN;
    }
    return shape_make(c->arena, declared.rank, dims);
}

static Status shape_get_item(ShapeCtx *c)
{
    c->out[0].shape = item_shape(c, c->in[2]);
    return ST_OK;
}

/* What the list was declared to hold, which the importer keeps whatever is stored. */
static Shape first_declaration(const Node *reader, Arena *arena)
{
    enum { MAX_STEPS = 128 };
    const Node *node = reader;
    for (int i = 0; i < MAX_STEPS && node->data_count > 0; i++) {
        node = node->inputs[0].source;
        int32_t index = node_is(node, OP_TensorListFromTensor);
        if (index || node_is(node, OP_TensorListReserve) || node_is(node, OP_EmptyTensorList))
            return index < node->data_count ? declared_shape(arena, input_fact(node, index)) : SHAPE_UNKNOWN;
        if (node_output_type(node, 0) != DT_VARIANT || node_input_type(node, 0) != DT_VARIANT) break;
    }
    return SHAPE_UNKNOWN;
}

static Status require_declared(ShapeCtx *c, Shape shape)
{
    Shape both;
    if (shape_unify(c->arena, first_declaration(c->node, c->arena), shape, &both)) return ST_OK;
    return fail(c->err, ST_INVALID, "the list was declared to hold items of another shape");
}

static Status import_set_item(ShapeCtx *c)
{
    return require_declared(c, c->in[2]->shape);
}

/* The last input is the `element_shape`, at which a kernel may look only for an item that was never set. */
static Status import_reader(ShapeCtx *c)
{
    const Fact *declared = c->in[c->input_count - 1];
    for (int64_t i = 0; declared->value && i < min_i64(declared->value->count, MAX_RANK); i++)
        if (tensor_int(declared->value, i) < -1 ||
            (declared->shape.rank != 1 && tensor_int(declared->value, i) != -1))
            return fail(c->err, ST_INVALID, "its element_shape is no shape");
    Shape asked = declared_shape(c->arena, declared), both;
    if (declared->shape.rank > 1 || !shape_unify(c->arena, input_list(c).shape, asked, &both))
        return fail(c->err, ST_INVALID, "its element_shape is not that of the items");
    return require_declared(c, asked);
}

static Status shape_pop_back(ShapeCtx *c)
{
    Contents list = input_list(c);
    list.length = list.length > 0 ? list.length - 1 : DIM_UNKNOWN;
    c->out[1].shape = item_shape(c, c->in[1]);
    return give_list(c, list);
}

static Status give_stacked(ShapeCtx *c, Dim count, const Fact *element_shape)
{
    Shape item =
        shape_refined(c->arena, declared_shape(c->arena, element_shape), item_shape(c, element_shape));
    c->out[0].shape = shape_stacked(c->arena, count, item);
    return ST_OK;
}

static Status shape_stack(ShapeCtx *c)
{
    int64_t required = node_attr_int(c->node, "num_elements");
    return give_stacked(c, required >= 0 ? required : input_list(c).length, c->in[1]);
}

static Status shape_gather(ShapeCtx *c)
{
    return give_stacked(c, shape_count(c->in[1]->shape), c->in[2]);
}

static Status shape_length(ShapeCtx *c)
{
    Dim length = input_list(c).length;
    c->out[0].shape = SHAPE_SCALAR;
    if (dim_is_known(length)) c->out[0] = fact_of_value(tensor_scalar_int(c->arena, DT_I32, length));
    return ST_OK;
}

static Status shape_optional_value(ShapeCtx *c)
{
    const Attr *shapes = node_attr_list(c->node, "output_shapes", ATTR_SHAPE);
    if (shapes->count != (size_t)c->output_count) return ST_OK;
    for (int i = 0; i < c->output_count; i++) c->out[i].shape = shapes->shapes[i];
    return ST_OK;
}

#define ON_VARIANTS(name, ...) PURE(OP_##name, TRAIT_EXACT, __VA_ARGS__)

static const OpDef rows[] = {
    ON_VARIANTS(EmptyTensorList, shape_empty, NULL),
    ON_VARIANTS(TensorListReserve, shape_reserve, NULL),
    ON_VARIANTS(TensorListFromTensor, shape_from_tensor, NULL),
    ON_VARIANTS(TensorListSetItem, shape_set_item, NULL, .import_check = import_set_item),
    ON_VARIANTS(TensorListPushBack, shape_push_back, NULL),
    ON_VARIANTS(TensorListGetItem, shape_get_item, NULL, .indices = INPUT_1, .index_bound = item_count,
                .import_check = import_reader),
    ON_VARIANTS(TensorListPopBack, shape_pop_back, NULL),
    ON_VARIANTS(TensorListStack, shape_stack, NULL, .import_check = import_reader),
    ON_VARIANTS(TensorListGather, shape_gather, NULL, .import_check = import_reader),
    ON_VARIANTS(TensorListLength, shape_length, NULL),
    ON_VARIANTS(TensorListElementShape, NULL, NULL),
    ON_VARIANTS(TensorListResize, shape_all_scalars, NULL),
    ON_VARIANTS(TensorListScatter, shape_all_scalars, NULL),
    ON_VARIANTS(TensorListScatterV2, shape_all_scalars, NULL),
    ON_VARIANTS(TensorListScatterIntoExistingList, shape_all_scalars, NULL),
    ON_VARIANTS(TensorListSplit, shape_all_scalars, NULL),
    ON_VARIANTS(TensorListConcat, NULL, NULL),
    ON_VARIANTS(TensorListConcatV2, NULL, NULL),
    ON_VARIANTS(TensorListConcatLists, NULL, NULL),
    ON_VARIANTS(TensorListPushBackBatch, NULL, NULL),

    ON_VARIANTS(OptionalNone, shape_all_scalars, NULL),
    ON_VARIANTS(OptionalFromValue, shape_all_scalars, NULL),
    ON_VARIANTS(OptionalHasValue, shape_all_scalars, NULL),
    ON_VARIANTS(OptionalGetValue, shape_optional_value, NULL),
};

const OpGroup tensor_list_group = {"tensor lists", rows, COUNT(rows)};
