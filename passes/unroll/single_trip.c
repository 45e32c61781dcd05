/* Dissolves a loop that has exactly one trip. Its nodes stay where they are as that trip, and its own
 * control-flow nodes become Identity; only the header is copied, for the second test. Sound for the reasons
 * that unrolling is. A whole nest goes in one run, and no node is visited once for each loop around it. */
#include "graph/edit/loop.h"
#include "passes/unroll/iteration.h"

typedef struct Loop {
    bool is_candidate;
    Survey survey;
} Loop;

static void become_identity(Rewriter *rw, Node *node, Port input)
{
    if (!node_is_removed(node)) rewrite_overwrite(rw, node, identity_in_place_of(rw, node, input));
}

static void pass_on_to_body(Rewriter *rw, Node *node, Node *cond)
{
    rewrite_redirect(rw, port_of(node, 1), port_of(node, 0));
    become_identity(rw, node, node_input(node, 0));
    rewrite_add_control(rw, node, cond);
}

static void dissolve(PassCtx *ctx, const Frame *frame, const Survey *survey, NodeList own_nodes)
{
    Rewriter *rw = ctx->rw;
    Unroller unroller = unroller_new(ctx, frame);
    unroller.keeps_enters = true;
    for (size_t i = 0; i < frame->merges.count; i++)
        VEC_PUSH(ctx->scratch, &unroller.advances[i], loop_variable(frame->merges.items[i]).next);
    copy_last_test(&unroller, 1, survey);

    for (size_t i = 0; i < own_nodes.count; i++) {
        Node *node = own_nodes.items[i];
        if (node_is_removed(node) || !node_is_control_flow(node)) continue;
        if (node_is_loop_switch(node))
            pass_on_to_body(rw, node, frame->loop_cond);
        else if (node_is_loop_merge(node))
            become_identity(rw, node, port_of(loop_variable(node).enter, 0));
    }
    for (size_t i = 0; i < own_nodes.count; i++) {
        Node *node = own_nodes.items[i];
        if (node_is_enter(node) || node_is_next_iteration(node) || node == frame->loop_cond)
            become_identity(rw, node, node_input(node, 0));
    }
}

/* All loops are surveyed while the flow is true. Inner ones go first, so that the annotations of a frame hold
 * until its own turn. */
static Status run(PassCtx *ctx)
{
    FrameList frames = flow_frames(ctx->graph);
    Loop *loops = NEW_ARRAY(ctx->scratch, Loop, frames.count);
    const Census *census = NULL;
    for (size_t i = 0; i < frames.count; i++) {
        const Frame *frame = flow_sweep_frame(ctx->graph, i);
        if (exact_trips(frame, 1) != 1) continue;
        if (!census) census = take_census(ctx->graph, ctx->scratch);
        loops[i].is_candidate = survey_loop(ctx, frame, 1, &census[frame->number], &loops[i].survey);
    }
    for (size_t i = frames.count; census && i-- > 0 && rewrite_allowed(ctx->rw);) {
        const Frame *frame = frames.items[i];
        if (!loops[i].is_candidate) continue;
        dissolve(ctx, frame, &loops[i].survey, census[frame->number].nodes);
        rewrite_commit(ctx->rw, "single-trip-loop", frame->loop_cond);
    }
    return ST_OK;
}

const Pass pass_single_trip = {.name = "single-trip",
                               .help = "dissolve loops that have exactly one trip",
                               .level = 1,
                               .needs_facts = true,
                               .needs_op = node_is_next_iteration,
                               .run = run};
