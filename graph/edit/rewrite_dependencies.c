/* The edits that drop edges. An edge carries a value, but also liveness, a frame, and the order and
 * reachability of effects; whatever of these the remaining edges do not imply is kept by a control edge. */
#include "base/checked.h"
#include "graph/calls/call.h"
#include "graph/edit/builder.h"
#include "graph/edit/rewriter_internal.h"

/* Searches stop here and keep an edge that may be redundant, so that each edit takes constant time. */
enum {
    MAX_INPUTS_SEARCHED = 12,
    MAX_ANCESTORS_SEARCHED = 32,
    MAX_PASSED_ON = 3,
    MAX_USES_SEARCHED = 32,
    MAX_SEEN_THROUGH = 64,
    MAX_MOVED_CONTROLS = 64,
};

bool port_needs_pivot(Port port)
{
    if (port.index == CONTROL_PORT) return false;
    bool is_plain_feed = node_is(port.node, OP_Placeholder) || node_is(port.node, OP_PlaceholderV2);
    return node_is_switch(port.node) || call_splits_effects(port.node) ||
           (port_is_fed(port) && !is_plain_feed);
}

/* Whether `source` is sure to have run once `input` has arrived. */
static bool follows(Port input, Port source)
{
    Port pending[MAX_ANCESTORS_SEARCHED] = {input};
    for (size_t next = 0, count = 1; next < count; next++) {
        const Node *node = pending[next].node;
        if (port_equal(pending[next], source)) return true;
        if (port_is_fed(pending[next]) || !(node->flags & NODE_AFTER_EFFECT)) continue;
        if (node == source.node && !call_is_lowered(node)) return true;
        if (node_is_merge(node) || node_is_exit(node) || node_is_next_iteration(node)) continue;
        for (int32_t i = node_may_skip_inputs(node) ? node->data_count : 0;
             i < node->input_count && count < COUNT(pending); i++)
            if (node->inputs[i].source->flags & NODE_AFTER_EFFECT) pending[count++] = node_input(node, i);
    }
    return false;
}

/* The same, for the effects behind `source`. A pivot or a constant has none of its own. */
static bool follows_effects_of(Port input, Port source, int depth)
{
    const Node *node = source.node;
    if (!(node->flags & NODE_AFTER_EFFECT) || follows(input, source)) return true;
    bool only_passes_on = node_is(node, OP_Identity) || node_is(node, OP_Const) || node_is(node, OP_Switch);
    if (!only_passes_on || depth == MAX_PASSED_ON || node->input_count > 2) return false;
    if (node_is_fed(node) || (node->flags & (NODE_PINNED | NODE_MUTABLE))) return false;
    FOR_EACH_INPUT(edge, node)
        if (!follows_effects_of(input, edge_source(edge), depth + 1)) return false;
    return true;
}

bool input_follows_effects_of(Port input, Port source)
{
    return follows_effects_of(input, source, 0);
}

/* What an edge from `source` would add to the edges seen so far. */
typedef struct Need {
    Port source;
    bool liveness, order;
} Need;

static Need need_of(Port source)
{
    bool always_there = !port_scope(source)->parent && source.node->frame && !source.node->frame->parent;
    return (Need){source, !always_there, source.node->flags & NODE_AFTER_EFFECT};
}

static bool is_met(Need need)
{
    return !need.liveness && !need.order;
}

static void meet_by(Need *need, Port input)
{
    if (need->liveness)
        need->liveness = !scope_implies(input.node->frame, port_scope(input), port_scope(need->source));
    if (need->order) need->order = !follows_effects_of(input, need->source, 0);
}

static void meet_by_inputs(Need *need, const Node *node, int32_t ignored)
{
    /* Of a wide node, the first inputs and the newest. */
    int32_t first = node_may_skip_inputs(node) ? node->data_count : 0;
    for (int32_t i = first; i < node->input_count && !is_met(*need); i++) {
        if (i == first + MAX_INPUTS_SEARCHED / 2)
            i = (int32_t)max_i64(i, node->input_count - MAX_INPUTS_SEARCHED / 2);
        if (i != ignored) meet_by(need, node_input(node, i));
    }
}

bool rewrite_needs_dependency(const Node *node, Port source, int32_t ignored)
{
    Need need = need_of(source);
    meet_by_inputs(&need, node, ignored);
    return !is_met(need);
}

