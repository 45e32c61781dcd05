/* A control edge from a computation stands for the effects behind it. If they all lie behind one earlier node
 * of the same scope, the edge can start there. Equal edges then look equal, and redundant ones are easy to
 * spot. */
#include "graph/flow/order.h"
#include "passes/dependency/steps.h"

/* The earliest node that a control edge from `node` can be moved to; `sources` has that for its inputs. */
static Node *earliest_source(Node *node, Node *const *sources)
{
    if (!node_is_computation(node) || node_is_fed(node)) return node;
    Node *earliest = NULL;
    FOR_EACH_INPUT(edge, node) {
        if (!(edge->source->flags & NODE_AFTER_EFFECT)) continue;
        Node *source = sources[edge->source->id];
        if (!source || port_needs_pivot(edge_source(edge)) || (earliest && source != earliest)) return node;
        earliest = source;
    }
    return earliest && earliest->scope == node->scope && !node_is_next_iteration(earliest) ? earliest : node;
}

void start_controls_early(PassCtx *ctx)
{
    if (!flow_has_state(ctx->graph)) return;
    Node **sources = NULL;
    NodeList order = graph_order(ctx->graph);
    for (size_t i = 0; i < order.count && rewrite_allowed(ctx->rw); i++) {
        Node *node = sweep_up(order, i);
        if (node_is_removed(node) || !(node->flags & NODE_AFTER_EFFECT)) continue;
        if (!sources) sources = NEW_ARRAY(ctx->scratch, Node *, ctx->graph->id_limit);
        bool moved = false;
        FOR_EACH_CONTROL_INPUT(edge, node) {
            Node *source = sources[edge->source->id];
            if (!source || source == edge->source) continue;
            rewrite_move_use(ctx->rw, edge, control_of(source));
            moved = true;
        }
        sources[node->id] = earliest_source(node, sources);
        if (moved) rewrite_commit(ctx->rw, "earlier-control", node);
    }
}
