/* Like layers with constant weights, side by side along their output channels. On one input they are one
 * wider layer. On an input each, they are a batched product or a grouped convolution. */
#include "passes/sideways/lanes.h"

static Port joined_weights(Draft *draft, Lanes weights)
{
    Port *pieces = NEW_ARRAY(draft->ctx->scratch, Port, weights.count);
    for (size_t i = 0; i < weights.count; i++) pieces[i] = draft_detached(draft, weights.at[i]);
    return draft_concat(draft, (Ports){pieces, weights.count}, weights.axis);
}

static bool have_one_width(Lanes lanes)
{
    for (size_t i = 1; i < lanes.count; i++)
        if (lane_width(lanes, i) != lane_width(lanes, 0)) return false;
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): widen bounds it */
static Port batched_product(Widener *widener, Lanes lanes, Lanes inputs, Lanes weights)
{
    Draft *draft = widener->draft;
    Dim count = (Dim)lanes.count;
    Shape each = lane_shape(weights, 0);
    weights.axis = 0;
    Port joined = joined_weights(draft, weights);
    Port stacked =
        draft_reshape(draft, joined, (Shape){3, (const Dim[]){count, each.dims[0], each.dims[1]}}, joined);
    if (operand_is_flipped(lanes.at[0].node, 1)) stacked = draft_move_axis(draft, stacked, 1, 2);
    Port wide = widen(widener, inputs);
    Port rows = draft_reshape(draft, wide,
                              (Shape){3, (const Dim[]){DIM_UNKNOWN, count, lane_width(inputs, 0)}}, wide);
    Port products = DRAFT(draft, OP_BatchMatMulV2, draft_move_axis(draft, rows, 1, 0), stacked);
    return draft_reshape(draft, draft_move_axis(draft, products, 0, 1),
                         wide_shape(draft->ctx->scratch, lanes), wide);
}

/* NOLINTNEXTLINE(misc-no-recursion): likewise */
bool widen_layers(Widener *widener, Lanes lanes, Port *wide)
{
    Draft *draft = widener->draft;
    const Node *node = lanes.at[0].node;
    bool is_product = node_family(node) == FAMILY_MATRIX_PRODUCT && !operand_is_flipped(node, 0) &&
                      input_shape(node, 1).rank == 2 && dtype_regroups(node_input_type(node, 0)) &&
                      dtype_regroups(output_type(node));
    bool is_depthwise = node_family(node) == FAMILY_DEPTHWISE && !node_has_channels_first(node);
    for (size_t i = 0; i < lanes.count && !is_product && !is_depthwise; i++)
        if (!is_plain_convolution(lanes.at[i].node)) return false;
    if (lanes.axis != lane_shape(lanes, 0).rank - 1) return false;

    int weights_axis = is_product ? !operand_is_flipped(node, 1) : is_depthwise ? 2 : 3;
    Lanes inputs = lane_inputs(draft->ctx->scratch, lanes, 0, lanes.axis);
    Lanes weights = lane_inputs(draft->ctx->scratch, lanes, 1, weights_axis);
    if (!lanes_fit(inputs) || !lanes_fit(weights) || shape_count(lane_shape(weights, 0)) < 1) return false;
    if (!lanes_are_constant(weights)) {
        decline(draft->ctx, draft->rule, node, "its weights are not constants; --freeze makes them so");
        return false;
    }
    if (is_depthwise)
        *wide =
            draft_like(draft, node, PORTS(widen(widener, inputs), joined_weights(draft, weights)), NO_ATTRS);
    else if (lanes_are_one(inputs))
        *wide = draft_with_input(draft, node, 1, joined_weights(draft, weights));
    else if (!have_one_width(lanes) || !have_one_width(inputs))
        return false;
    else if (is_product)
        *wide = batched_product(widener, lanes, inputs, weights);
    else
        *wide = draft_convolution(draft, node, widen(widener, inputs), joined_weights(draft, weights));
    return true;
}
