/* Products, convolutions, poolings and batch norms, in plainer forms. They give the same values, but for
 * rounding. */
#include <math.h>

#include "passes/contraction.h"
#include "passes/lower/lowerings.h"
#include "passes/targets/target.h"

enum { MAX_GROUPS = 256, MAX_STRIDE = 64 };

static void as_matrix_product(Draft *draft, Node *node)
{
    Contraction contraction;
    const char *obstacle = read_contraction(node, &contraction);
    if (!obstacle && (!dtype_regroups(output_type(node)) || node_input_type(node, 0) != output_type(node)))
        obstacle = "it is not in float32 or float64";
    if (obstacle)
        draft_fail(draft, obstacle);
    else
        replace_first(draft, node, draft_contraction(draft, &contraction, 0));
}

/* With a plain matrix on the right, the batch is only more rows. Otherwise the oldest version needs equal
 * batches. */
static void as_plainer_product(Draft *draft, Node *node)
{
    Shape left = input_shape(node, 0), right = input_shape(node, 1);
    if (left.rank == 2 || right.rank == 2) {
        as_matrix_product(draft, node);
        return;
    }
    if (left.rank < 2 || right.rank != left.rank || node_is(node, OP_BatchMatMul) ||
        !shape_same((Shape){left.rank - 2, left.dims}, (Shape){left.rank - 2, right.dims}))
        draft_fail(draft, "its batches may be broadcast");
    Port operands[2];
    for (int32_t i = 0; i < 2 && !draft->obstacle; i++)
        operands[i] = operand_is_flipped(node, i)
                          ? draft_move_axis(draft, node_input(node, i), left.rank - 1, left.rank - 2)
                          : node_input(node, i);
    if (!draft->obstacle) replace_first(draft, node, DRAFT(draft, OP_BatchMatMul, operands[0], operands[1]));
}

static AttrList valid_padding(Arena *arena, const Node *node)
{
    AttrList attrs = attrs_with(arena, NO_ATTRS, attr_of_string(arena, "padding", STR("VALID")));
    if (!attrs_find(node->attrs, STR("explicit_paddings"))) return attrs;
    return attrs_with(arena, attrs, attr_make_list(arena, STR("explicit_paddings"), ATTR_INT, NULL, 0));
}

static void with_own_padding(Draft *draft, Node *node)
{
    const Attr *amounts = node_attr_list(node, "explicit_paddings", ATTR_INT);
    Port image = node_input(node, 0);
    if (amounts->count != 8 || !dtype_is_float(output_type(node))) {
        draft_fail(draft, "the padding does not fit");
        return;
    }
    Port sizes = draft_const(
        draft, tensor_of_ints(draft->ctx->arena, DT_I32, (Shape){2, (const Dim[]){4, 2}}, amounts->ints),
        NULL);
    Port inputs[] = {node_is(node, OP_MaxPool) ? DRAFT(draft, OP_PadV2, image, sizes,
                                                       draft_real(draft, output_type(node), -INFINITY))
                                               : DRAFT(draft, OP_Pad, image, sizes),
                     node_input(node, node->data_count - 1)};
    replace_first(draft, node,
                  draft_like(draft, node, (Ports){inputs, (size_t)node->data_count},
                             valid_padding(draft->ctx->arena, node)));
}

/* Pads one axis to whole blocks, so that no reader has to crop them. False if a size is unknown. */
static bool pad_to_blocks(const Node *node, int axis, int64_t rate, int64_t *amounts)
{
    Dim size = shape_dim(input_shape(node, 0), axis), taps = shape_dim(input_shape(node, 1), axis - 1);
    if (size < 1 || taps < 1 || size > INT32_MAX || taps > INT32_MAX || rate < 1 || rate > INT16_MAX)
        return false;
    const Attr *given = node_attr_list(node, "explicit_paddings", ATTR_INT);
    int64_t total = str_is(node_attr_string(node, "padding"), "SAME") ? (taps - 1) * rate : 0;
    amounts[0] = given->count == 8 ? given->ints[(size_t)2 * axis] : total / 2;
    amounts[1] = given->count == 8 ? given->ints[(2 * axis) + 1] : total - (total / 2);
    if (amounts[0] < 0 || amounts[1] < 0 || amounts[0] > INT32_MAX || amounts[1] > INT32_MAX) return false;
    amounts[1] += (rate - (size + amounts[0] + amounts[1]) % rate) % rate;
    return true;
}

