/* Rewrites of calls and branches. The default passes leave few of these patterns. */
#include "graph/calls/call.h"
#include "passes/grappler_guard/guard.h"

/* The tensors that an argument's value reaches. A loop variable may go on to its own next value. */
typedef struct Trail {
    struct {
        Port port;
        int32_t own_result;
    } steps[MAX_TERMS];
    size_t count;
} Trail;

static bool extend(Trail *trail, Port port, int32_t own_result)
{
    for (size_t i = 0; i < trail->count; i++)
        if (port_equal(trail->steps[i].port, port)) return true;
    if (trail->count == MAX_TERMS) return false;
    trail->steps[trail->count].port = port;
    trail->steps[trail->count++].own_result = own_result;
    return true;
}

static bool enter_call(Trail *trail, const Call *call, int32_t argument, int32_t own_result)
{
    bool is_loop = call->kind == CALL_WHILE,
         has_room = !is_loop || extend(trail, port_of(call->node, argument), own_result);
    for (size_t i = 0; i < call->callee_count && has_room; i++)
        has_room = extend(trail, port_of(call->callees[i]->args.items[argument], 0),
                          is_loop && i == WHILE_BODY ? argument : -1);
    return has_room;
}

/* False if the use needs the value for certain. */
static bool follow_use(Trail *trail, const Edge *use, int32_t own_result, Arena *arena)
{
    Node *user = use->user;
    Call call;
    if (edge_is_control(use) || (!user->uses && !node_is_named(user) && node_effect(user) == EFFECT_PURE &&
                                 !node_is(user, OP__Retval)))
        return true;
    if (node_is(user, OP__Retval)) return parameter_index(user) == own_result;
    if (call_resolve(user, arena, &call) && edge_index(use) >= call.first_argument)
        return enter_call(trail, &call, edge_index(use) - call.first_argument, own_result);
    bool has_room = node_has_plain_op(user) || node_is_control_flow(user);
    for (int32_t i = 0; i < user->output_count && has_room; i++)
        has_room = extend(trail, port_of(user, i), own_result);
    return has_room;
}

static bool is_unread(const Call *call, int32_t argument, Arena *arena)
{
    Trail trail = {0};
    if (!enter_call(&trail, call, argument, -1)) return false;
    for (size_t next = 0, searched = 0; next < trail.count; next++) {
        Port port = trail.steps[next].port;
        FOR_EACH_USE(use, port.node)
            if (++searched > (size_t)4 * MAX_TERMS ||
                (use->port == port.index && !follow_use(&trail, use, trail.steps[next].own_result, arena)))
                return false;
    }
    return true;
}

static int32_t count_veiled_controls(const Node *node)
{
    int32_t count = 0;
    FOR_EACH_CONTROL_INPUT(edge, node) count += node_hides_shape(edge->source);
    return count;
}

/* Grappler drops an argument that no callee reads, and the effects behind it. A plain control edge, which the
 * argument seems to imply, has gone by then. */
static void guard_unread_arguments(Guard *guard, Node *node)
{
    Rewriter *rw = guard->ctx->rw;
    Call call;
    if (node_call_kind(node) == CALL_WHILE || call_is_lowered(node) || !(node->flags & NODE_AFTER_EFFECT) ||
        !flow_has_writers(node->graph) || graph_duties(node->graph) ||
        !call_resolve(node, rw->scratch, &call))
        return;
    PortList unread = {0};
    for (int32_t i = 0; i < call.argument_count; i++)
        if ((call_argument(&call, i).node->flags & NODE_AFTER_EFFECT) && is_unread(&call, i, rw->scratch))
            VEC_PUSH(rw->scratch, &unread, call_argument(&call, i));
    if ((int32_t)unread.count <= count_veiled_controls(node)) return; /* an earlier run has seen to them */
    guard_begin(guard);
    for (size_t i = 0; i < unread.count; i++)
        rewrite_add_control(rw, node, veiled_control(guard, node, rewrite_pivot(rw, unread.items[i])).node);
    rewrite_commit(rw, "unread-argument", node);
}

