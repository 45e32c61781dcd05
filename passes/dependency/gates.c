/* One dead input is enough to keep a node in its branch. A constant's pivot, or the Switch on another
 * operand, can go if every user has a second input that is dead at least as often. */
#include "graph/flow/order.h"
#include "passes/dependency/steps.h"

/* How many inputs of a user are searched for one that gates it. */
enum { MAX_GATES_SEARCHED = 8 };

static bool is_gated_otherwise(const Edge *use)
{
    const Node *user = use->user;
    int32_t first = node_may_skip_inputs(user) ? user->data_count : 0;
    for (int32_t i = first;
         !node_ignores_deadness(user) && i < user->input_count && i < first + MAX_GATES_SEARCHED; i++) {
        Port other = node_input(user, i);
        if (other.node != use->source &&
            scope_implies(use->source->frame, port_scope(other), port_scope(edge_source(use))))
            return true;
    }
    return false;
}

/* The Switch of a plain pivot, or NULL. */
static const Node *switch_behind(const Node *pivot)
{
    if (!node_is(pivot, OP_Identity) || pivot->input_count != 1 || node_is_fed(pivot)) return NULL;
    const Node *choice = pivot->inputs[0].source;
    bool is_plain = node_is(choice, OP_Switch) && choice->input_count == 2 && choice->data_count == 2;
    return is_plain && !node_is_fed(choice) ? choice : NULL;
}

/* Whether every user comes after the effects behind a predicate without the node's help. */
static bool users_follow(const Node *node, Port predicate)
{
    if (!(predicate.node->flags & NODE_AFTER_EFFECT) || predicate.node == node->frame->loop_cond) return true;
    FOR_EACH_USE(use, node)
        if (rewrite_needs_dependency(use->user, predicate, edge_index(use))) return false;
    return true;
}

/* Finds the node, if any, that the constant must still wait for, for the sake of effects. */
static bool find_needed_order(const Node *constant, Node **needed)
{
    *needed = NULL;
    if (!(constant->flags & NODE_AFTER_EFFECT)) return true;
    const Node *choice = constant->input_count == 1 ? switch_behind(constant->inputs[0].source) : NULL;
    if (!choice || !users_follow(constant, node_input(choice, 1))) return false;
    Port data = node_input(choice, 0);
    if (port_equal(data, node_input(choice, 1)) || !(data.node->flags & NODE_AFTER_EFFECT)) return true;
    *needed = data.node;
    return !port_is_fed(data);
}

static bool hangs_from_counter(const Node *constant)
{
    const Node *choice = constant->input_count == 1 ? switch_behind(constant->inputs[0].source) : NULL;
    return choice && choice->inputs[0].source == constant->frame->counter &&
           choice->inputs[1].source == constant->frame->loop_cond;
}

static bool can_release(const Node *constant)
{
    Frame *frame = constant->frame;
    if (!constant->scope->parent || constant->scope->erratic || node_is_named(constant)) return false;
    if (frame->is_faulty || !constant->uses) return false;
    if (frame->parent) {
        bool has_counter = frame->is_regular && frame->counter && node_is_loop_merge(frame->counter);
        if (has_counter && hangs_from_counter(constant) && !loop_bound(frame)) return false;
        if (!has_counter || !scope_implies(frame, constant->scope, frame->body)) return false;
    }
    FOR_EACH_USE(use, constant)
        if (!is_gated_otherwise(use)) return false;
    return true;
}

/* In a loop a constant needs some edge to be in the frame at all. All can share the loop's bound, or the
 * counter's pivot. */
void release_constants(PassCtx *ctx)
{
    NodeList gated = graph_order_with_controls(ctx->graph, ctx->scratch);
    for (size_t at = 0; at < gated.count && rewrite_allowed(ctx->rw); at++) {
        Node *node = sweep_up(gated, at);
        Node *needed = NULL;
        if (!node_is(node, OP_Const) || node->input_count == 0) continue;
        if (!can_release(node) || !find_needed_order(node, &needed)) continue;
        Node *anchor = needed || !node->frame->parent ? needed : frame_anchor(ctx->rw, node);
        int32_t old_count = node->input_count;
        if (anchor) rewrite_move_use(ctx->rw, &node->inputs[0], control_of(anchor));
        for (int32_t i = old_count; i-- > (anchor != NULL);) rewrite_drop_input(ctx->rw, node, i);
        rewrite_refresh(node);
        rewrite_commit(ctx->rw, "ungated-constant", node);
    }
}

/* A loop keeps its Switches, which other tools look for. */
static bool is_needless_switch(Node *node)
{
    if (node->input_count != 2 || node_is_named(node) || !node->uses || !node_is_well_typed(node))
        return false;
    Port data = node_input(node, 0), predicate = node_input(node, 1);
    if (node->frame->is_faulty || node->scope->erratic || dtype_is_ref(port_type(data))) return false;
    if (node_is(predicate.node, OP_LoopCond) || node_is_loop_merge(data.node)) return false;
    FOR_EACH_USE(use, node)
        if (edge_is_control(use) || !is_gated_otherwise(use)) return false;
    return users_follow(node, predicate);
}

/* Whether it left a needless Switch for not being one on a constant. */
static bool release_switched(PassCtx *ctx, NodeList switches, bool only_constants)
{
    bool left_some = false;
    for (size_t i = switches.count; i-- > 0 && rewrite_allowed(ctx->rw);) {
        Node *node = sweep_down(switches, i);
        if (!node_is(node, OP_Switch) || node_is_removed(node) || !is_needless_switch(node)) continue;
        if (only_constants && !node_is(port_origin(node_input(node, 0)).node, OP_Const)) {
            left_some = true;
            continue;
        }
        while (node->uses) rewrite_move_use(ctx->rw, node->uses, node_input(node, 0));
        rewrite_commit(ctx->rw, "ungated-operand", node);
    }
    return left_some;
}

/* Constants go first, so that the Switch that stays is the one on the data. */
void release_operands(PassCtx *ctx)
{
    NodeList switches = graph_order_of(ctx->graph, node_is_switch, ctx->scratch);
    if (release_switched(ctx, switches, true)) release_switched(ctx, switches, false);
}
