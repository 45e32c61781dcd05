/* Rewrites that go around a node although the caller feeds it. */
#include "graph/calls/ancestry.h"
#include "passes/grappler_guard/paths.h"

static bool may_be_bypassed(const Node *node)
{
    return node_is(node, OP_Transpose) || node_is(node, OP_IdentityN) || node_is(node, OP_Mul) ||
           is_sum(node) || node_has_trait(node, TRAIT_INVOLUTION);
}

static bool has_equal_inputs(const Node *node)
{
    for (int32_t i = 1; i < node->data_count; i++)
        if (!port_equal(seen_input(node, i), seen_input(node, 0))) return false;
    return node->data_count > 1 && !node_is(node, OP_Sub);
}

static void guard_feed(Guard *guard, Node *node)
{
    const char *rule = "fed-tensor";
    if (node_has_trait(node, TRAIT_INVOLUTION)) {
        const Node *inner = seen_input(node, 0).node;
        if (inner->op == node->op && (node_is_fed(node) || node_is_fed(inner)))
            veil_input(guard, node, node_input(node, 0), rule);
    } else if (!node_is_fed(node)) {
        return;
    } else if (node_is(node, OP_Transpose)) {
        if (!node_hides_shape(node->inputs[1].source)) veil_from(guard, node, 1, node_input(node, 1), rule);
    } else if (node_is(node, OP_IdentityN)) {
        for (int32_t i = 0; i < node->data_count; i++)
            if (port_value(node_input(node, i))) veil_input(guard, node, node_input(node, i), rule);
    } else if (has_equal_inputs(node)) {
        veil_from(guard, node, node->data_count - 1, node_input(node, node->data_count - 1), rule);
    }
}

/* a + -b becomes a - b. */
static void guard_fed_negation(Guard *guard, Node *sum)
{
    for (int32_t i = 0; i < sum->data_count; i++) {
        const Node *term = seen_input(sum, i).node;
        if (node_is(term, OP_Neg) && node_is_fed(term))
            veil_input(guard, sum, node_input(sum, i), "fed-tensor");
    }
}

/* Those who wait for a user come to wait for the node instead, and so for all that the feed cuts off. */
static void guard_fed_source(Guard *guard, Node *node)
{
    VEC(Edge *) uses = {0};
    FOR_EACH_USE(use, node)
        if (!edge_is_control(use) && port_is_fed(edge_source(use)) && !node_hides_shape(use->user) &&
            !node_is_barrier(use->user) && has_control_use(use->user))
            VEC_PUSH(guard->ctx->scratch, &uses, use);
    for (size_t i = 0; i < uses.count; i++)
        if (uses.items[i]->source == node)
            veil_input(guard, uses.items[i]->user, edge_source(uses.items[i]), "fed-tensor");
}

static bool is_negation(const Node *node)
{
    return node_is(node, OP_Neg);
}

const Hazard feed_hazards[] = {
    {may_be_bypassed, NULL, guard_feed},
    {is_sum, is_negation, guard_fed_negation},
    {0},
};

static bool is_open_feed(const Edge *use)
{
    return port_is_fed(edge_source(use)) && !node_is_barrier(use->user);
}

static bool carries_write_or_deadness(Guard *guard, const Node *node)
{
    return node->scope->parent || follows_write(guard, node);
}

static void put_barriers(Guard *guard, Node *node)
{
    PortList open = {0};
    uint64_t seen = 0;
    FOR_EACH_USE(use, node) {
        if (!is_open_feed(use) || (seen & port_bit(use->port)) || dtype_is_ref(port_type(edge_source(use))))
            continue;
        if (port_type_by_use(edge_source(use)) == DT_INVALID) continue;
        seen |= port_bit(use->port);
        VEC_PUSH(guard->ctx->scratch, &open, edge_source(use));
    }
    for (size_t i = 0; i < open.count; i++) put_barrier(guard, open.items[i], open.items[i], "fed-path");
}

/* From a Reshape to known sizes Grappler learns a size of its input, although the feed may keep it from
 * running. */
static void guard_cut_off_reshapes(Guard *guard, NodeList fed)
{
    Ancestry behind = ancestry_new(guard->ctx->graph, guard->ctx->scratch);
    ancestry_add_all(&behind, fed);
    for (size_t i = 0; i < behind.nodes.count; i++) {
        Node *node = behind.nodes.items[i];
        if (!node_is(node, OP_Reshape) || !node_is_well_typed(node) || !shape_is_known(output_shape(node)))
            continue;
        Port input = node_input(node, 0);
        if (!node_hides_shape(input.node) && !node_sole_use(input.node) && input_shape(node, 0).rank > 0 &&
            !shape_is_known(input_shape(node, 0)))
            veil_edge_and_shape(guard, &node->inputs[0], "cut-off-reshape");
    }
}

void guard_fed_nodes(Guard *guard)
{
    NodeList fed = {0}, cuts = {0};
    FOR_EACH_NODE(node, guard->ctx->graph)
        if (node_is_fed(node) && node->input_count) VEC_PUSH(guard->ctx->scratch, &fed, node);
    for (size_t i = 0; i < fed.count; i++)
        if (carries_write_or_deadness(guard, fed.items[i]))
            VEC_PUSH(guard->ctx->scratch, &cuts, fed.items[i]);
    if (control_seems_implied(guard, cuts, is_open_feed, carries_write_or_deadness))
        for (size_t i = 0; i < cuts.count; i++) put_barriers(guard, cuts.items[i]);
    for (size_t i = 0; i < fed.count; i++) guard_fed_source(guard, fed.items[i]);
    if (fed.count) guard_cut_off_reshapes(guard, fed);
}
