/* Fusions whose kernels cannot do what the plain ones can. */
#include "graph/flow/order.h"
#include "passes/grappler_guard/grappler_guard.h"
#include "passes/grappler_guard/guard.h"

static bool is_batch_norm(const Node *node)
{
    return node_is(node, OP_FusedBatchNorm) || node_is(node, OP_FusedBatchNormV2) ||
           node_is(node, OP_FusedBatchNormV3);
}

static bool follows_layers(const Node *node)
{
    return node_is(node, OP_BiasAdd) || is_batch_norm(node);
}

/* The other operand of a product with a constant; or `port` itself. */
static Port without_constant_factor(Port port)
{
    for (int32_t i = 0; i < 2 && node_is(port.node, OP_Mul) && port.node->data_count == 2; i++)
        if (node_is(seen_input(port.node, i).node, OP_Const)) return seen_input(port.node, 1 - i);
    return port;
}

/* What Grappler would fuse a user of `port` with. It moves a factor into a filter, and skips a Squeeze. */
static Node *layer_behind(Port port)
{
    port = without_identities(port);
    for (int i = 0; i < MAX_STEPS; i++) {
        bool is_squeeze = node_is(port.node, OP_Squeeze) && port.node->data_count == 1;
        port = is_squeeze ? seen_input(port.node, 0) : without_constant_factor(port);
    }
    return port.node->data_count == 2 ? port.node : NULL;
}

void note_input_fusions(Graph *graph, Arena *scratch)
{
    if (!graph_has_op(graph, follows_layers)) return;
    NodeList nodes = graph_order_of(graph, follows_layers, scratch);
    for (size_t i = 0; i < nodes.count; i++) {
        Node *layer = nodes.items[i]->data_count ? layer_behind(node_input(nodes.items[i], 0)) : NULL;
        if (layer) layer->flags |= NODE_CAME_FUSED;
    }
}

/* Eigen's fused convolution refuses groups, and its fused product forgets the bias of an empty sum. Where the
 * sizes are unknown, a fusion that the input had is trusted. */
static bool breaks_eigen(const Node *layer)
{
    bool is_doubted = !(layer->flags & NODE_CAME_FUSED);
    Shape data = input_shape(layer, 0);
    Shape weights = input_shape(layer, 1);
    if (node_is(layer, OP_Conv2D) && !node_has_channels_first(layer)) {
        Dim given = shape_dim(data, 3), taken = shape_dim(weights, 2);
        if (dim_is_known(given) && dim_is_known(taken)) return given != taken;
        return is_doubted && !dim_same(given, taken);
    }
    if (!node_is(layer, OP_MatMul)) return false;
    Dim depth = shape_dim(weights, node_attr_bool(layer, "transpose_b"));
    if (!dim_is_known(depth)) depth = shape_dim(data, !node_attr_bool(layer, "transpose_a"));
    return dim_is_known(depth) ? depth == 0 : is_doubted;
}

/* oneDNN's fused depthwise convolution aborts on explicit padding. */
static bool breaks_onednn(const Node *layer)
{
    return node_is(layer, OP_DepthwiseConv2dNative) && str_is(node_attr_string(layer, "padding"), "EXPLICIT");
}

/* Only oneDNN fuses an Add, so where its kernel works no op needs to be added. */
static void guard_bias(Guard *guard, Node *bias)
{
    Port input = node_input(bias, 0);
    const Node *layer = layer_behind(input);
    if (!layer) return;
    /* oneDNN adds the bias along the convolution's channels, whichever axis it names. */
    bool is_crosswise =
        node_is(layer, OP_Conv2D) && node_has_channels_first(layer) != node_has_channels_first(bias);
    if (!is_crosswise && !breaks_eigen(layer) && !breaks_onednn(layer)) return;
    if (is_crosswise || breaks_onednn(layer) || node_is_fed(bias) || node_has_channels_first(bias)) {
        veil_input(guard, bias, input, "unfused-layer");
        return;
    }
    guard_begin(guard);
    rewrite_replace(guard->ctx->rw, bias, (NodeSpec){OP_Add, PORTS(input, node_input(bias, 1)), NO_ATTRS});
    rewrite_commit(guard->ctx->rw, "unfused-bias", bias);
}

