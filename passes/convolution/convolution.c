/* Gives a convolution the form that TensorFlow runs fastest. Sound because each result is still the same sum
 * of the same products, and zeros that a Pad added are zeros that the kernel adds. */
#include "passes/convolution/dilation.h"
#include "passes/registry.h"

static bool is_float_image_layer(Node *node)
{
    return computed_by(port_of(node, 0)) && output_type(node) == DT_F32 && !node_has_channels_first(node) &&
           !(node->flags & (NODE_DEAD | NODE_FAILS)) && input_shape(node, 0).rank == 4 &&
           input_shape(node, 1).rank == 4 && shape_count(input_shape(node, 1)) > 0;
}

static bool become_depthwise(PassCtx *ctx, Node *conv)
{
    if (!is_float_image_layer(conv) || shape_dim(input_shape(conv, 1), 2) != 1 ||
        shape_dim(input_shape(conv, 0), 3) < 2)
        return false;
    Draft draft = draft_new(ctx, "depthwise", conv);
    Port result = draft_convolution(&draft, conv, node_input(conv, 0), node_input(conv, 1));
    if (!node_is(result.node, OP_DepthwiseConv2dNative))
        draft_fail(&draft, "the depthwise kernel takes neither dilations nor two strides");
    return draft_apply_as(&draft, conv, result);
}

/* A kernel may skip its own padding, which differs from multiplying by zeros only if a weight is not finite.
 */
static bool absorb_pad(PassCtx *ctx, Node *conv)
{
    const Node *pad = computed_by(node_input(conv, 0));
    Ints amounts;
    if (!pad || !is_float_image_layer(conv) || !is_plain_convolution(conv) || !zero_padding(pad, &amounts) ||
        amounts.count != 8 || !str_is(node_attr_string(conv, "padding"), "VALID"))
        return false;
    if (amounts.at[0] || amounts.at[1] || amounts.at[6] || amounts.at[7])
        return decline(ctx, "explicit-padding", conv, "the batch or the channels are padded");
    if (!tensor_is_finite(port_value(node_input(conv, 1))))
        return decline(ctx, "explicit-padding", conv, "its weights are not known to be finite");
    /* The kernel refuses an image without pixels. */
    if (shape_dim(input_shape(pad, 0), 1) < 1 || shape_dim(input_shape(pad, 0), 2) < 1)
        return decline(ctx, "explicit-padding", conv, "the image may be empty");
    Draft draft = draft_new(ctx, "explicit-padding", conv);
    AttrList attrs = ATTRS(attr_of_string(ctx->arena, "padding", STR("EXPLICIT")),
                           attr_make_list(ctx->arena, STR("explicit_paddings"), ATTR_INT, amounts.at, 8));
    return draft_apply_as(&draft, conv,
                          draft_like(&draft, conv, PORTS(node_input(pad, 0), node_input(conv, 1)), attrs));
}

static bool become_product(PassCtx *ctx, Node *conv)
{
    const Attr *dilations = node_attr_list(conv, "dilations", ATTR_INT);
    if (!is_float_image_layer(conv) || dilations->count != 4 || !can_take_taps(conv)) return false;
    Draft draft = draft_new(ctx, "taps", conv);
    Taps taps = {0};
    return draft_apply_as(&draft, conv,
                          draft_taps(&draft, &taps, conv, node_input(conv, 0), dilations->ints + 1));
}

static const Rule rules[] = {
    {OP_Conv2D, "depthwise", become_depthwise},
    {OP_SpaceToBatchND, "dilation", replace_blocks},
    {OP_Conv2D, "taps", become_product},
    {OP_Conv2D, "explicit-padding", absorb_pad},
};

static bool is_convolution(const Node *node)
{
    return node_is(node, OP_Conv2D);
}

static Status run(PassCtx *ctx)
{
    return apply_rules(ctx, rules, COUNT(rules));
}

const Pass pass_convolution = {.name = "convolution",
                               .help = "pick the fastest form of a grouped, padded or dilated convolution",
                               .level = 3,
                               .needs_facts = true,
                               .comes_last = true,
                               .needs_op = is_convolution,
                               .run = run};
