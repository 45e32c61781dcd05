/* Dissolves a loop whose NextIterations are all dead. Only iteration 0 exists, so its nodes can run in the
 * parent frame: the header once, and the body, which is dead, not at all. */
#include "graph/edit/loop.h"
#include "passes/dead_branch/dead_branch.h"

static bool has_no_trips(const Frame *frame)
{
    for (size_t i = 0; i < frame->next_iterations.count; i++)
        if (!(frame->next_iterations.items[i]->flags & NODE_DEAD)) return false;
    for (size_t i = 0; i < frame->enters.count; i++)
        if (!(frame->enters.items[i]->flags & NODE_DEAD)) return true;
    return false; /* it is dead as a whole, and goes with its branch */
}

static int32_t count_forward_data_inputs(const Node *merge)
{
    int32_t count = 0;
    FOR_EACH_DATA_INPUT(edge, merge) count += !edge_is_back_edge(edge);
    return count;
}

static bool all_usable(NodeList nodes)
{
    for (size_t i = 0; i < nodes.count; i++)
        if (node_is_removed(nodes.items[i]) || !node_is_well_typed(nodes.items[i])) return false;
    return true;
}

/* A dead Enter kills a Merge, which the Identity in its place would not; and value_index must not change. */
static bool merge_survives(Node *merge)
{
    bool keeps_position = !edge_is_back_edge(&merge->inputs[0]) || !port_is_named(port_of(merge, 1));
    return count_forward_data_inputs(merge) == 1 && keeps_position;
}

static bool can_dissolve(const Frame *frame)
{
    if (frame->is_faulty || !all_usable(frame->enters) || !all_usable(frame->exits) ||
        !all_usable(frame->merges))
        return false;
    for (size_t i = 0; i < frame->next_iterations.count; i++) {
        const Node *next = frame->next_iterations.items[i];
        if (node_is_named(next)) return false;
        FOR_EACH_USE(use, next)
            if (!node_is_merge(use->user) || edge_is_control(use)) return false;
    }
    for (size_t i = 0; i < frame->enters.count; i++)
        FOR_EACH_USE(use, frame->enters.items[i])
            if (node_is_merge(use->user) && !edge_is_control(use) && !merge_survives(use->user)) return false;
    for (size_t i = 0; i < frame->merges.count; i++)
        if (!merge_survives(frame->merges.items[i])) return false;
    return true;
}

static void drop_back_edges(PassCtx *ctx, Node *merge)
{
    int32_t start = 0;
    while (edge_is_back_edge(&merge->inputs[start])) start++;
    if (start > 0) fix_value_index(ctx, merge, start);
    AttrList type = ATTRS(node_attr(merge, "T", ATTR_TYPE));
    rewrite_overwrite(ctx->rw, merge, (NodeSpec){OP_UNKNOWN, PORTS(node_input(merge, start)), type});
}

static void make_identities(Rewriter *rw, Node *const *nodes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        rewrite_overwrite(rw, nodes[i], identity_in_place_of(rw, nodes[i], node_input(nodes[i], 0)));
}

/* Edits that leave the loop valid come first, while the frame's annotations still hold. */
static bool keep_header_effects(EffectSearch *search, const Frame *frame)
{
    PassCtx *ctx = search->ctx;
    PortList *effects = NEW_ARRAY(ctx->scratch, PortList, frame->exits.count);
    for (size_t i = 0; i < frame->exits.count; i++) {
        Node *exit = frame->exits.items[i];
        PortList inputs = {0};
        FOR_EACH_INPUT(edge, exit) VEC_PUSH(ctx->scratch, &inputs, edge_source(edge));
        if (!find_effects_behind(search, (Ports){inputs.items, inputs.count}, frame, true, &effects[i]))
            return false;
    }
    for (size_t i = 0; i < frame->exits.count; i++)
        rewrite_wait_for(ctx->rw, frame->exits.items[i], (Ports){effects[i].items, effects[i].count});
    return true;
}

static void dissolve(PassCtx *ctx, const Frame *frame)
{
    Rewriter *rw = ctx->rw;
    for (size_t i = 0; i < frame->merges.count; i++) drop_back_edges(ctx, frame->merges.items[i]);
    for (size_t i = 0; i < frame->next_iterations.count; i++)
        rewrite_remove(rw, frame->next_iterations.items[i]);
    make_identities(rw, frame->enters.items, frame->enters.count);
    make_identities(rw, frame->exits.items, frame->exits.count);
    Node *cond = frame->loop_cond;
    if (cond && !node_is_removed(cond) && node_is_well_typed(cond)) make_identities(rw, &cond, 1);
}

static void drop_removed(NodeList *nodes)
{
    size_t kept = 0;
    for (size_t i = 0; i < nodes->count; i++)
        if (!node_is_removed(nodes->items[i])) nodes->items[kept++] = nodes->items[i];
    nodes->count = kept;
}

/* Inner loops first, so that the annotations of a frame hold until its own turn. */
void dissolve_zero_trip_loops(EffectSearch *search)
{
    PassCtx *ctx = search->ctx;
    FrameList frames = flow_frames(ctx->graph);
    for (size_t i = frames.count; i-- > 0 && rewrite_allowed(ctx->rw);) {
        Frame *frame = frames.items[i];
        drop_removed(&frame->enters);
        drop_removed(&frame->exits);
        if (!has_no_trips(frame)) continue;
        Node *subject = frame->loop_cond ? frame->loop_cond : frame->enters.items[0];
        if (!can_dissolve(frame)) {
            pass_remark(ctx, subject, "the loop has no trips, but its wiring is not that of a plain loop");
        } else if (!keep_header_effects(search, frame)) {
            pass_remark(ctx, subject, "the loop has no trips, but an effect depends on its frame");
        } else {
            dissolve(ctx, frame);
            rewrite_commit(ctx->rw, "zero-trip-loop", subject);
        }
    }
    flow_update(ctx->graph);
}