Node *rewrite_pivot(Rewriter *rw, Port port)
{
    DType type = port_type(port);
    if (!port_needs_pivot(port) || type == DT_INVALID) return port.node;
    OpCode op = dtype_is_ref(type) ? OP_RefIdentity : OP_Identity;
    int searched = 0;
    FOR_EACH_USE(use, port.node) {
        bool is_plain = node_is(use->user, op) && use->user->input_count == 1 && !node_is_sink(use->user);
        if (use->port == port.index && is_plain) return use->user;
        if (++searched == MAX_USES_SEARCHED) break;
    }
    return build_node(rw, port.node, "pivot", (NodeSpec){op, PORTS(port), NO_ATTRS});
}

/* A computation means nothing to a control edge but what its own inputs do. Depending on those instead lets
 * it go, if it has no more than `doomed_uses`. */
static bool can_see_through(Port port, int32_t doomed_uses)
{
    const Node *node = port.node;
    if (port_is_fed(port) || !node_is_computation(node) || node->input_count > MAX_INPUTS_SEARCHED)
        return false;
    return node_is(node, OP_Const) || (node->use_count <= doomed_uses && !node_is_named(node));
}

void rewrite_depend(Rewriter *rw, Node *node, Port source)
{
    Port pending[MAX_SEEN_THROUGH] = {source};
    int32_t old_count = node->input_count;
    for (size_t next = 0, count = 1; next < count; next++) {
        Port port = pending[next];
        if (!rewrite_needs_dependency(node, port, -1)) continue;
        if (!can_see_through(port, next > 0) || count + (size_t)port.node->input_count > COUNT(pending)) {
            link_control(rw, node, rewrite_pivot(rw, port));
            continue;
        }
        FOR_EACH_INPUT(edge, port.node) pending[count++] = edge_source(edge);
    }
    /* A node that was built or overwritten for this rewrite has only now got its frame and scope. */
    if (node_is_control_flow(node) || (node->input_count == old_count && node->use_count > 0)) return;
    if (node->input_count <= MAX_INPUTS_SEARCHED)
        flow_annotate(node);
    else if (node->scope)
        node->scope = scope_of_both(node->graph, node->frame, node->scope, port_scope(source));
}

void rewrite_wait_for(Rewriter *rw, Node *node, Ports sources)
{
    Port input = node_input(node, 0);
    PortList may_be_dead = {0};
    for (size_t i = 0; i < sources.count; i++) {
        Port source = sources.items[i];
        if (scope_implies(input.node->frame, port_scope(input), port_scope(source)))
            rewrite_depend(rw, node, source);
        else if (port_scope(source)->erratic || (source.node->flags & NODE_AFTER_EFFECT))
            VEC_PUSH(rw->scratch, &may_be_dead, control_of(rewrite_pivot(rw, source)));
    }
    if (may_be_dead.count == 0) return;
    NodeSpec trigger = {OP_ControlTrigger, {may_be_dead.items, may_be_dead.count}, NO_ATTRS};
    rewrite_add_control(rw, node, build_node(rw, node, "trigger", trigger));
}

void rewrite_replace(Rewriter *rw, Node *node, NodeSpec spec)
{
    Port few[MAX_INPUTS_SEARCHED];
    int32_t count = node->data_count;
    Port *old_inputs = count <= MAX_INPUTS_SEARCHED ? few : NEW_ARRAY(rw->scratch, Port, count);
    for (int32_t i = 0; i < count; i++) old_inputs[i] = node_input(node, i);
    bool was_control_flow = node_is_control_flow(node);

    set_operation(rw, node, spec);
    for (int32_t i = 0; i < count; i++) {
        /* Another port of the same node does as well, unless the caller may feed that one. */
        Port old = old_inputs[i];
        bool is_kept =
            !port_needs_pivot(old) && !node_is_fed(old.node) && node_has_input_from(node, old.node, false);
        if (!is_kept) rewrite_depend(rw, node, old);
    }
    if (was_control_flow || node_is_control_flow(node)) flow_annotate(node);
    infer_node_facts(node);
}

void rewrite_set_input(Rewriter *rw, Node *node, int32_t index, Port source)
{
    Port old = node_input(node, index);
    if (port_equal(old, source)) return;
    rewrite_move_use(rw, &node->inputs[index], source);
    rewrite_depend(rw, node, old);
    if (node->input_count <= MAX_INPUTS_SEARCHED) infer_node_facts(node);
}

