/* Control edges that carry no effect, and whose deadness arrives by another way. */
#include "graph/flow/order.h"
#include "passes/dependency/steps.h"

static bool is_idle(const Edge *control)
{
    const Node *node = control->user;
    const Node *source = control->source;
    if (!node_ignores_deadness(node))
        return !rewrite_needs_dependency(node, edge_source(control), edge_index(control));
    bool keeps_frame = node->input_count > 1 || !source->frame->parent;
    return keeps_frame && !(source->flags & NODE_AFTER_EFFECT) && !port_scope(edge_source(control))->erratic;
}

void drop_idle_controls(PassCtx *ctx)
{
    uint32_t *last_user = NULL; /* by id, to spot repeated edges */
    NodeList order = graph_order_with_controls(ctx->graph, ctx->scratch);
    for (size_t at = 0; at < order.count && rewrite_allowed(ctx->rw); at++) {
        Node *node = sweep_up(order, at);
        if (node_is_removed(node) || !node_has_controls(node) || node_input_frame(node)->is_faulty) continue;
        if (!last_user) last_user = NEW_ARRAY(ctx->scratch, uint32_t, ctx->graph->id_limit);
        int32_t before = node->input_count;
        for (int32_t i = before; i-- > node->data_count;) {
            uint32_t *seen = &last_user[node->inputs[i].source->id];
            if (*seen == node->id + 1 || is_idle(&node->inputs[i]))
                rewrite_drop_input(ctx->rw, node, i);
            else
                *seen = node->id + 1;
        }
        if (node->input_count < before) rewrite_commit(ctx->rw, "idle-control", node);
    }
}
