/* Rewrites that lose an effect with the edge that led to it. */
#include "passes/grappler_guard/guard.h"

static bool may_be_idle_view(const Node *node)
{
    return node_is(node, OP_Reshape) || node_is(node, OP_BroadcastTo) || node_is(node, OP_Transpose);
}

/* One that changes nothing goes, and its second operand with it. */
static void guard_idle_view(Guard *guard, Node *view)
{
    Port operand = node_input(view, 1);
    if (!node_hides_shape(operand.node) && follows_write(guard, operand.node) &&
        rewrite_needs_dependency(view, operand, 1) && shape_same(input_shape(view, 0), output_shape(view)))
        veil_edge_and_shape(guard, &view->inputs[1], "dropped-shape");
}

static bool may_vanish(const Node *node)
{
    return undoes_itself(node) || node_is(node, OP_Transpose) || node_is(node, OP_Cast) ||
           node_is(node, OP_Bitcast);
}

static bool vanishes_beside(Node *node, const Node *inner)
{
    if (node_family(node) == FAMILY_CAST) return output_type(node) == node_input_type(node, 0);
    if (node_is(node, OP_LogicalNot) &&
        (node_family(inner) == FAMILY_ORDERING || node_family(inner) == FAMILY_EQUALITY))
        return true;
    return inner->op == node->op || (node_is(node, OP_Transpose) && node_is_view(node));
}

/* A node that is idle, or that Grappler cancels against its input, goes with its control inputs. By then it
 * has those of the identities before it. */
static void guard_vanishing(Guard *guard, Node *node)
{
    Port input = node_input(node, 0);
    const Node *inner = without_identities(input).node;
    if (node_hides_shape(input.node) || node_is_named(node) || !vanishes_beside(node, inner)) return;
    bool has_controls = node_has_controls(node) || (inner->op == node->op && node_has_controls(inner));
    for (int i = 0; i < MAX_STEPS && input.node != inner && input.node->data_count; i++) {
        has_controls |= node_has_controls(input.node);
        input = node_input(input.node, 0);
    }
    if (!has_controls || (!follows_write(guard, node) && node->scope == inner->scope)) return;
    Rewriter *rw = guard->ctx->rw;
    guard_begin(guard);
    input = node_input(node, 0);
    Port veil = build_veil(rw, node, "apart", input, port_fact(input)->shape);
    rewrite_move_use(rw, &node->inputs[0], veil);
    while (node_has_controls(node)) {
        rewrite_add_control(rw, veil.node, node->inputs[node->input_count - 1].source);
        rewrite_drop_input(rw, node, node->input_count - 1);
    }
    rewrite_commit(rw, "dropped-control", node);
}

/* Grappler cuts a dead input from a Merge of two, but leaves a Merge of three alone. */
static void guard_dead_input(Guard *guard, Node *merge)
{
    if (merge->input_count != 2 || merge->data_count != 2 || node_is_loop_merge(merge)) return;
    Port first = node_input(merge, 0), second = node_input(merge, 1);
    if (port_is_dead(first) == port_is_dead(second)) return;
    int32_t dead = port_is_dead(second);
    Port lost = node_input(merge, dead);
    if (!follows_write(guard, lost.node) || input_follows_effects_of(node_input(merge, 1 - dead), lost))
        return;
    guard_begin(guard);
    rewrite_overwrite(
        guard->ctx->rw, merge,
        (NodeSpec){OP_UNKNOWN, PORTS(first, second, lost), ATTRS(node_attr(merge, "T", ATTR_TYPE))});
    rewrite_commit(guard->ctx->rw, "effect-behind-dead-input", merge);
}

static bool is_push(const Node *node)
{
    return node_is(node, OP_StackPush) || node_is(node, OP_StackPushV2);
}

static bool seems_to_follow_stack(const Node *source)
{
    const Node *reached[MAX_TERMS] = {source};
    for (size_t next = 0, count = 1; next < count; next++) {
        const Node *node = reached[next];
        if (node_is_stack(node)) return true;
        if (!node_is_enter(node) && !node_is_switch(node) && !node_is(node, OP_Identity) &&
            !node_is(node, OP_NoOp))
            continue;
        for (int32_t i = 0; i < node->input_count && count < MAX_TERMS; i++)
            reached[count++] = node->inputs[i].source;
    }
    return false;
}

/* A push that merely waits for another stack is taken to push on it, and goes if nothing pops that one. */
static void guard_push(Guard *guard, Node *push)
{
    Rewriter *rw = guard->ctx->rw;
    if (seems_to_follow_stack(push->inputs[1].source))
        veil_from(guard, push, 1, node_input(push, 1), "other-stack");
    FOR_EACH_CONTROL_INPUT(edge, push) {
        if (!seems_to_follow_stack(edge->source) || edge->source == push->inputs[0].source) continue;
        rewrite_move_use(rw, edge, veiled_control(guard, push, edge->source));
        rewrite_commit(rw, "other-stack", push);
    }
}

const Hazard effect_hazards[] = {
    {may_be_idle_view, NULL, guard_idle_view},
    {may_vanish, NULL, guard_vanishing},
    {node_is_merge, NULL, guard_dead_input},
    {is_push, NULL, guard_push},
    {0},
};
