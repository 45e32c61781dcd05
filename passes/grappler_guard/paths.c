/* All cuts are taken together, which keeps the search linear and errs towards a guard. */
#include "passes/grappler_guard/paths.h"

#include "graph/calls/ancestry.h"

static bool is_no_barrier(const Edge *edge)
{
    return !node_is_barrier(edge->user);
}

/* Grappler hands the control inputs of such a node to its users. */
static bool hands_controls_on(const Edge *edge)
{
    return node_has_plain_op(edge->source) && !node_is_fed(edge->source) &&
           !node_is(edge->user, OP_ControlTrigger);
}

/* Grappler merges the pivots of one branch first. */
static void add_twin_pivots(Ancestry *before)
{
    for (size_t i = 0; i < before->nodes.count; i++) {
        const Node *node = before->nodes.items[i];
        if (!node_is_switch(node) && !(node_is(node, OP_Identity) && node->scope->parent)) continue;
        FOR_EACH_USE(use, node)
            if (node_is(use->user, OP_Identity) && !port_is_fed(edge_source(use)) &&
                use->user->id < before->id_limit)
                ancestry_add(before, use->user);
    }
}

bool control_seems_implied(Guard *guard, NodeList cuts, bool (*is_cut)(const Edge *use),
                           bool (*matters)(Guard *guard, const Node *source))
{
    if (!cuts.count) return false;
    Ancestry before = ancestry_new(guard->ctx->graph, guard->ctx->scratch);
    ancestry_add_all(&before, cuts);
    add_twin_pivots(&before);
    NodeSet after = node_set_new(guard), waiting = node_set_new(guard);
    for (size_t i = 0; i < cuts.count; i++)
        FOR_EACH_USE(use, cuts.items[i])
            if (is_cut(use)) node_set_spread(guard, after, use->user, is_no_barrier);
    for (size_t i = 0; i < before.nodes.count; i++) {
        if (!matters(guard, before.nodes.items[i])) continue;
        FOR_EACH_USE(use, before.nodes.items[i])
            if (edge_is_control(use) && !node_is(use->user, OP_ControlTrigger))
                node_set_spread(guard, waiting, use->user, hands_controls_on);
    }
    FOR_EACH_NODE(node, guard->ctx->graph)
        if (node_set_has(after, node) && node_set_has(waiting, node)) return true;
    return false;
}