static void guard_batch_norm(Guard *guard, Node *norm)
{
    const Node *layer = layer_behind(node_input(norm, 0));
    if (layer && node_is(layer, OP_Conv2D) && breaks_eigen(layer) && !node_attr_bool(norm, "is_training"))
        veil_input(guard, norm, node_input(norm, 0), "unfused-layer");
}

static bool is_depthwise(const Node *node)
{
    return node_is(node, OP_DepthwiseConv2dNative);
}

static void guard_added_bias(Guard *guard, Node *add)
{
    for (int32_t i = 0; i < 2; i++) {
        const Node *layer = layer_behind(node_input(add, i));
        if (layer && breaks_onednn(layer)) veil_input(guard, add, node_input(add, i), "unfused-layer");
    }
}

/* With oneDNN, max(y, a * y) becomes a leaky Relu even if a is above 1. */
static void guard_maximum(Guard *guard, Node *maximum)
{
    for (int32_t i = 0; i < 4; i++) {
        const Node *product = seen_input(maximum, i / 2).node;
        double slope = 0;
        if (node_is(product, OP_Mul) && product->data_count == 2 &&
            port_equal(seen_input(product, i % 2), seen_input(maximum, 1 - i / 2)) &&
            port_uniform(node_input(product, 1 - i % 2), &slope) && slope > 1)
            veil_input(guard, maximum, node_input(maximum, i / 2), "steep-slope");
    }
}

static bool is_volume_convolution(const Node *node)
{
    return node_is(node, OP_Conv3D);
}

/* With oneDNN a Pad becomes the convolution's padding, in place of its own and whichever axes it names. */
static void guard_padded_volume(Guard *guard, Node *convolution)
{
    Node *pad = seen_input(convolution, 0).node;
    Ints amounts;
    if (!node_is(pad, OP_Pad) || pad->data_count != 2 || !port_ints(node_input(pad, 1), &amounts) ||
        amounts.count != 10)
        return;
    int channels = node_has_channels_first(convolution) ? 2 : 8;
    bool is_spatial = !amounts.at[0] && !amounts.at[1] && !amounts.at[channels] && !amounts.at[channels + 1];
    if (!is_spatial || node_is_named(pad) || !str_is(node_attr_string(convolution, "padding"), "VALID"))
        veil_input(guard, convolution, node_input(convolution, 0), "unfused-padding");
}

static bool is_quotient(const Node *node)
{
    return node_is(node, OP_RealDiv) || node_is(node, OP_Div);
}

static bool is_scaling(const Node *node)
{
    return node_is(node, OP_Mul) || is_quotient(node);
}

/* Grappler joins the two constants of conv / a * b, and aborts as it moves them into the filter, if a size is
 * unknown. */
static void guard_rescaled_quotient(Guard *guard, Node *outer)
{
    for (int32_t i = 0; i < 2; i++) {
        Node *quotient = seen_input(outer, i).node;
        if (!is_quotient(quotient) || quotient->data_count != 2 ||
            node_family(seen_input(quotient, 0).node) != FAMILY_CONVOLUTION)
            continue;
        if (may_be_folded(guard, outer->inputs[1 - i].source) &&
            may_be_folded(guard, quotient->inputs[1].source))
            veil_input(guard, outer, node_input(outer, i), "rescaled-quotient");
    }
}

static bool is_maximum(const Node *node)
{
    return node_is(node, OP_Maximum);
}

const Hazard fusion_hazards[] = {
    {is_bias, NULL, guard_bias},
    {is_batch_norm, NULL, guard_batch_norm},
    {node_is_add, is_depthwise, guard_added_bias},
    {is_volume_convolution, NULL, guard_padded_volume},
    {is_scaling, is_quotient, guard_rescaled_quotient},
    {is_maximum, NULL, guard_maximum},
    {0},
};
