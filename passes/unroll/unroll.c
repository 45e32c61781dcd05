/* Replaces a loop whose number of trips is known by one copy of its nodes for each iteration. Sound because
 * every edge is copied, with an Identity for each of the loop's own control-flow nodes, and because each Exit
 * still leads to every effect that it led to through the back edges. */
#include "eval/trips.h"
#include "graph/edit/loop.h"
#include "passes/unroll/survey.h"

enum { MAX_UNROLLED_NODES = 1000000 };

typedef struct Unroller {
    PassCtx *ctx;
    const Frame *frame;
    Map enters;         /* the stand-in of each, for all iterations */
    Map current;        /* of the Merges, the Switches and the LoopCond, in this iteration */
    Copier copier;      /* of this iteration */
    NodeList *advances; /* for each variable: the stand-in of its NextIteration on every trip */
} Unroller;

static Node **stand_in_slot(Map *map, const Node *original)
{
    return (Node **)map_slot(map, (Str){(const char *)&original->id, sizeof original->id});
}

static Node *build_stand_in(Unroller *unroller, const Node *original, Port input)
{
    Rewriter *rw = unroller->ctx->rw;
    Str name = str_format(rw->scratch, "%.*s%.*s", STR_ARG(unroller->copier.prefix), STR_ARG(original->name));
    return build_named_node(rw, name, original, identity_in_place_of(rw, original, input));
}

/* An Identity of the copy of input 0, which waits for the copies of the other inputs. */
static Node *copy_as_identity(Unroller *unroller, const Node *original)
{
    Rewriter *rw = unroller->ctx->rw;
    Node *copy =
        build_stand_in(unroller, original, copy_subgraph(&unroller->copier, node_input(original, 0)));
    for (int32_t i = 1; i < original->input_count; i++)
        rewrite_add_control(rw, copy,
                            rewrite_pivot(rw, copy_subgraph(&unroller->copier, node_input(original, i))));
    return copy;
}

static Node *enter_stand_in(Unroller *unroller, const Node *enter)
{
    Node **known = stand_in_slot(&unroller->enters, enter);
    if (*known) return *known;
    *known = build_stand_in(unroller, enter, node_input(enter, 0));
    FOR_EACH_CONTROL_INPUT(edge, enter) rewrite_add_control(unroller->ctx->rw, *known, edge->source);
    return *known;
}

/* Recurses from a Switch to its inputs, which lie in the header, and from there to the LoopCond's. */
static bool stand_in_for(Copier *copier, Port original, Port *stand_in)
{
    Unroller *unroller = copier->context;
    const Node *node = original.node;
    if (node->frame != unroller->frame) return false;
    Node *copy = NULL;
    if (node_is_enter(node)) {
        copy = enter_stand_in(unroller, node);
    } else if (node_is_loop_merge(node) || node_is_loop_switch(node) || node == unroller->frame->loop_cond) {
        copy = *stand_in_slot(&unroller->current, node);
        if (!copy) copy = copy_as_identity(unroller, node);
        *stand_in_slot(&unroller->current, node) = copy;
    } else {
        return false;
    }
    *stand_in = port_of(copy, original.index == CONTROL_PORT ? CONTROL_PORT : 0);
    return true;
}

static void begin_iteration(Unroller *unroller, int64_t iteration)
{
    PassCtx *ctx = unroller->ctx;
    unroller->current = (Map){.arena = ctx->scratch};
    unroller->copier = (Copier){.rw = ctx->rw,
                                .prefix = str_format(ctx->scratch, "iteration_%lld/", (long long)iteration),
                                .leaf = stand_in_for,
                                .context = unroller};
    for (size_t i = 0; i < unroller->frame->merges.count; i++) {
        LoopVariable variable = loop_variable(unroller->frame->merges.items[i]);
        Node *value = iteration == 0 ? enter_stand_in(unroller, variable.enter)
                                     : unroller->advances[i].items[iteration - 1];
        *stand_in_slot(&unroller->current, variable.merge) = value;
    }
}

