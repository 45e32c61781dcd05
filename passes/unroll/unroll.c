/* Replaces a loop whose number of trips is known by one copy of its nodes for each iteration. Sound because
 * every edge is copied; see iteration.h. */
#include "passes/registry.h"
#include "passes/targets/target.h"
#include "passes/unroll/iteration.h"

enum { MAX_UNROLLED_NODES = 1000000 };

static void unroll(PassCtx *ctx, const Frame *frame, const Survey *survey, int64_t trips)
{
    Unroller unroller = unroller_new(ctx, frame);
    for (int64_t trip = 0; trip < trips; trip++) copy_trip(&unroller, trip);
    copy_last_test(&unroller, trips, survey);
    for (size_t i = 0; i < survey->members.count; i++) rewrite_remove(ctx->rw, survey->members.items[i]);
}

static bool is_refused(const Target *target, const Frame *frame, NodeList members)
{
    for (size_t i = 0; i < members.count; i++)
        if (target_wants_unrolled(target, members.items[i])) return true;
    return target_refuses(target, frame->loop_cond, NULL);
}

static Status run(PassCtx *ctx)
{
    FrameList frames = flow_frames(ctx->graph);
    int64_t room = MAX_UNROLLED_NODES - (int64_t)ctx->graph->node_count;
    for (size_t i = 0; i < frames.count && rewrite_allowed(ctx->rw); i++) {
        const Frame *frame = flow_sweep_frame(ctx->graph, i);
        int64_t trips = exact_trips(frame, min_i64(trips_to_unroll(ctx), MAX_UNROLLED_NODES));
        Survey survey;
        if (trips == 0 || !survey_loop(ctx, frame, trips, NULL, &survey)) continue;
        if (ctx->serves_target && !is_refused(ctx->options->target, frame, survey.members)) continue;
        int64_t growth = (trips - 1) * (int64_t)survey.members.count;
        if (growth > 0 && growth > room) {
            remark_on_trips(ctx, frame, trips, "the graph would grow too large");
            continue;
        }
        room -= growth;
        unroll(ctx, frame, &survey, trips);
        rewrite_commit(ctx->rw, "unroll", frame->loop_cond);
    }
    return ST_OK;
}

const Pass pass_unroll = {.name = "unroll",
                          .help = "write out loops that have few trips, for runtimes without control flow",
                          .needs_facts = true,
                          .needs_op = node_is_next_iteration,
                          .run = run,
                          .twin = &pass_functional_unroll};
