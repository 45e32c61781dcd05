/* Nodes that compute nothing, or nothing that is used. */
#include "graph/flow/order.h"
#include "passes/dependency/steps.h"
#include "passes/match.h"
#include "passes/outputs.h"

/* A NoOp stays if handing its inputs to its users would add more edges than this, or widen a node past that.
 */
enum { MAX_ADDED_EDGES = 16, MAX_WIDTH = 128 };

static bool become_no_op(PassCtx *ctx, Node *node)
{
    rewrite_replace(ctx->rw, node, (NodeSpec){OP_NoOp, NO_PORTS, NO_ATTRS});
    return true;
}

static bool drop_proven_assert(PassCtx *ctx, Node *node)
{
    return port_is_all(node_input(node, 0), 1) && become_no_op(ctx, node);
}

/* At run time these are Identity. Snapshot also copies, which matters only if its input can change. */
static bool drop_marker(PassCtx *ctx, Node *node)
{
    if (node_is(node, OP_Snapshot) && !node_is_computation(node)) return false;
    rewrite_forward(ctx->rw, node, node_input(node, 0));
    return true;
}

/* An IdentityN makes each output wait for every input. It is split if no input has anything to wait for. */
static bool split_identities(PassCtx *ctx, Node *node)
{
    if (node->data_count > 0 && node_uses_only_first_output(node) && !node_is_named(node))
        return drop_marker(ctx, node);
    if (node->data_count == 1) return drop_marker(ctx, node);
    if (node->flags & NODE_AFTER_EFFECT) return false;
    FOR_EACH_DATA_INPUT(edge, node)
        if (port_scope(edge_source(edge)) != port_scope(control_of(node))) return false;
    return hand_over_outputs(ctx, node, node, 0);
}

static bool has_only_control_uses(const Node *node)
{
    FOR_EACH_USE(use, node)
        if (!edge_is_control(use)) return false;
    return node->uses && !node_is_named(node);
}

/* A control edge cannot start at a port, so an Identity stands for one of a Switch, or for a feed. */
static bool is_pivot(const Node *node)
{
    return (node_is(node, OP_Identity) || node_is(node, OP_RefIdentity)) &&
           port_needs_pivot(node_input(node, 0));
}

/* The guard against Grappler makes these. */
static bool veils_control_edge(const Node *node)
{
    Port input = node_input(node, 0);
    return node_hides_shape(node) && (port_is_fed(input) || node_call_kind(input.node) == CALL_PARTITIONED ||
                                      (node_is(input.node, OP_Const) && node_has_controls(input.node)));
}

static bool has_unused_result(Node *node)
{
    if (node->data_count == 0 || !has_only_control_uses(node) || is_pivot(node)) return false;
    if (veils_control_edge(node) || call_may_run_in_part(node)) return false;
    bool is_removable = node_effect(node) >= EFFECT_READS || node_is(node, OP_TensorArraySizeV3);
    return is_removable && (!node_is_control_flow(node) || node_is(node, OP_Switch)) &&
           node_is_well_typed(node);
}

static bool can_dissolve(const Node *node)
{
    int64_t inputs = node->input_count, uses = node->use_count;
    if (inputs * uses > inputs + uses + MAX_ADDED_EDGES || inputs > MAX_WIDTH) return false;
    FOR_EACH_INPUT(edge, node)
        if (node_is_next_iteration(edge->source)) return false;
    FOR_EACH_USE(use, node)
        if (!edge_is_control(use) || (inputs > 1 && use->user->input_count > MAX_WIDTH)) return false;
    return uses > 0 && !node_is_named(node);
}

/* A node that only has control inputs is dead if one of them is, and done when all are. */
static bool dissolve(PassCtx *ctx, Node *node)
{
    if (!can_dissolve(node)) return false;
    while (node->uses) {
        Edge *use = node->uses;
        Node *user = use->user;
        if (node->input_count == 0)
            rewrite_drop_input(ctx->rw, user, edge_index(use));
        else
            rewrite_move_use(ctx->rw, use, node_input(node, 0));
        for (int32_t i = 1; i < node->input_count; i++)
            rewrite_add_control(ctx->rw, user, node->inputs[i].source);
    }
    return true;
}

/* Where no input can be dead, there is no deadness to stop. */
static bool relax_trigger(PassCtx *ctx, Node *trigger)
{
    FOR_EACH_INPUT(edge, trigger) {
        const Scope *scope = port_scope(edge_source(edge));
        if (scope->parent || scope->erratic || edge->source->frame->parent) return false;
    }
    rewrite_overwrite(ctx->rw, trigger, (NodeSpec){OP_NoOp, NO_PORTS, NO_ATTRS});
    return true;
}

/* A Merge of both ports of one Switch gives the Switch's input, once the predicate is there. */
static bool drop_empty_branches(PassCtx *ctx, Node *merge)
{
    if (merge->data_count != 2 || node_has_controls(merge) || !node_uses_only_first_output(merge))
        return false;
    Node *choice = merge->inputs[0].source;
    if (!node_is(choice, OP_Switch) || merge->inputs[1].source != choice || node_is_fed(choice)) return false;
    if (merge->inputs[0].port == merge->inputs[1].port || choice->data_count != 2) return false;
    if (dtype_is_ref(port_type(node_input(choice, 0)))) return false;
    rewrite_overwrite(ctx->rw, merge, (NodeSpec){OP_Identity, PORTS(node_input(choice, 0)), NO_ATTRS});
    FOR_EDGES(edge, choice, 1, choice->input_count) rewrite_depend(ctx->rw, merge, edge_source(edge));
    rewrite_bypass(ctx->rw, merge);
    return true;
}

static const Rule rules[] = {
    {OP_Assert, "proven-assert", drop_proven_assert},
    {OP_PreventGradient, "gradient-marker", drop_marker},
    {OP_StopGradient, "gradient-marker", drop_marker},
    {OP_Snapshot, "needless-copy", drop_marker},
    {OP_IdentityN, "identity-n", split_identities},
    {OP_NoOp, "no-op", dissolve},
    {OP_Const, "no-op", dissolve},
    {OP_ControlTrigger, "idle-trigger", relax_trigger},
    {OP_Merge, "empty-branches", drop_empty_branches},
};

static bool has_sound_frame(const Node *node)
{
    return !node->frame->is_faulty;
}

static bool any_result_is_unused(PassCtx *ctx)
{
    NodeList gated = graph_order_with_controls(ctx->graph, ctx->scratch);
    for (size_t i = 0; i < gated.count; i++) {
        const Node *node = sweep_up(gated, i);
        FOR_EACH_CONTROL_INPUT(edge, node)
            if (edge == edge->source->uses && has_unused_result(edge->source)) return true;
    }
    return false;
}

/* Users first, so that a whole chain of unused results goes in one sweep. */
static void drop_unused_results(PassCtx *ctx)
{
    NodeList order = graph_order(ctx->graph);
    for (size_t i = order.count; i-- > 0 && rewrite_allowed(ctx->rw);) {
        Node *node = sweep_down(order, i);
        if (node_is_removed(node) || !has_unused_result(node) || !has_sound_frame(node)) continue;
        become_no_op(ctx, node);
        rewrite_commit(ctx->rw, "unused-result", node);
    }
}

Status remove_idle_nodes(PassCtx *ctx)
{
    if (any_result_is_unused(ctx)) drop_unused_results(ctx);
    return apply_rules_where(ctx, rules, COUNT(rules), has_sound_frame);
}
