#include "passes/opencv/detours.h"

static Port transposed(Draft *draft, Port x, const int64_t *order, int rank)
{
    return DRAFT(draft, OP_Transpose, x, draft_ints(draft, order, rank));
}

/* The importer takes only constant sizes. */
static Port reshaped(Draft *draft, Port x, Shape shape)
{
    int unknown = 0;
    for (int i = 0; i < shape.rank; i++) unknown += !dim_is_known(shape.dims[i]);
    return unknown > 1 ? draft_fail(draft, "more than one size is unknown; --shape would help")
                       : draft_reshape(draft, x, shape, x);
}

#define RESHAPED(draft, x, ...) \
    reshaped(draft, x, (Shape){COUNT(((const Dim[]){__VA_ARGS__})), (const Dim[]){__VA_ARGS__}})

static Dim size_between(Shape shape, int first, int limit)
{
    return shape.rank < limit ? DIM_UNKNOWN : shape_count((Shape){limit - first, shape.dims + first});
}

/* The axes from `first` on are the columns. */
static Port as_matrix(Draft *draft, Port x, int first)
{
    Shape shape = port_fact(x)->shape;
    if (shape.rank == RANK_UNKNOWN) return draft_fail(draft, "a rank is unknown");
    return RESHAPED(draft, x, size_between(shape, 0, first), size_between(shape, first, shape.rank));
}

/* It takes a transposition from NCHW for nothing but a change of its guess. A second size of 1 would make it
 * swap the sizes of the Reshape, so a single channel goes through as two. */
static Port as_image(Draft *draft, Port x, Shape shape)
{
    if (shape.rank != 4) return draft_fail(draft, "a rank is unknown");
    const Dim *size = shape.dims;
    int64_t copies = size[3] == 1 ? 2 : 1;
    Port planes = RESHAPED(draft, x, size[0], size_between(shape, 1, 3), size[3]);
    planes = copies > 1
                 ? draft_repeat(draft, RESHAPED(draft, x, size[0], size_between(shape, 1, 3)), 1, copies)
                 : transposed(draft, planes, (const int64_t[]){0, 2, 1}, 3);
    Port image = transposed(draft, RESHAPED(draft, planes, size[0], size[3] * copies, size[1], size[2]),
                            (const int64_t[]){0, 2, 3, 1}, 4);
    return draft_slice(draft, image, 3, 0, size[3]);
}

/* A pooling over one pixel changes nothing, and states a layout. */
static Port stated_image(Draft *draft, Port x)
{
    Arena *arena = draft->ctx->arena;
    const Attr *ones = attr_make_list(arena, STR("ksize"), ATTR_INT, (const int64_t[]){1, 1, 1, 1}, 4);
    AttrList attrs =
        ATTRS(ones, attr_renamed(arena, ones, STR("strides")), attr_of_string(arena, "padding", STR("VALID")),
              attr_of_string(arena, "data_format", STR("NHWC")));
    return draft_node(draft, (NodeSpec){OP_MaxPool, PORTS(x), attrs});
}

/* After a transposition of another rank than 4, it guesses nothing. */
static Port unguessed(Draft *draft, Port x)
{
    int64_t order[MAX_RANK];
    int rank = port_fact(x)->shape.rank;
    for (int i = 0; i < rank; i++) order[i] = i;
    return rank < 2 ? draft_fail(draft, "its rank is unknown, or less than 2")
                    : transposed(draft, x, order, rank);
}

Port mended_operand(Draft *draft, Port operand, Flaw flaw)
{
    if (flaw == FLAW_PLAIN_IMAGE) return as_image(draft, operand, port_fact(operand)->shape);
    return flaw == FLAW_FALSE_IMAGE ? unguessed(draft, operand) : stated_image(draft, operand);
}

static Port transposed_in_rank_five(Draft *draft, Node *node)
{
    Ints order;
    if (!transpose_order(node, &order)) return draft_fail(draft, "its order is unknown");
    const Dim *size = input_shape(node, 0).dims;
    Port wide = RESHAPED(draft, node_input(node, 0), size[0], size[1], size[2], size[3], 1);
    order.at[4] = 4;
    return reshaped(draft, transposed(draft, wide, order.at, 5), output_shape(node));
}