void rewrite_to_const(Rewriter *rw, Node *node, const Tensor *value)
{
    Arena *arena = rw->graph->arena;
    const Attr *type = model_dtype_attr(rw->graph->model, value->dtype);
    rewrite_replace(rw, node,
                    (NodeSpec){OP_Const, NO_PORTS, ATTRS(type, attr_of_tensor(arena, "value", value))});
}

void rewrite_forward(Rewriter *rw, Node *node, Port source)
{
    AttrList type = ATTRS(attr_of_type(rw->graph->arena, "T", dtype_base(node_output_type(node, 0))));
    rewrite_replace(rw, node, (NodeSpec){OP_Identity, PORTS(source), type});
    rewrite_bypass(rw, node);
}

typedef enum Move { MOVE_REFUSED, MOVE_FREE, MOVE_WITH_CONTROLS } Move;

static Move how_to_move(const Edge *use, Port source)
{
    const Node *identity = use->source;
    const Node *user = use->user;
    if (edge_is_control(use)) {
        if (node_ignores_deadness(user)) return port_is_fed(source) ? MOVE_REFUSED : MOVE_WITH_CONTROLS;
        if (port_needs_pivot(source) && rewrite_needs_dependency(user, source, edge_index(use)))
            return MOVE_REFUSED;
        return node_has_controls(identity) ? MOVE_WITH_CONTROLS : MOVE_FREE;
    }
    if (node_is_merge(user) && node_is_enter(source.node))
        return MOVE_REFUSED; /* a dead Enter would kill it */
    bool takes_controls = !node_is_merge(user) && !node_is(user, OP__Retval) && !node_hides_shape(user);
    FOR_EACH_CONTROL_INPUT(control, identity) {
        Need need = need_of(edge_source(control));
        meet_by(&need, source);
        if (takes_controls) meet_by_inputs(&need, user, edge_index(use));
        if (!is_met(need)) return takes_controls ? MOVE_WITH_CONTROLS : MOVE_REFUSED;
    }
    return MOVE_FREE;
}

static void move_past(Rewriter *rw, Edge *use, Port source, Move move)
{
    const Node *identity = use->source;
    Node *user = use->user;
    if (edge_is_control(use)) {
        unlink_input(rw, user, edge_index(use));
        if (node_ignores_deadness(user))
            link_control(rw, user, source.node);
        else if (rewrite_needs_dependency(user, source, -1))
            link_control(rw, user, rewrite_pivot(rw, source));
    } else {
        rewrite_move_use(rw, use, source);
    }
    if (move == MOVE_FREE) return;
    FOR_EACH_CONTROL_INPUT(control, identity)
        if (node_ignores_deadness(user) || rewrite_needs_dependency(user, edge_source(control), -1))
            link_control(rw, user, control->source);
}

/* Control edges are copied to the users only if that gets rid of the Identity, and does not multiply them. */
static bool may_spread_controls(const Node *identity, Port source)
{
    int64_t controls = identity->input_count - 1;
    int64_t takers = 0;
    FOR_EACH_USE(use, identity) {
        Move move = how_to_move(use, source);
        if (move == MOVE_REFUSED) return false;
        takers += move == MOVE_WITH_CONTROLS;
    }
    return !node_is_named(identity) && controls * takers <= 2 * (controls + takers);
}

bool rewrite_bypass(Rewriter *rw, Node *identity)
{
    if (identity->data_count != 1 || node_is_fed(identity) || identity->input_count > MAX_MOVED_CONTROLS)
        return false;
    Port source = node_input(identity, 0);
    DType type = port_type(source);
    bool reads_ref = dtype_is_ref(type) && !node_is(identity, OP_RefIdentity);
    if (type == DT_INVALID || reads_ref || node_is_next_iteration(source.node)) return false;

    bool spreads = may_spread_controls(identity, source);
    bool moved = false;
    /* Moving one use can relocate a user's other edges, so a use that stays marks the place in the list. */
    for (Edge *kept = NULL, *use = identity->uses; use; use = kept ? kept->next_use : identity->uses) {
        Move move = how_to_move(use, source);
        if (move == MOVE_REFUSED || (move == MOVE_WITH_CONTROLS && !spreads)) {
            kept = use;
            continue;
        }
        if (kept && kept->user == use->user) kept = NULL;
        move_past(rw, use, source, move);
        moved = true;
    }
    return moved;
}