static void replace_exit(Unroller *unroller, Node *exit, const ExitEffects *effects)
{
    Rewriter *rw = unroller->ctx->rw;
    Node *result = copy_as_identity(unroller, exit);
    PortList waits = {0};
    for (size_t i = 0; i < unroller->frame->merges.count; i++)
        for (size_t trip = 0; effects->updates[i] && trip < unroller->advances[i].count; trip++)
            VEC_PUSH(rw->scratch, &waits, control_of(unroller->advances[i].items[trip]));
    for (size_t i = 0; i < effects->enters.count; i++)
        VEC_PUSH(rw->scratch, &waits, control_of(enter_stand_in(unroller, effects->enters.items[i])));
    rewrite_wait_for(rw, result, (Ports){waits.items, waits.count});
    while (node_has_controls(exit)) rewrite_drop_input(rw, exit, exit->input_count - 1);
    rewrite_overwrite(rw, exit, identity_in_place_of(rw, exit, port_of(result, 0)));
}

static void unroll(PassCtx *ctx, const Frame *frame, const Survey *survey, int64_t trips)
{
    Unroller unroller = {.ctx = ctx, .frame = frame, .enters = {.arena = ctx->scratch}};
    unroller.advances = NEW_ARRAY(ctx->scratch, NodeList, frame->merges.count);
    for (int64_t trip = 0; trip < trips; trip++) {
        begin_iteration(&unroller, trip);
        for (size_t i = 0; i < frame->merges.count; i++) {
            Node *advance = copy_as_identity(&unroller, loop_variable(frame->merges.items[i]).next);
            VEC_PUSH(ctx->scratch, &unroller.advances[i], advance);
        }
    }
    begin_iteration(&unroller, trips);
    for (size_t i = 0; i < frame->exits.count; i++)
        replace_exit(&unroller, frame->exits.items[i], &survey->effects[i]);
    for (size_t i = 0; i < survey->members.count; i++) rewrite_remove(ctx->rw, survey->members.items[i]);
}

static Status unroll_loops(PassCtx *ctx, int64_t max_trips, const char *rule)
{
    FrameList frames = flow_frames(ctx->graph);
    int64_t room = MAX_UNROLLED_NODES - (int64_t)ctx->graph->node_count;
    for (size_t i = 0; i < frames.count && rewrite_allowed(ctx->rw); i++) {
        const Frame *frame = flow_sweep_frame(ctx->graph, i);
        if (!frame->is_regular || (frame->loop_cond->flags & (NODE_REMOVED | NODE_DEAD))) continue;
        Trips trips = count_trips(frame, max_trips);
        if (!trips.is_exact || trips.at_least == 0) continue;
        Survey survey;
        const char *obstacle = survey_loop(frame, trips.at_least, ctx->scratch, &survey);
        int64_t growth = (trips.at_least - 1) * (int64_t)survey.members.count;
        if (!obstacle && growth > 0 && growth > room) obstacle = "the graph would grow too large";
        if (obstacle) {
            pass_remark(ctx, frame->loop_cond, "the number of trips is %lld, but %s",
                        (long long)trips.at_least, obstacle);
            continue;
        }
        room -= growth;
        unroll(ctx, frame, &survey, trips.at_least);
        rewrite_commit(ctx->rw, rule, frame->loop_cond);
    }
    return ST_OK;
}

static Status run_single_trip(PassCtx *ctx)
{
    return unroll_loops(ctx, 1, "single-trip-loop");
}

static Status run_unroll(PassCtx *ctx)
{
    return unroll_loops(ctx, min_i64(ctx->options->max_unrolled_trips, MAX_UNROLLED_NODES), "unroll");
}

const Pass pass_single_trip = {.name = "single-trip",
                               .help = "dissolve loops that have exactly one trip",
                               .level = 1,
                               .needs_facts = true,
                               .needs_op = node_is_next_iteration,
                               .run = run_single_trip};

const Pass pass_unroll = {.name = "unroll",
                          .help = "write out loops that have few trips, for runtimes without control flow",
                          .needs_facts = true,
                          .needs_op = node_is_next_iteration,
                          .run = run_unroll};