/* A product with ones is faster than joining copies, but loses the sign of a zero. */
static Port stretched(Draft *draft, Port x, int axis, int64_t copies)
{
    Arena *arena = draft->ctx->arena;
    int rank = port_fact(x)->shape.rank;
    if (draft->ctx->options->level < 2 || axis != rank - 1 || rank < 2 || copies < 1 || copies > UINT16_MAX)
        return draft_repeat(draft, x, axis, copies);
    const Dim dims[] = {1, 1, 1, copies};
    Port ones = draft_const(
        draft, tensor_splat(arena, DT_F32, rank == 4 ? (Shape){4, dims} : (Shape){2, dims + 2}, &(float){1}),
        NULL);
    if (rank == 4) {
        AttrList attrs =
            ATTRS(attr_of_string(arena, "padding", STR("VALID")),
                  attr_make_list(arena, STR("strides"), ATTR_INT, (const int64_t[]){1, 1, 1, 1}, 4));
        return draft_node(draft, (NodeSpec){OP_Conv2D, PORTS(x, ones), attrs});
    }
    Dim wide[MAX_RANK];
    memcpy(wide, port_fact(x)->shape.dims, (size_t)rank * sizeof(Dim));
    wide[axis] = copies;
    return reshaped(draft, DRAFT(draft, OP_MatMul, as_matrix(draft, x, axis), ones), (Shape){rank, wide});
}

static Port in_full(Draft *draft, Port x, Shape full)
{
    Shape own = port_fact(x)->shape;
    if (own.rank == RANK_UNKNOWN || full.rank == RANK_UNKNOWN) return draft_fail(draft, "a rank is unknown");
    Dim dims[MAX_RANK];
    for (int i = 0; i < full.rank; i++)
        dims[i] = i < full.rank - own.rank ? 1 : shape_dim(own, i - full.rank);
    x = reshaped(draft, x, (Shape){full.rank, dims});
    for (int axis = 0; axis < full.rank && !draft->obstacle; axis++)
        if (dims[axis] == 1 && full.dims[axis] != 1) x = stretched(draft, x, axis, full.dims[axis]);
    return x;
}

static Port with_full_operands(Draft *draft, Node *node)
{
    Port operands[2];
    for (int32_t i = 0; i < 2; i++)
        operands[i] = seen_as_constant(seen_input(node, i))
                          ? node_input(node, i)
                          : in_full(draft, node_input(node, i), output_shape(node));
    return draft_like(draft, node, PORTS(operands[0], operands[1]), NO_ATTRS);
}

/* The columns are all that the constant spans. */
static Port with_constant_row(Draft *draft, Node *node)
{
    int32_t side = seen_as_constant(seen_input(node, 1));
    Shape shape = output_shape(node), given = input_shape(node, side);
    while (given.rank > 1 && given.dims[0] == 1) given = (Shape){given.rank - 1, given.dims + 1};
    int first = shape.rank - given.rank;
    if (given.rank < 1 || first < 0 || !dim_is_known(size_between(shape, first, shape.rank)))
        return draft_fail(draft, "a size is unknown; --shape would help");
    if (!shape_same(input_shape(node, !side), shape))
        return draft_fail(draft, "the constant may broadcast the data");
    Port row = draft_reshape(draft, node_input(node, side), given, node_input(node, side)), operands[2];
    if (!shape_same(given, (Shape){given.rank, shape.dims + first}))
        row = DRAFT(draft, OP_BroadcastTo, row, draft_ints(draft, shape.dims + first, given.rank));
    operands[side] = RESHAPED(draft, row, size_between(shape, first, shape.rank));
    operands[!side] = as_matrix(draft, node_input(node, !side), first);
    return reshaped(draft, draft_like(draft, node, PORTS(operands[0], operands[1]), NO_ATTRS), shape);
}

/* What is reduced becomes the channels of one pixel. */
static Port reduced_as_pixels(Draft *draft, Node *node)
{
    Ints axes;
    Shape shape = input_shape(node, 0);
    bool is_reduced[MAX_RANK] = {false};
    if (draft->ctx->options->level < 2) return draft_fail(draft, "it may move rounding, which needs -O2");
    if (!port_ints(node_input(node, 1), &axes) || shape.rank < 1)
        return draft_fail(draft, "its axes are unknown");
    for (int i = 0; i < axes.count; i++)
        if (normalize_axis(shape.rank, &axes.at[i])) is_reduced[axes.at[i]] = true;
    int64_t order[MAX_RANK];
    int kept = 0;
    for (int axis = 0; axis < shape.rank; axis++)
        if (!is_reduced[axis]) order[kept++] = axis;
    for (int axis = 0, next = kept; axis < shape.rank; axis++)
        if (is_reduced[axis]) order[next++] = axis;
    Port rows = draft_transpose(draft, node_input(node, 0), order);
    Dim count = size_between(port_fact(rows)->shape, kept, shape.rank);
    if (!dim_is_known(count)) return draft_fail(draft, "a size is unknown; --shape would help");
    Port pixels = DRAFT(draft, OP_Reshape, rows, draft_ints(draft, (const int64_t[]){-1, 1, 1, count}, 4));
    Port result = draft_like(draft, node, PORTS(pixels, draft_int(draft, 3)),
                             ATTRS(attr_of_bool(draft->ctx->arena, "keep_dims", true)));
    return reshaped(draft, result, output_shape(node));
}

