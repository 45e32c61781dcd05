#include "passes/fold_weights/leftovers.h"

#include "passes/fold_weights/chain.h"

/* The layer that gives `port`, perhaps through a bias; or NULL. */
static Node *layer_behind(Port port, bool *is_shared)
{
    Node *node = port.node;
    *is_shared = !node_sole_use(node);
    if (node_family(node) == FAMILY_BIAS && node->data_count > 0) node = node_input(node, 0).node;
    *is_shared |= !node_sole_use(node);
    return node_is_layer(node) ? node : NULL;
}

static const char *batch_norm_obstacle(const Node *norm)
{
    if (node_attr_bool(norm, "is_training")) return "it is in training mode";
    if (!node_uses_only_first_output(norm)) return "its statistics are in use";
    for (int32_t i = 1; i < norm->data_count; i++)
        if (!port_value(node_input(norm, i)))
            return "its parameters are not constants; --freeze makes them so";
    return NULL;
}

/* NULL if the step reached its layer, where it got its reason. */
static const char *obstacle_for(PassCtx *ctx, Step step)
{
    bool is_shared, is_norm = node_is_batch_norm(step.node);
    if (is_norm && batch_norm_obstacle(step.node)) return batch_norm_obstacle(step.node);
    Node *source = layer_behind(node_input(step.node, step.data), &is_shared);
    Layer layer;
    if (!source) return is_norm ? "it follows no convolution or matrix product" : NULL;
    if (is_shared) return "the layer's result has another use, or is named";
    if (!read_layer(source, &layer) || layer.out.channels.count == 0)
        return "the layer's channels are not known";
    Affine affine = affine_identity(ctx->scratch, layer.out.channels.count);
    return read_step(step.node, step.data, &layer.out.channels, &affine)
               ? NULL
               : "it is no scale of the layer's channels";
}

void explain_leftovers(PassCtx *ctx)
{
    if (ctx->journal->watched.count == 0) return;
    FOR_EACH_NODE(node, ctx->graph) {
        bool scales = node_is(node, OP_Mul) || node_is(node, OP_RealDiv);
        if ((!scales && !node_is_batch_norm(node)) || !node_is_well_typed(node)) continue;
        Step step = {node, scales && port_value(node_input(node, 0))};
        const char *obstacle = may_be_step(node, step.data) ? obstacle_for(ctx, step) : NULL;
        if (obstacle) pass_remark(ctx, node, "is not folded into the layer before it: %s", obstacle);
    }
}
