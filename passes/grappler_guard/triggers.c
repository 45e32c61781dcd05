/* Rewrites that take a ControlTrigger for a NoOp, and so pass on the deadness that it stops. */
#include "graph/flow/order.h"
#include "passes/grappler_guard/paths.h"

static bool is_trigger(const Node *node)
{
    return node_is(node, OP_ControlTrigger);
}

static bool is_open(const Edge *use)
{
    const Edge *next = use->user->uses;
    return !node_is(use->user, OP_Const) || !next || next->next_use || !node_is_barrier(next->user);
}

static bool may_be_dead(Guard *guard, const Node *node)
{
    (void)guard;
    return node->scope->parent;
}

/* The older folder gives a computed constant the control inputs of all the constants and triggers behind it.
 */
static bool is_folded_across(Guard *guard, const Node *trigger)
{
    const Node *reached[MAX_TERMS] = {trigger};
    for (size_t next = 0, count = 1; next < count; next++) {
        if (reached[next]->data_count) return true;
        FOR_EACH_USE(use, reached[next]) {
            if (!may_be_folded(guard, use->user)) continue;
            if (count == MAX_TERMS) return true;
            reached[count++] = use->user;
        }
    }
    return false;
}

void guard_triggers(Guard *guard)
{
    PassCtx *ctx = guard->ctx;
    if (!graph_has_op(ctx->graph, is_trigger)) return;
    NodeList triggers = graph_order_of(ctx->graph, is_trigger, ctx->scratch), open = {0};
    for (size_t i = 0; i < triggers.count; i++) {
        bool stops_deadness = false, has_open_use = false;
        FOR_EACH_INPUT(edge, triggers.items[i]) stops_deadness |= may_be_dead(guard, edge->source);
        FOR_EACH_USE(use, triggers.items[i]) has_open_use |= is_open(use);
        if (stops_deadness && has_open_use) VEC_PUSH(ctx->scratch, &open, triggers.items[i]);
    }
    bool seems_implied = control_seems_implied(guard, open, is_open, may_be_dead);
    for (size_t i = 0; i < open.count; i++)
        if (seems_implied || is_folded_across(guard, open.items[i]))
            put_barrier(guard, control_of(open.items[i]), build_token(guard, open.items[i]), "trigger-path");
}