static Port joined_as_matrices(Draft *draft, Node *node)
{
    int32_t first = node_is(node, OP_Concat), count = node->data_count - 1;
    int64_t axis = 0;
    if (!port_int(node_input(node, first ? 0 : count), &axis) ||
        !normalize_axis(output_shape(node).rank, &axis))
        return draft_fail(draft, "its axis is unknown");
    Port *pieces = NEW_ARRAY(draft->ctx->scratch, Port, count);
    for (int32_t i = 0; i < count; i++) pieces[i] = as_matrix(draft, node_input(node, first + i), (int)axis);
    return reshaped(draft, draft_concat(draft, (Ports){pieces, (size_t)count}, -1), output_shape(node));
}

static Port with_one_batch_axis(Draft *draft, Node *node)
{
    Port operands[2];
    for (int32_t i = 0; i < 2; i++) {
        Shape shape = input_shape(node, i);
        if (shape.rank < 2) return draft_fail(draft, "a rank is unknown");
        operands[i] = RESHAPED(draft, node_input(node, i), size_between(shape, 0, shape.rank - 2),
                               shape_dim(shape, -2), shape_dim(shape, -1));
    }
    return reshaped(draft, draft_like(draft, node, PORTS(operands[0], operands[1]), NO_ATTRS),
                    output_shape(node));
}

/* No layer takes an AddN or a Sub for its bias. */
static Port as_plain_sum(Draft *draft, Node *node)
{
    int32_t first = seen_as_constant(seen_input(node, 0));
    Port x = node_input(node, first), y = node_input(node, !first);
    if (!seen_as_constant(seen_input(node, !first)) && ports_have_same_shape(x, y))
        return DRAFT(draft, OP_AddN, x, y);
    if (node_has_channels_first(node))
        y = input_shape(node, 0).rank == 4 ? RESHAPED(draft, y, DIM_UNKNOWN, 1, 1)
                                           : draft_fail(draft, "its channels are first");
    return DRAFT(draft, OP_Sub, x, DRAFT(draft, OP_Mul, y, draft_real(draft, DT_F32, -1)));
}

/* A product with a vector takes the Add after it for its bias, and works on any batch. */
static Port as_scaled_sum(Draft *draft, Node *node)
{
    int32_t side = seen_as_constant(seen_input(node, 1));
    Dim count = shape_count(input_shape(node, side));
    if (count < 0 || node_has_channels_first(node)) return draft_fail(draft, "its channels are first");
    if (count != shape_dim(input_shape(node, side), -1)) return with_constant_row(draft, node);
    Port ones =
        draft_const(draft, tensor_splat(draft->ctx->arena, DT_F32, (Shape){1, &count}, &(float){1}), NULL);
    Port bias = RESHAPED(draft, node_input(node, side), count);
    return DRAFT(draft, OP_Add, DRAFT(draft, OP_Mul, node_input(node, !side), ones),
                 node_is(node, OP_Sub) ? DRAFT(draft, OP_Neg, bias) : bias);
}

Port detour(Draft *draft, Node *node, Flaw flaw)
{
    if (node->data_count == 0) return draft_fail(draft, "it has no input");
    Port x = node_input(node, 0);
    switch (flaw) {
    case FLAW_RESHAPE:
    case FLAW_PLAIN_RESHAPE: return as_image(draft, x, output_shape(node));
    case FLAW_PLAIN_TRANSPOSE:
    case FLAW_TRANSPOSE: return transposed_in_rank_five(draft, node);
    case FLAW_BROADCAST: return with_full_operands(draft, node);
    case FLAW_CONSTANT_AXES: return with_constant_row(draft, node);
    case FLAW_SOFTMAX:
        return reshaped(draft, DRAFT(draft, OP_Softmax, as_matrix(draft, x, input_shape(node, 0).rank - 1)),
                        output_shape(node));
    case FLAW_REDUCTION: return reduced_as_pixels(draft, node);
    case FLAW_CONCAT: return joined_as_matrices(draft, node);
    case FLAW_BATCH: return with_one_batch_axis(draft, node);
    case FLAW_FALSE_BIAS:
    case FLAW_GROUPED_BIAS: return as_plain_sum(draft, node);
    case FLAW_BATCHED_SHIFT:
    case FLAW_MAYBE_BATCHED_SHIFT: return as_scaled_sum(draft, node);
    case FLAW_NO_LAYER:
    case FLAW_NAMELESS_OUTPUT:
        return DRAFT(draft, OP_Mul, node_is(node, OP_Identity) ? x : draft_with_input(draft, node, 0, x),
                     draft_real(draft, DT_F32, 1));
    default: return draft_fail(draft, "no other form of it is known");
    }
}
