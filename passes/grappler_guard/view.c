/* How Grappler sees a graph, or will after its first rewrites. In doubt, it sees more. */
#include "graph/flow/order.h"
#include "passes/grappler_guard/guard.h"

NodeSet node_set_new(const Guard *guard)
{
    uint32_t id_limit = guard->ctx->graph->id_limit;
    return (NodeSet){NEW_ARRAY(guard->ctx->scratch, bool, id_limit), id_limit};
}

static void add_if_new(NodeSet set, Node *node, NodeList *pending, Arena *arena)
{
    if (node->id >= set.id_limit || set.has[node->id]) return;
    set.has[node->id] = true;
    VEC_PUSH(arena, pending, node);
}

void node_set_spread(const Guard *guard, NodeSet set, Node *from, bool (*passes)(const Edge *edge))
{
    NodeList pending = {0};
    add_if_new(set, from, &pending, guard->ctx->scratch);
    while (pending.count) {
        const Node *node = VEC_POP(&pending);
        FOR_EACH_USE(use, node)
            if (!passes || passes(use)) add_if_new(set, use->user, &pending, guard->ctx->scratch);
    }
}

/* The input that the node will come to pass on, or -1. */
static int32_t passed_input(const Node *node)
{
    if (node_is(node, OP_Identity) || node_is(node, OP_StopGradient)) return node->data_count == 1 ? 0 : -1;
    if (node->data_count != 2) return -1;
    if (node_is(node, OP_Switch))
        return node_is(node->inputs[1].source, OP_Const) && port_value(node_input(node, 1)) ? 0 : -1;
    if (!node_is(node, OP_Merge) || port_is_dead(node_input(node, 0)) == port_is_dead(node_input(node, 1)))
        return -1;
    return port_is_dead(node_input(node, 0));
}

/* In doubt it is none, and goes. */
static bool is_pivot(const Node *identity)
{
    int searched = 0;
    for (const Edge *use = identity->uses; use && searched < MAX_TERMS; use = use->next_use, searched++)
        if (edge_is_control(use)) return true;
    return false;
}

Port without_identities(Port port)
{
    for (int i = 0; i < MAX_STEPS; i++) {
        int32_t passed = passed_input(port.node);
        if (passed < 0 || (node_is_merge(port.node) && port.index > 0)) break;
        Port input = node_input(port.node, passed);
        if (node_is_switch(input.node) && passed_input(input.node) < 0 && is_pivot(port.node)) break;
        port = input;
    }
    return port;
}

static bool has_decisive_operand(const Node *node)
{
    bool is_product =
        node_is(node, OP_Mul) || node_is(node, OP_LogicalAnd) || node_family(node) == FAMILY_MATRIX_PRODUCT;
    if (!is_product && !node_is(node, OP_LogicalOr)) return false;
    double operand = 0;
    FOR_EACH_DATA_INPUT(edge, node)
        if (port_uniform(edge_source(edge), &operand) && (operand == 0) == is_product) return true;
    return false;
}

static bool folds(NodeSet foldable, Node *node)
{
    bool passes_constants =
        node_hides_shape(node) || node_is_constant_enter(node) || node_is(node, OP_ControlTrigger);
    if (node_is_fed(node) || (!node_has_plain_op(node) && !passes_constants)) return false;
    double element = 0;
    if ((node->output_count > 0 &&
         (port_fact(port_of(node, 0))->value || port_uniform(port_of(node, 0), &element))) ||
        has_decisive_operand(node))
        return true;
    FOR_EACH_DATA_INPUT(edge, node)
        if (!node_set_has(foldable, edge->source)) return false;
    return true;
}

bool may_be_folded(Guard *guard, const Node *node)
{
    if (!guard->foldable.has) {
        guard->foldable = node_set_new(guard);
        NodeList order = graph_order(guard->ctx->graph);
        for (size_t i = 0; i < order.count; i++)
            guard->foldable.has[sweep_up(order, i)->id] = folds(guard->foldable, order.items[i]);
    }
    return node_set_has(guard->foldable, node);
}

bool follows_write(Guard *guard, const Node *node)
{
    if (!(node->flags & NODE_AFTER_EFFECT) || !flow_has_writers(node->graph)) return false;
    if (!guard->after_writes.has) {
        guard->after_writes = node_set_new(guard);
        FOR_EACH_NODE(writer, guard->ctx->graph)
            if (node_may_write(writer)) node_set_spread(guard, guard->after_writes, writer, NULL);
    }
    return node_set_has(guard->after_writes, node);
}

bool is_sum(const Node *node)
{
    return node_is_add(node) || node_is(node, OP_AddN) || node_is(node, OP_AccumulateNV2) ||
           node_is(node, OP_Sub);
}

bool is_bias(const Node *node)
{
    return node_is(node, OP_BiasAdd);
}

bool undoes_itself(const Node *node)
{
    return node_has_trait(node, TRAIT_INVOLUTION) || node_is(node, OP_Reciprocal);
}

bool has_control_use(const Node *node)
{
    FOR_EACH_USE(use, node)
        if (edge_is_control(use)) return true;
    return false;
}
