/* Gives a node a Const of its own where a small known value reaches it through an Enter, a Switch, a Merge
 * or an Exit. It does so only if the node's other inputs already make it live and dead as before, so the
 * control-flow node can go and no pivot takes its place. */
#include "passes/constant_fold/constant_fold.h"

/* A larger value is moved or shared, not repeated for each user. */
enum { MAX_REPEATED_BYTES = 256 };

/* The value of a Const that only this use needs, by way of one Enter or Switch; else NULL. */
static const Tensor *moved_constant(const Edge *use)
{
    if (!node_sole_use(use->source) || node_is_merge(use->source) || use->source->data_count == 0)
        return NULL;
    const Node *constant = use->source->inputs[0].source;
    return node_sole_use(constant) ? node_const_value(constant) : NULL;
}

static bool can_replace(PassCtx *ctx, const Edge *use, const Tensor *value)
{
    const Node *user = use->user;
    if (node_is(user, OP__Retval) || (user->flags & (NODE_FAILS | NODE_DEAD))) return false;
    if (dtype_is_ref(node_input_type(user, edge_index(use)))) return false;
    int64_t bytes = moved_constant(use) ? 0 : stored_bytes(value);
    if (bytes > MAX_REPEATED_BYTES || bytes > ctx->options->max_const_bytes) return false;
    return !rewrite_needs_dependency(user, edge_source(use), edge_index(use));
}

/* The Const must not hang from the very node that it is to replace. */
static Node *anchor_for(Rewriter *rw, const Edge *use)
{
    Node *anchor = frame_anchor(rw, use->user);
    if (anchor != use->source) return anchor;
    FOR_EACH_INPUT(edge, use->user)
        if (edge->source != use->source) return edge->source;
    return anchor;
}

static void replace_use(PassCtx *ctx, Edge *use, const Tensor *value)
{
    Node *user = use->user;
    int32_t index = edge_index(use);
    Port anchor = control_of(anchor_for(ctx->rw, use));
    const Attr *attr = attr_of_tensor(ctx->arena, "value", make_permanent(ctx, value, moved_constant(use)));
    Node *constant =
        build_node(ctx->rw, user, "const", (NodeSpec){OP_Const, {&anchor, anchor.node != NULL}, ATTRS(attr)});
    rewrite_set_input(ctx->rw, user, index, port_of(constant, 0));
    rewrite_commit(ctx->rw, "bring-inside", user);
}

void bring_constants_inside(PassCtx *ctx)
{
    if (!graph_has_op(ctx->graph, node_is_control_flow)) return;
    FOR_EACH_NODE(node, ctx->graph) {
        if (node->input_count < 2 || node_is_control_flow(node)) continue;
        for (int32_t i = 0; i < node->data_count && !node_is_removed(node) && rewrite_allowed(ctx->rw); i++) {
            Edge *use = &node->inputs[i];
            const Tensor *value = node_is_control_flow(use->source) ? port_value(edge_source(use)) : NULL;
            if (value && !port_is_dead(edge_source(use)) && can_replace(ctx, use, value))
                replace_use(ctx, use, value);
        }
    }
}
