/* Sketches of the nodes that many drafts need. */
#include "passes/draft/sketch.h"

Port draft_int(Draft *draft, int64_t value)
{
    return draft_const(draft, tensor_scalar_int(draft->ctx->arena, DT_I32, value), NULL);
}

static Port draft_int_tensor(Draft *draft, Shape shape, const int64_t *values)
{
    for (int64_t i = 0; i < shape_count(shape); i++)
        // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): the shape counts the values
        if (values[i] < INT32_MIN || values[i] > INT32_MAX) return draft_fail(draft, "a size is too large");
    return draft_const(draft, tensor_of_ints(draft->ctx->arena, DT_I32, shape, values), NULL);
}

Port draft_ints(Draft *draft, const int64_t *values, int64_t count)
{
    return draft_int_tensor(draft, (Shape){1, &count}, values);
}

Port draft_real(Draft *draft, DType type, double value)
{
    return draft_const(draft, tensor_of_doubles(draft->ctx->arena, type, SHAPE_SCALAR, &value), NULL);
}

Port draft_concat(Draft *draft, Ports pieces, int axis)
{
    if (pieces.count == 1) return pieces.items[0];
    Port *inputs = NEW_ARRAY(draft->ctx->scratch, Port, pieces.count + 1);
    memcpy(inputs, pieces.items, pieces.count * sizeof(Port));
    inputs[pieces.count] = draft_int(draft, axis);
    return draft_node(draft, (NodeSpec){OP_ConcatV2, {inputs, pieces.count + 1}, NO_ATTRS});
}

Port draft_slice(Draft *draft, Port input, int axis, int64_t begin, int64_t size)
{
    Shape shape = port_fact(input)->shape;
    if (axis >= shape.rank || size < 0) return draft_fail(draft, "a size is unknown");
    if (begin == 0 && size == shape.dims[axis]) return input;
    int64_t begins[MAX_RANK] = {0}, sizes[MAX_RANK];
    for (int i = 0; i < shape.rank; i++) sizes[i] = i == axis ? size : -1;
    begins[axis] = begin;
    return DRAFT(draft, OP_Slice, input, draft_ints(draft, begins, shape.rank),
                 draft_ints(draft, sizes, shape.rank));
}

Port draft_repeat(Draft *draft, Port input, int axis, int64_t copies)
{
    enum { MAX_COPIES = 1 << 14 };
    if (copies < 1 || copies > MAX_COPIES)
        return draft_fail(draft, "the number of copies is unknown, or is large");
    Port *pieces = NEW_ARRAY(draft->ctx->scratch, Port, copies);
    for (int64_t i = 0; i < copies; i++) pieces[i] = input;
    return draft_concat(draft, (Ports){pieces, (size_t)copies}, axis);
}

Port draft_product(Draft *draft, Factor a, Factor b)
{
    bool is_plain = port_fact(a.port)->shape.rank == 2 && port_fact(b.port)->shape.rank == 2;
    Arena *arena = draft->ctx->arena;
    AttrList attrs = {0};
    if (a.is_flipped)
        attrs = attrs_with(arena, attrs, attr_of_bool(arena, is_plain ? "transpose_a" : "adj_x", true));
    if (b.is_flipped)
        attrs = attrs_with(arena, attrs, attr_of_bool(arena, is_plain ? "transpose_b" : "adj_y", true));
    return draft_node(draft,
                      (NodeSpec){is_plain ? OP_MatMul : OP_BatchMatMulV2, PORTS(a.port, b.port), attrs});
}

Port draft_pad(Draft *draft, Port image, const int64_t *amounts, int rank)
{
    bool adds = false;
    for (int i = 0; i < 2 * rank; i++) adds |= amounts[i] != 0;
    if (!adds) return image;
    return DRAFT(draft, OP_Pad, image, draft_int_tensor(draft, (Shape){2, (const Dim[]){rank, 2}}, amounts));
}

static Node *sketched_or_computed(Port port, OpCode op)
{
    return sketch_of(port.node) && node_is(port.node, op) ? port.node : computed_with(port, op);
}

Port draft_transpose(Draft *draft, Port input, const int64_t *order)
{
    if (draft->obstacle) return input;
    Ints total = {.count = port_fact(input)->shape.rank};
    if (total.count == RANK_UNKNOWN) return draft_fail(draft, "a rank is unknown");
    memcpy(total.at, order, (size_t)total.count * sizeof *order);
    const Node *inner = sketched_or_computed(input, OP_Transpose);
    Ints first;
    if (inner && transpose_order(inner, &first)) {
        for (int i = 0; i < total.count; i++) total.at[i] = first.at[order[i]];
        input = node_input(inner, 0);
    }
    bool moves = false;
    for (int i = 0; i < total.count; i++) moves |= total.at[i] != i;
    return moves ? DRAFT(draft, OP_Transpose, input, draft_ints(draft, total.at, total.count)) : input;
}

Port draft_move_axis(Draft *draft, Port input, int from, int to)
{
    int64_t order[MAX_RANK];
    for (int i = 0, next = 0; i < MAX_RANK; i++) {
        next += i != to && next == from;
        order[i] = i == to ? from : next++;
    }
    return draft_transpose(draft, input, order);
}

