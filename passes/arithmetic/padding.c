/* Padding that adds nothing, or that the next node can add itself. */
#include "passes/arithmetic/rules.h"
#include "passes/operands.h"

enum { MAX_PADDED_RANK = 5 }; /* of MirrorPad's kernel */

static Port build_amounts(PassCtx *ctx, Node *pad, const Ints *amounts)
{
    Shape shape = {2, (const Dim[]){amounts->count / 2, 2}};
    DType type = port_type(node_input(pad, 1));
    return build_const(ctx->rw, pad, "paddings", tensor_of_ints(ctx->arena, type, shape, amounts->at));
}

static bool merge_pads(PassCtx *ctx, Node *pad)
{
    Node *inner = computed_by(node_input(pad, 0));
    Ints amounts, inner_amounts;
    if (!inner || !node_sole_use(inner) || !zero_padding(pad, &amounts)) return false;
    if (!zero_padding(inner, &inner_amounts) || amounts.count != inner_amounts.count) return false;
    for (int i = 0; i < amounts.count; i++) amounts.at[i] += inner_amounts.at[i];
    return replace_with(ctx, pad, OP_Pad, PORTS(node_input(inner, 0), build_amounts(ctx, pad, &amounts)));
}

/* The amounts for the same padding of a tensor that has its sizes of 1 elsewhere. No such axis may be padded.
 */
static bool move_amounts(const Ints *amounts, Shape from, Shape to, Ints *moved)
{
    if (amounts->count != 2 * from.rank || !same_but_for_ones(from, to)) return false;
    *moved = (Ints){.count = 2 * to.rank};
    for (size_t axis = 0, target = 0; axis < (size_t)from.rank; axis++) {
        const int64_t *pair = &amounts->at[2 * axis];
        if (from.dims[axis] == 1) {
            if (pair[0] || pair[1]) return false;
            continue;
        }
        while (to.dims[target] == 1) target++;
        memcpy(&moved->at[2 * target++], pair, 2 * sizeof *pair);
    }
    return true;
}

/* A 1-D convolution is a 2-D one between views. Padding before the first of two views lets them merge. */
static bool pad_before_views(PassCtx *ctx, Node *view)
{
    Node *pad = view->inputs[0].source;
    if (!(node_is(pad, OP_Pad) || node_is(pad, OP_MirrorPad)) || !computed_by(port_of(pad, 0))) return false;
    Node *inner = computed_by(node_input(pad, 0));
    if (!inner || !node_sole_use(pad) || !node_is_view(view) || !node_is_view(inner)) return false;
    Shape before = input_shape(inner, 0);
    Ints amounts, moved;
    if (before.rank > MAX_PADDED_RANK || !can_reshape_from(view, SHAPE_UNKNOWN)) return false;
    if (!port_ints(node_input(pad, 1), &amounts) ||
        !move_amounts(&amounts, output_shape(inner), before, &moved))
        return false;
    Ports inputs = PORTS(node_input(inner, 0), build_amounts(ctx, pad, &moved));
    return reshape_from(ctx, view, port_of(build_copy(ctx->rw, pad, pad->name, inputs), 0));
}

/* Whether SAME pads an axis by these amounts. With a stride, that depends on the axis's size. Conv3D also
 * `centres` windows that leave two or more elements unread. */
static bool is_same_padding(const int64_t *amounts, Dim size, Dim window, int64_t stride, bool centres)
{
    if (window < 1 || stride < 1 || (stride > 1 && size < 1)) return false;
    int64_t last_step = stride > 1 && size % stride ? size % stride : stride;
    if (centres && last_step - window >= 2) return false;
    int64_t total = max_i64(window - last_step, 0);
    return amounts[0] == total / 2 && amounts[1] == total - total / 2;
}

static bool pads_as_same(const Node *conv, const Node *pad, const Ints *amounts)
{
    Shape filter = input_shape(conv, 1);
    const Attr *strides = node_attr_list(conv, "strides", ATTR_INT);
    const Attr *dilations = node_attr_list(conv, "dilations", ATTR_INT);
    if (amounts->count != 2 * filter.rank || strides->count != (size_t)filter.rank) return false;
    for (size_t i = 0; i < dilations->count; i++)
        if (dilations->ints[i] != 1) return false;
    int first_spatial = node_has_channels_first(conv) ? 2 : 1;
    for (int axis = 0; axis < filter.rank; axis++) {
        int spatial = axis - first_spatial;
        bool is_spatial = spatial >= 0 && spatial < filter.rank - 2;
        if (!is_same_padding(&amounts->at[(size_t)axis * 2], shape_dim(input_shape(pad, 0), axis),
                             is_spatial ? filter.dims[spatial] : 1, strides->ints[axis],
                             node_is(conv, OP_Conv3D)))
            return false;
    }
    return true;
}

/* A kernel may skip its own padding, which differs from multiplying by zeros only if a weight is not finite.
 */
static bool absorb_pad(PassCtx *ctx, Node *conv)
{
    Node *pad = computed_by(node_input(conv, 0));
    Ints amounts;
    if (!pad || !zero_padding(pad, &amounts) || !str_is(node_attr_string(conv, "padding"), "VALID"))
        return false;
    if (!pads_as_same(conv, pad, &amounts) || !tensor_is_finite(port_value(node_input(conv, 1))))
        return false;
    rewrite_set_attr(ctx->rw, conv, attr_of_string(ctx->arena, "padding", STR("SAME")));
    return change_input(ctx, conv, 0, node_input(pad, 0));
}

static const Rule rules[] = {
    {OP_Pad, "pad-of-pad", merge_pads},
    {OP_PadV2, "pad-of-pad", merge_pads},
    {OP_UNKNOWN, "views-around-pad", pad_before_views},
    {OP_Conv2D, "same-padding", absorb_pad},
    {OP_Conv3D, "same-padding", absorb_pad},
    {OP_DepthwiseConv2dNative, "same-padding", absorb_pad},
};
RULE_FAMILY(padding_rules);