/* A decided Case becomes a stateless call, which is inlined only after its control inputs have been thinned.
 */
static void guard_decided_case(Guard *guard, Node *node)
{
    if (node_call_kind(node) != CALL_CASE || call_is_lowered(node) || !node_may_write(node) ||
        graph_duties(node->graph))
        return;
    Port selector = node_input(node, 0);
    if (!node_hides_shape(selector.node) && may_be_folded(guard, selector.node))
        veil_edge(guard, &node->inputs[0], "decided-case");
}

/* For a control edge from an argument, which it may have added itself, Grappler passes in port 0 of the
 * argument's source. That may be dead. */
static void guard_switched_arguments(Guard *guard, Node *node)
{
    for (int32_t i = 0; i < node->data_count && node_call_kind(node) >= CALL_IF && !call_is_lowered(node);
         i++) {
        Port source = seen_input(node, i);
        if (node_is_switch(source.node) && source.index > 0)
            veil_edge(guard, &node->inputs[i], "switched-argument");
    }
}

static bool has_veiled_results(const Node *node)
{
    uint64_t veiled = 0;
    FOR_EACH_USE(use, node)
        if (node_is_barrier(use->user) || (node_hides_shape(use->user) && has_control_use(use->user)))
            veiled |= port_bit(use->port);
    return __builtin_popcountll(veiled) == node->output_count;
}

/* Grappler takes the unused results from a function, with the effects behind them. A function that has none
 * left runs the effects that it would have pruned. So who waits for the call waits for each result. */
static void guard_unused_results(Guard *guard, Node *node)
{
    Rewriter *rw = guard->ctx->rw;
    Call call;
    if (node_call_kind(node) != CALL_PARTITIONED || node->output_count < 1 ||
        node->output_count >= MAX_TERMS || graph_duties(node->graph) ||
        !call_resolve(node, rw->scratch, &call) || !call.callees[0]->has_loose_effects ||
        !has_control_use(node) || has_veiled_results(node))
        return;
    guard_begin(guard);
    Port waits[MAX_TERMS];
    for (int32_t i = 0; i < node->output_count; i++)
        waits[i] = control_of(build_veil(rw, node, "result", port_of(node, i), SHAPE_UNKNOWN).node);
    Node *done =
        build_node(rw, node, "done", (NodeSpec){OP_NoOp, {waits, (size_t)node->output_count}, NO_ATTRS});
    rewrite_redirect(rw, control_of(node), control_of(done));
    if (node_is_fed(node)) rewrite_add_control(rw, done, node);
    rewrite_commit(rw, "unused-results", node);
}

static bool is_inner_feed(Port port)
{
    for (int i = 0;
         i < MAX_STEPS && !port_is_fed(port) && node_is(port.node, OP_Identity) && port.node->data_count; i++)
        port = node_input(port.node, 0);
    return port_is_fed(port) && !node_is_placeholder(port.node);
}

/* Grappler narrows a branch to the arguments that it sees in one set of feeds, and keeps that for the next
 * set. */
static void guard_fed_arguments(Guard *guard, Node *node)
{
    for (int32_t i = 0; i < node->data_count && node_call_kind(node) >= CALL_IF && !call_is_lowered(node);
         i++) {
        if (is_inner_feed(node_input(node, i))) veil_edge(guard, &node->inputs[i], "fed-tensor");
    }
}

static bool is_call(const Node *node)
{
    return node_call_kind(node) != CALL_NONE;
}

const Hazard call_hazards[] = {
    {is_call, NULL, guard_fed_arguments},  {is_call, NULL, guard_unread_arguments},
    {is_call, NULL, guard_decided_case},   {is_call, node_is_switch, guard_switched_arguments},
    {is_call, NULL, guard_unused_results}, {0},
};