static int axis_of_size(Shape shape, Dim size)
{
    for (int axis = 0; axis < shape.rank; axis++)
        if (dim_same(shape.dims[axis], size)) return axis;
    return -1;
}

/* Runs of constants, and slices of the witness's shape. */
static Port computed_sizes(Draft *draft, Shape shape, Port witness)
{
    Shape seen = port_fact(witness)->shape;
    Port sizes = DRAFT(draft, OP_Shape, witness);
    Port runs[MAX_RANK];
    size_t count = 0;
    for (int first = 0, end = 0; first < shape.rank; first = end) {
        if (dim_is_known(shape.dims[first])) {
            while (end < shape.rank && dim_is_known(shape.dims[end])) end++;
            runs[count++] = draft_ints(draft, shape.dims + first, end - first);
            continue;
        }
        int64_t from = axis_of_size(seen, shape.dims[first]);
        if (from < 0) return draft_fail(draft, "too many sizes are unknown");
        while (end < shape.rank && dim_same(shape.dims[end], shape_dim(seen, from + end - first))) end++;
        int64_t length = end - first;
        runs[count++] =
            DRAFT(draft, OP_Slice, sizes, draft_ints(draft, &from, 1), draft_ints(draft, &length, 1));
    }
    return draft_concat(draft, (Ports){runs, count}, 0);
}

Port draft_reshape(Draft *draft, Port input, Shape shape, Port witness)
{
    if (draft->obstacle || shape_same(port_fact(input)->shape, shape)) return input;
    if (shape.rank == RANK_UNKNOWN || shape.rank > MAX_RANK) return draft_fail(draft, "a rank is unknown");
    shape = shape_make(draft->ctx->scratch, shape.rank, shape.dims); /* the result's facts may keep it */
    int unknown = 0;
    bool is_empty = false;
    int64_t sizes[MAX_RANK];
    for (int i = 0; i < shape.rank; i++) {
        unknown += !dim_is_known(shape.dims[i]);
        is_empty |= shape.dims[i] == 0;
        sizes[i] = max_i64(shape.dims[i], -1);
    }
    const Node *inner = sketched_or_computed(input, OP_Reshape);
    if (inner) input = node_input(inner, 0);
    Shape given = port_fact(input)->shape;
    bool is_idle = given.rank == shape.rank && unknown <= !is_empty;
    for (int i = 0; i < shape.rank && is_idle; i++) is_idle = max_i64(given.dims[i], -1) == sizes[i];
    if (is_idle) return input;
    Port spelt =
        unknown <= !is_empty ? draft_ints(draft, sizes, shape.rank) : computed_sizes(draft, shape, witness);
    Port result = DRAFT(draft, OP_Reshape, input, spelt);
    Shape *found = draft->obstacle ? NULL : &result.node->facts->shape;
    if (found && !shape_unify(draft->ctx->scratch, shape, *found, found))
        return draft_fail(draft, "the shapes would not fit");
    return result;
}

/* The depthwise kernel has one stride for both axes, and ignores dilations. 0 if it does not suit. Along an
 * axis of one pixel any stride does. */
static int64_t depthwise_stride(const Node *convolution, Shape image, Shape window)
{
    const Attr *strides = node_attr_list(convolution, "strides", ATTR_INT);
    if (strides->count != 4 || is_dilated(convolution) || node_has_channels_first(convolution)) return 0;
    bool may_pad = str_is(node_attr_string(convolution, "padding"), "EXPLICIT");
    for (int axis = 1; axis <= 2 && !may_pad; axis++)
        if (shape_dim(image, axis) == 1 && window.dims[axis - 1] == 1) return strides->ints[3 - axis];
    return strides->ints[1] == strides->ints[2] ? strides->ints[1] : 0;
}

Port draft_convolution(Draft *draft, const Node *like, Port image, Port filter)
{
    Shape window = port_fact(filter)->shape;
    Dim channels = shape_dim(port_fact(image)->shape, 3);
    if (window.rank != 4 || !shape_is_known(window) || window.dims[2] != 1 || channels < 2 ||
        window.dims[3] % channels || !depthwise_stride(like, port_fact(image)->shape, window))
        return draft_like(draft, like, PORTS(image, filter), NO_ATTRS);

    int64_t stride = depthwise_stride(like, port_fact(image)->shape, window);
    /* oneDNN's depthwise kernel is not safe with explicit padding. */
    Str padding = node_attr_string(like, "padding");
    const Attr *amounts = node_attr_list(like, "explicit_paddings", ATTR_INT);
    if (str_is(padding, "EXPLICIT")) {
        if (amounts->count != 8) return draft_fail(draft, "the padding does not fit");
        image = draft_pad(draft, image, amounts->ints, 4);
        padding = STR("VALID");
    }
    Shape split = {4, (const Dim[]){window.dims[0], window.dims[1], channels, window.dims[3] / channels}};
    AttrList attrs = ATTRS(attr_of_string(draft->ctx->arena, "padding", padding),
                           attr_make_list(draft->ctx->arena, STR("strides"), ATTR_INT,
                                          (const int64_t[]){1, stride, stride, 1}, 4));
    return draft_node(draft, (NodeSpec){OP_DepthwiseConv2dNative,
                                        PORTS(image, draft_reshape(draft, filter, split, filter)), attrs});
}