static void dilation_as_blocks(Draft *draft, Node *node)
{
    Arena *arena = draft->ctx->arena;
    const Attr *rates = node_attr_list(node, "dilations", ATTR_INT);
    int64_t amounts[8] = {0};
    if (rates->count != 4 || !is_dilated(node) || node_has_channels_first(node) ||
        !attr_ints_are_all(node, "strides", 1) || !pad_to_blocks(node, 1, rates->ints[1], amounts + 2) ||
        !pad_to_blocks(node, 2, rates->ints[2], amounts + 4)) {
        draft_fail(draft, "it has strides, or the size of its image is not known");
        return;
    }
    Port block = draft_ints(draft, rates->ints + 1, 2);
    Port none = draft_const(
        draft, tensor_of_ints(arena, DT_I32, (Shape){2, (const Dim[]){2, 2}}, (const int64_t[4]){0}), NULL);
    Port blocks =
        DRAFT(draft, OP_SpaceToBatchND, draft_pad(draft, node_input(node, 0), amounts, 4), block, none);
    AttrList plain =
        attrs_with(arena, valid_padding(arena, node),
                   attr_make_list(arena, rates->name, ATTR_INT, (const int64_t[]){1, 1, 1, 1}, 4));
    Port result = DRAFT(draft, OP_BatchToSpaceND,
                        draft_like(draft, node, PORTS(blocks, node_input(node, 1)), plain), block, none);
    for (int axis = 1; axis <= 2; axis++)
        result = draft_slice(draft, result, axis, 0, shape_dim(output_shape(node), axis));
    replace_first(draft, node, result);
}

/* The sizes of an image that grows by the strides, spelt as Keras does, since readers look for that. OpenCV
 * overwrites the constant where the first slice begins, so a mark keeps that one from being shared. */
static Port grown_sizes(Draft *draft, Port image, const int64_t *strides, int64_t channels)
{
    Arena *arena = draft->ctx->arena;
    Port shape = DRAFT(draft, OP_Shape, image), sizes[4];
    for (int64_t axis = 0; axis < 3; axis++) {
        Port begin = draft_ints(draft, &axis, 1);
        if (axis == 0 && !draft->obstacle)
            begin.node->attrs = attrs_with(arena, begin.node->attrs, draft->mark);
        AttrList masks = ATTRS(attr_of_int(arena, "shrink_axis_mask", 1));
        Ports inputs = PORTS(shape, begin, draft_ints(draft, &(int64_t){axis + 1}, 1),
                             draft_ints(draft, &(int64_t){1}, 1));
        sizes[axis] = draft_node(draft, (NodeSpec){OP_StridedSlice, inputs, masks});
        if (axis) sizes[axis] = DRAFT(draft, OP_Mul, sizes[axis], draft_int(draft, strides[axis]));
    }
    sizes[3] = draft_int(draft, channels);
    return draft_node(draft, (NodeSpec){OP_Pack, {sizes, 4}, NO_ATTRS});
}

static void with_spelt_sizes(Draft *draft, Node *node)
{
    const Attr *strides = node_attr_list(node, "strides", ATTR_INT);
    Shape small = input_shape(node, 2), large = output_shape(node);
    bool grows = strides->count == 4 && !node_has_channels_first(node) &&
                 str_is(node_attr_string(node, "padding"), "SAME") && dim_is_known(shape_dim(large, 3));
    for (int axis = 1; axis <= 2 && grows; axis++) {
        Dim size = shape_dim(small, axis), stride = strides->ints[axis];
        grows = size > 0 && size < INT32_MAX && stride > 0 && stride <= MAX_STRIDE &&
                size * stride == shape_dim(large, axis);
    }
    if (!grows || node_attr_bool(node, FOR_THE_READER))
        draft_fail(draft, "its image is not known to grow by the strides");
    else
        replace_first(
            draft, node,
            draft_with_input(draft, node, 0,
                             grown_sizes(draft, node_input(node, 2), strides->ints, large.dims[3])));
}

/* For an image of unknown size: each channel goes to its place in the block through a weight of 1. */
static void blocks_as_convolution(Draft *draft, Node *node)
{
    Arena *arena = draft->ctx->arena;
    Dim deep = shape_dim(input_shape(node, 0), 3), block = node_attr_int(node, "block_size");
    if (deep < 1 || deep > MAX_GROUPS || block < 1 || block > MAX_STRIDE || deep % (block * block) ||
        node_has_channels_first(node) || output_type(node) != DT_F32) {
        draft_fail(draft, "its channels are not known, or are many");
        return;
    }
    float *weights = NEW_ARRAY(arena, float, deep *deep);
    for (int64_t i = 0; i < deep; i++) weights[(i * deep) + i] = 1;
    const int64_t strides[] = {1, block, block, 1}, dims[] = {block, block, deep / (block * block), deep};
    Port filter = draft_const(draft, tensor_wrap(arena, DT_F32, (Shape){4, dims}, weights), NULL);
    AttrList attrs = ATTRS(attr_of_string(arena, "padding", STR("SAME")),
                           attr_make_list(arena, STR("strides"), ATTR_INT, strides, 4));
    Port sizes = grown_sizes(draft, node_input(node, 0), strides, dims[2]);
    replace_first(draft, node,
                  draft_node(draft, (NodeSpec){OP_Conv2DBackpropInput,
                                               PORTS(sizes, filter, node_input(node, 0)), attrs}));
}

