#include "passes/loop_invariant/guard.h"

#include "eval/trips.h"
#include "graph/edit/loop.h"

enum { MAX_TEST_NODES = 32 };

Guard guard_new(PassCtx *ctx, Frame *frame)
{
    Guard guard = {.ctx = ctx, .frame = frame, .passed = frame->guard};
    if (!frame->is_regular || !frame->counter) return guard;
    /* Whatever leaves the loop already needs the counter, so depending on its start needs nothing new. */
    const Node *enter = loop_variable(frame->counter).enter;
    FOR_EACH_INPUT(edge, enter)
        if (port_scope(edge_source(edge)) == frame->entry) guard.entry = edge_source(edge);
    return guard;
}

static bool is_copyable(const Frame *frame)
{
    Port pending[MAX_TEST_NODES] = {node_input(frame->loop_cond, 0)};
    for (size_t next = 0, count = 1; next < count; next++) {
        Node *node = pending[next].node;
        if ((node->flags & (NODE_PINNED | NODE_MUTABLE)) || !node_is_well_typed(node)) return false;
        if (node_is_constant_enter(node) || (node_is_loop_merge(node) && pending[next].index == 0)) continue;
        if (!node_is_computation(node) || count + (size_t)node->data_count > COUNT(pending)) return false;
        FOR_EACH_DATA_INPUT(edge, node) pending[count++] = edge_source(edge);
    }
    return true;
}

FirstTest guard_first_test(Guard *guard)
{
    if (guard->first_test != FIRST_TEST_UNSEEN) return guard->first_test;
    if (count_trips(guard->frame, 0).at_least > 0) return guard->first_test = FIRST_TEST_TRUE;
    bool copyable = node_is_well_typed(guard->frame->loop_cond) && is_copyable(guard->frame);
    return guard->first_test = copyable ? FIRST_TEST_COPYABLE : FIRST_TEST_OPAQUE;
}

static bool is_always_live(const Guard *guard)
{
    return !guard->frame->entry->parent && !guard->frame->parent->parent;
}

void guard_by_entry(Guard *guard, Node *copy)
{
    if (!scope_implies(guard->frame->parent, copy->scope, guard->frame->entry))
        rewrite_depend(guard->ctx->rw, copy, guard->entry);
}

/* Every leaf of the copied test is dead when the loop is, so that no part of it can fail then. */
static bool start_value(Copier *copier, Port original, Port *stand_in)
{
    Guard *guard = copier->context;
    if (original.index == CONTROL_PORT) {
        *stand_in = (Port){0};
        return true;
    }
    Node *enter = node_is_loop_merge(original.node) ? loop_variable(original.node).enter : original.node;
    if (!node_is_enter(enter)) return false;
    *stand_in = node_input(enter, 0);
    if (scope_implies(guard->frame->parent, port_scope(*stand_in), guard->frame->entry)) return true;
    Node *gated = build_node(copier->rw, enter, "start", (NodeSpec){OP_Identity, PORTS(*stand_in), NO_ATTRS});
    guard_by_entry(guard, gated);
    *stand_in = port_of(gated, 0);
    return true;
}

static Port copy_first_test(Guard *guard)
{
    Rewriter *rw = guard->ctx->rw;
    Copier copier = {.rw = rw, .prefix = STR("first_test/"), .leaf = start_value, .context = guard};
    if (!is_always_live(guard)) copier.anchor = rewrite_pivot(rw, guard->entry);
    return copy_subgraph(&copier, node_input(guard->frame->loop_cond, 0));
}

void guard_by_first_test(Guard *guard, Node *original, Port *operands, int32_t count)
{
    int32_t chosen = 0;
    for (int32_t i = 0; i < count; i++) {
        if (guard->passed && scope_implies(guard->frame->parent, port_scope(operands[i]), guard->passed))
            return;
        /* A Switch on a shared input can serve several loops, and constants stay plain for other tools. */
        if (port_fact(operands[chosen])->value) chosen = i;
    }
    if (!guard->test.node) guard->test = copy_first_test(guard);
    NodeSpec spec = {OP_Switch, PORTS(operands[chosen], guard->test), NO_ATTRS};
    operands[chosen] = port_of(build_node(guard->ctx->rw, original, "guard", spec), 1);
    guard->passed = port_scope(operands[chosen]);
}
