/* Which nodes lie downstream of effects and of mutable buffers: the flags that flow.h describes. */
#include "graph/flow/flow_internal.h"

enum { STATE_FLAGS = NODE_AFTER_EFFECT | NODE_MUTABLE | NODE_PINNED };

bool node_may_write(const Node *node)
{
    bool only_reports = node_is(node, OP_Assert) || node_is(node, OP_CheckNumerics) ||
                        node_is(node, OP_Print) || node_is(node, OP_PrintV2);
    return !only_reports && node_effect(node) == EFFECT_OBSERVABLE;
}

/* These write to the buffer of an ordinary tensor. */
static bool writes_in_place(const Node *node)
{
    return node_is(node, OP_InplaceAdd) || node_is(node, OP_InplaceSub) || node_is(node, OP_InplaceUpdate);
}

static bool may_give_ref(const Node *node)
{
    const Signature *signature = node->op->signature;
    for (size_t i = 0; signature && i < signature->output_count; i++)
        if (signature->outputs[i].is_ref) return true;
    return !signature;
}

bool node_has_ordered_effect(const Node *node)
{
    /* An empty stack or array cannot be observed until its handle is used. */
    bool only_creates = node_is(node, OP_Stack) || node_is(node, OP_StackV2) ||
                        node_is(node, OP_TensorArray) || node_is(node, OP_TensorArrayV2) ||
                        node_is(node, OP_TensorArrayV3);
    Effect effect = node_effect(node);
    bool reads = effect == EFFECT_READS || (node->flags & NODE_PINNED);
    return !only_creates && (effect < EFFECT_READS || (reads && node->graph->flow->has_writers));
}

/* The flags that a node has by its op, and then by the flags of one input. */
static uint32_t own_flags(const Node *node)
{
    return (node_has_ordered_effect(node) ? NODE_AFTER_EFFECT : 0) | (may_give_ref(node) ? NODE_MUTABLE : 0);
}

static uint32_t inherited_flags(const Edge *edge, const Flow *flow)
{
    uint32_t flags = edge->source->flags & NODE_AFTER_EFFECT;
    if (edge_is_control(edge) || !(edge->source->flags & NODE_MUTABLE)) return flags;
    if (!flow->has_writers) return flags | NODE_PINNED;
    return NODE_PINNED | NODE_AFTER_EFFECT | (node_has_trait(edge->user, TRAIT_COPIES) ? 0 : NODE_MUTABLE);
}

void mark_node_state(Node *node)
{
    Flow *flow = node->graph->flow;
    node->flags |= own_flags(node);
    FOR_EACH_INPUT(edge, node) node->flags |= inherited_flags(edge, flow);
    flow->has_flags |= (node->flags & STATE_FLAGS) != 0;
}

/* Marks every tensor whose buffer `writer` may be writing to. */
static void mark_written_buffers(Node *writer, Arena *arena)
{
    NodeList pending = {0};
    if (writer->data_count > 0) VEC_PUSH(arena, &pending, writer->inputs[0].source);
    while (pending.count) {
        Node *node = VEC_POP(&pending);
        if (node->flags & NODE_MUTABLE) continue;
        node->flags |= STATE_FLAGS;
        if (node_has_trait(node, TRAIT_COPIES) || node_is(node, OP_Fill)) continue;
        FOR_EACH_DATA_INPUT(edge, node) VEC_PUSH(arena, &pending, edge->source);
    }
}

static void spread(Node *from, NodeList *pending, Flow *flow)
{
    VEC_PUSH(flow->arena, pending, from);
    while (pending->count) {
        const Node *node = VEC_POP(pending);
        FOR_EACH_USE(use, node) {
            uint32_t gained = inherited_flags(use, flow) & ~use->user->flags;
            use->user->flags |= gained;
            if (gained) VEC_PUSH(flow->arena, pending, use->user);
        }
    }
}

void flow_spread_state(Node *from)
{
    NodeList pending = {0};
    if (from->flags & STATE_FLAGS) spread(from, &pending, from->graph->flow);
}

static bool may_involve_state(const Node *node)
{
    return node->op->def->effect <= EFFECT_READS || may_give_ref(node);
}

void mark_state(Graph *graph, NodeList order)
{
    Flow *flow = graph->flow;
    NodeList in_place_writers = {0};
    NodeList sources = {0};
    flow->has_writers = false;
    bool has_state = graph_has_op(graph, may_involve_state);
    if (!has_state && !flow->has_flags) return;
    flow->has_flags = has_state;
    for (size_t i = 0; i < order.count; i++) {
        Node *node = sweep_up(order, i);
        node->flags &= ~(uint32_t)STATE_FLAGS;
        if (node_effect(node) > EFFECT_READS && !may_give_ref(node)) continue;
        VEC_PUSH(flow->arena, &sources, node);
        flow->has_writers |= node_may_write(node);
        if (writes_in_place(node)) VEC_PUSH(flow->arena, &in_place_writers, node);
    }
    for (size_t i = 0; i < in_place_writers.count; i++)
        mark_written_buffers(in_place_writers.items[i], flow->arena);
    for (size_t i = 0; in_place_writers.count && i < order.count; i++)
        if (sweep_up(order, i)->flags & NODE_MUTABLE) VEC_PUSH(flow->arena, &sources, order.items[i]);

    NodeList pending = {0};
    for (size_t i = 0; i < sources.count; i++) {
        sources.items[i]->flags |= own_flags(sources.items[i]);
        spread(sources.items[i], &pending, flow);
    }
}

bool flow_has_state(const Graph *graph)
{
    return graph->flow->has_flags;
}

bool flow_has_writers(const Graph *graph)
{
    return graph->flow->has_writers;
}

bool node_has_plain_op(const Node *node)
{
    return node->op->def->effect == EFFECT_PURE && !node_is_control_flow(node) &&
           !node_is(node, OP__Retval) && !node_hides_shape(node);
}

bool node_is_computation(const Node *node)
{
    return !(node->flags & (NODE_PINNED | NODE_MUTABLE)) && node_has_plain_op(node);
}