static void one_convolution_a_group(Draft *draft, Node *node)
{
    Shape filter = input_shape(node, 1);
    Dim channels = shape_dim(input_shape(node, 0), 3), inputs = shape_dim(filter, 2),
        outputs = shape_dim(filter, 3);
    int64_t groups =
        channels > 0 && inputs > 0 && outputs > 0 && !node_has_channels_first(node) ? channels / inputs : 0;
    Port depthwise = inputs == 1 && groups > 1
                         ? draft_convolution(draft, node, node_input(node, 0), node_input(node, 1))
                         : port_of(node, 0);
    if (node_is(depthwise.node, OP_DepthwiseConv2dNative)) {
        replace_first(draft, node, depthwise);
        return;
    }
    if (groups < 2 || groups > MAX_GROUPS) {
        draft_fail(draft, "its groups are not known, or are many");
        return;
    }
    Port pieces[MAX_GROUPS];
    for (int64_t i = 0; i < groups; i++) {
        Port image = draft_slice(draft, node_input(node, 0), 3, i * inputs, inputs);
        Port weights = draft_slice(draft, node_input(node, 1), 3, i * (outputs / groups), outputs / groups);
        pieces[i] = draft_like(draft, node, PORTS(image, weights), NO_ATTRS);
    }
    replace_first(draft, node, draft_concat(draft, (Ports){pieces, (size_t)groups}, 3));
}

static void batch_norm_as_arithmetic(Draft *draft, Node *node)
{
    if (node_attr_bool(node, "is_training") || node_has_channels_first(node) || output_type(node) != DT_F32)
        draft_fail(draft, "it is in training mode, has its channels first or is not in float32");
    Port spread = DRAFT(draft, OP_AddV2, node_input(node, 4),
                        draft_real(draft, DT_F32, node_attr_float(node, "epsilon")));
    Port scale = DRAFT(draft, OP_Mul, node_input(node, 1), DRAFT(draft, OP_Rsqrt, spread));
    Port centred = DRAFT(draft, OP_Sub, node_input(node, 0), node_input(node, 3));
    replace_first(draft, node,
                  DRAFT(draft, OP_AddV2, DRAFT(draft, OP_Mul, centred, scale), node_input(node, 2)));
}

static void sum_as_additions(Draft *draft, Node *node)
{
    Port sum = node_input(node, 0);
    for (int32_t i = 1; i < node->data_count; i++) sum = DRAFT(draft, OP_AddV2, sum, node_input(node, i));
    replace_first(draft, node, sum);
}

static void bias_as_addition(Draft *draft, Node *node)
{
    int rank = input_shape(node, 0).rank;
    Dim dims[MAX_RANK] = {DIM_UNKNOWN};
    for (int i = 1; i < MAX_RANK; i++) dims[i] = 1;
    Port bias = node_input(node, 1);
    if (node_has_channels_first(node))
        bias = draft_reshape(draft, bias, (Shape){rank < 2 ? RANK_UNKNOWN : rank - 1, dims}, bias);
    replace_first(draft, node, DRAFT(draft, OP_AddV2, node_input(node, 0), bias));
}

const Lowering layer_lowerings[] = {
    {OP_Einsum, "as-matrix-product", 2, as_matrix_product},
    {OP_BatchMatMul, "as-matrix-product", 2, as_plainer_product},
    {OP_BatchMatMulV2, "as-matrix-product", 2, as_plainer_product},
    {OP_BatchMatMulV3, "as-matrix-product", 2, as_plainer_product},
    {OP_Conv2D, "explicit-padding", 2, with_own_padding},
    {OP_DepthwiseConv2dNative, "explicit-padding", 2, with_own_padding},
    {OP_MaxPool, "explicit-padding", 1, with_own_padding},
    {OP_Conv2D, "dilation", 2, dilation_as_blocks},
    {OP_Conv2DBackpropInput, "spelt-sizes", 1, with_spelt_sizes},
    {OP_DepthToSpace, "as-convolution", 2, blocks_as_convolution},
    {OP_Conv2D, "groups", 2, one_convolution_a_group},
    {OP_FusedBatchNorm, "as-arithmetic", 2, batch_norm_as_arithmetic},
    {OP_FusedBatchNormV2, "as-arithmetic", 2, batch_norm_as_arithmetic},
    {OP_FusedBatchNormV3, "as-arithmetic", 2, batch_norm_as_arithmetic},
    {OP_AddN, "as-arithmetic", 2, sum_as_additions},
    {OP_BiasAdd, "as-arithmetic", 1, bias_as_addition},
    {0},
};
