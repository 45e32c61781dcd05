/* Control edges that carry no effect, and whose deadness arrives by another way. */
#include "graph/order.h"
#include "passes/dependency/steps.h"

/* How many inputs of a constant's user are searched for one that gates it. */
enum { MAX_GATES_SEARCHED = 8 };

static bool ignores_deadness(const Node *node)
{
    return node_is_merge(node) || node_is(node, OP_ControlTrigger);
}

static bool is_idle(const Edge *control)
{
    const Node *node = control->user;
    const Node *source = control->source;
    if (!ignores_deadness(node))
        return !rewrite_needs_dependency(node, edge_source(control), edge_index(control));
    bool keeps_frame = node->input_count > 1 || !source->frame->parent;
    return keeps_frame && !(source->flags & NODE_AFTER_EFFECT) && !port_scope(edge_source(control))->erratic;
}

void drop_idle_controls(PassCtx *ctx)
{
    uint32_t *last_user = NULL; /* by id, to spot repeated edges */
    NodeList order = graph_order(ctx->graph);
    for (size_t at = 0; at < order.count && rewrite_allowed(ctx->rw); at++) {
        Node *node = order.items[at];
        if (node_is_removed(node) || !node_has_controls(node) || node_input_frame(node)->is_faulty) continue;
        if (!last_user) last_user = NEW_ARRAY(ctx->scratch, uint32_t, ctx->graph->id_limit);
        int32_t before = node->input_count;
        for (int32_t i = before; i-- > node->data_count;) {
            uint32_t *seen = &last_user[node->inputs[i].source->id];
            if (*seen == node->id + 1 || is_idle(&node->inputs[i]))
                rewrite_drop_input(ctx->rw, node, i);
            else
                *seen = node->id + 1;
        }
        if (node->input_count < before) rewrite_commit(ctx->rw, "idle-control", node);
    }
}

static bool is_gated_otherwise(const Edge *use)
{
    const Node *user = use->user;
    for (int32_t i = 0; !ignores_deadness(user) && i < user->input_count && i < MAX_GATES_SEARCHED; i++) {
        Port other = node_input(user, i);
        if (other.node != use->source &&
            scope_implies(use->source->frame, port_scope(other), use->source->scope))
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

/* Whether every user comes after the effects behind a predicate without the constant's help. */
static bool users_follow(const Node *constant, Port predicate)
{
    if (!(predicate.node->flags & NODE_AFTER_EFFECT) || predicate.node == constant->frame->loop_cond)
        return true;
    FOR_EACH_USE(use, constant)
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

static bool can_release(const Node *constant)
{
    Frame *frame = constant->frame;
    if (!constant->scope->parent || constant->scope->erratic || node_is_named(constant)) return false;
    if (frame->is_faulty || !constant->uses) return false;
    if (frame->parent) {
        bool has_counter = frame->is_regular && frame->counter && node_is_loop_merge(frame->counter);
        if (!has_counter || !scope_implies(frame, constant->scope, frame->body)) return false;
    }
    FOR_EACH_USE(use, constant)
        if (!is_gated_otherwise(use)) return false;
    return true;
}

/* In a loop a constant needs some edge to be in the frame at all. The loop's test already waits for the
 * counter's Merge, so an edge from there delays nothing, and the pivot can go. */
void release_constants(PassCtx *ctx)
{
    FOR_EACH_NODE(node, ctx->graph) {
        Node *needed = NULL;
        if (!node_is(node, OP_Const) || node->input_count == 0 || !rewrite_allowed(ctx->rw)) continue;
        if (!can_release(node) || !find_needed_order(node, &needed)) continue;
        Node *anchor = needed || !node->frame->parent ? needed : node->frame->counter;
        int32_t old_count = node->input_count;
        if (anchor) rewrite_move_use(ctx->rw, &node->inputs[0], control_of(anchor));
        for (int32_t i = old_count; i-- > (anchor != NULL);) rewrite_drop_input(ctx->rw, node, i);
        flow_annotate(node);
        rewrite_commit(ctx->rw, "ungated-constant", node);
    }
}
