#include "passes/unroll/survey.h"

#include "eval/trips.h"
#include "graph/edit/loop.h"
#include "graph/flow/order.h"

/* Finding the effects takes a walk for each Exit and each variable. */
enum { MAX_MEMBERS = 200000, MAX_WALKED_NODES = 20000000 };

typedef struct Ancestors {
    Map seen;
    NodeList nodes;
} Ancestors;

static Str key_of(const Node *node)
{
    return (Str){(const char *)&node->id, sizeof node->id};
}

/* Within the loop, and within one iteration unless `across_trips`. Includes `root`. */
static void add_ancestors(Ancestors *found, Node *root, const Frame *frame, bool across_trips)
{
    size_t next = found->nodes.count;
    VEC_PUSH(found->seen.arena, &found->nodes, root);
    for (; next < found->nodes.count; next++) {
        const Node *node = found->nodes.items[next];
        bool is_boundary = node_is_enter(node) || (!across_trips && node_is_loop_merge(node));
        if (is_boundary && node->frame == frame) continue;
        FOR_EACH_INPUT(edge, node) {
            void **slot = map_slot(&found->seen, key_of(edge->source));
            if (!*slot) VEC_PUSH(found->seen.arena, &found->nodes, edge->source);
            *slot = edge->source;
        }
    }
}

static Ancestors ancestors_of(Node *root, const Frame *frame, bool across_trips, Arena *arena)
{
    Ancestors found = {.seen = {.arena = arena}};
    add_ancestors(&found, root, frame, across_trips);
    return found;
}

static bool is_effect(const Node *node)
{
    return node_effect(node) < EFFECT_READS;
}

/* The last iteration is copied without its body, so nothing may happen there on behalf of a dead body. */
static bool header_depends_on_body(const Frame *frame, Arena *arena)
{
    for (size_t i = 0; i < frame->exits.count; i++) {
        Node *exit = frame->exits.items[i];
        Ancestors header = ancestors_of(exit, frame, false, arena);
        for (size_t j = 0; j < header.nodes.count; j++) {
            const Node *node = header.nodes.items[j];
            if (node->frame == frame && node_is_enter(node)) continue;
            FOR_EACH_INPUT(edge, node)
                if (edge->source->frame == frame && node_is_loop_switch(edge->source) &&
                    !(node == exit && edge->port == 0))
                    return true;
        }
    }
    return false;
}

/* Each copy of a seeded op would start the same sequence. */
static bool keeps_state(const Node *node)
{
    const Signature *signature = node->op->signature;
    return !signature || node_effect(node) == EFFECT_UNIQUE || signature_find_attr(signature, STR("seed")) ||
           (node_effect(node) == EFFECT_OBSERVABLE && node->op->def->code == OP_UNKNOWN);
}

/* In a function an effect runs even if no result needs it, but only the ancestors of Exits are copied. */
static bool has_stray_effect(const Frame *frame, NodeList members, Arena *arena)
{
    Ancestors needed = {.seen = {.arena = arena}};
    for (size_t i = 0; i < frame->exits.count; i++)
        add_ancestors(&needed, frame->exits.items[i], frame, true);
    for (size_t i = 0; i < members.count; i++)
        if (is_effect(members.items[i]) && !map_get(&needed.seen, key_of(members.items[i]))) return true;
    return false;
}

static const char *check_member(const Frame *frame, Node *node, bool runs_once)
{
    if (node_is_named(node)) return "the caller names a node in it";
    if (keeps_state(node) && !(runs_once && scope_implies(node->frame, node->scope, frame->body)))
        return "it holds an op that may keep state from one trip to the next";
    if (is_effect(node) && !scope_implies(node->frame, node->scope, frame->body))
        return "it has an effect outside its body";
    if (node->frame != frame || !node_is_control_flow(node)) return NULL;
    if (!node_is_well_typed(node) || (node_is_loop_merge(node) && !node_uses_only_first_output(node)))
        return "its wiring is not that of a plain loop";
    FOR_EACH_USE(use, node) {
        bool is_first_only = node_is_enter(node) && !node_is_constant_enter(node);
        bool leaves_early = node_is_loop_switch(node) && use->port == 0 && !node_is_exit(use->user);
        bool skips_merge = (is_first_only || node_is_next_iteration(node)) && !node_is_loop_merge(use->user);
        bool is_nested_switch = node_is_loop_switch(node) && node->scope != frame->header;
        if (leaves_early || skips_merge || is_nested_switch) return "its wiring is not that of a plain loop";
    }
    return NULL;
}

static bool follows_effect(const Node *node, const Frame *frame)
{
    return node->frame == frame && node_is_enter(node) && (node->flags & NODE_AFTER_EFFECT);
}

static void find_effects(const Frame *frame, Arena *working, Arena *arena, ExitEffects *effects)
{
    size_t count = frame->merges.count;
    bool *has_effect = NEW_ARRAY(working, bool, count);
    for (size_t i = 0; i < count; i++) {
        Ancestors update = ancestors_of(loop_variable(frame->merges.items[i]).next, frame, false, working);
        for (size_t j = 0; j < update.nodes.count; j++) has_effect[i] |= is_effect(update.nodes.items[j]);
    }
    for (size_t i = 0; i < frame->exits.count; i++) {
        Ancestors reached = ancestors_of(frame->exits.items[i], frame, true, working);
        effects[i].updates = NEW_ARRAY(arena, bool, count);
        for (size_t j = 0; j < count; j++)
            effects[i].updates[j] = has_effect[j] && map_get(&reached.seen, key_of(frame->merges.items[j]));
        for (size_t j = 0; j < reached.nodes.count; j++)
            if (follows_effect(reached.nodes.items[j], frame))
                VEC_PUSH(arena, &effects[i].enters, reached.nodes.items[j]);
    }
}

const Census *take_census(Graph *graph, Arena *arena)
{
    FrameList frames = flow_frames(graph);
    Census *census = NEW_ARRAY(arena, Census, frames.count + 1);
    NodeList order = graph_order(graph);
    for (size_t i = 0; i < order.count; i++) {
        Node *node = sweep_up(order, i);
        if (!node->frame->parent) continue;
        Census *its = &census[node->frame->number];
        VEC_PUSH(arena, &its->nodes, node);
        its->has_hazard |=
            node_is_named(node) || is_effect(node) || keeps_state(node) || follows_effect(node, node->frame);
    }
    for (size_t i = frames.count; i-- > 0;)
        census[frames.items[i]->parent->number].has_hazard |= census[frames.items[i]->number].has_hazard;
    return census;
}

int64_t exact_trips(const Frame *frame, int64_t limit)
{
    if (!frame->is_regular || (frame->loop_cond->flags & (NODE_REMOVED | NODE_DEAD))) return 0;
    Trips trips = count_trips(frame, limit);
    return trips.is_exact ? trips.at_least : 0;
}

static const char *find_obstacle(const Frame *frame, int64_t trips, NodeList members, Arena *arena)
{
    if (members.count * (frame->exits.count + frame->merges.count) > MAX_WALKED_NODES)
        return "it is too large";
    for (size_t i = 0; i < frame->exits.count; i++) {
        Node *exit = frame->exits.items[i];
        if (!node_is_exit(exit) || node_is_removed(exit) || !node_is_well_typed(exit) ||
            exit->scope != frame->entry)
            return "it has an unusual Exit";
    }
    for (size_t i = 0; i < members.count; i++) {
        const char *obstacle = check_member(frame, members.items[i], trips == 1);
        if (obstacle) return obstacle;
    }
    return header_depends_on_body(frame, arena) ? "its header depends on its body" : NULL;
}

void remark_on_trips(PassCtx *ctx, const Frame *frame, int64_t trips, const char *obstacle)
{
    pass_remark(ctx, frame->loop_cond, "the number of trips is %lld, but %s", (long long)trips, obstacle);
}

bool survey_loop(PassCtx *ctx, const Frame *frame, int64_t trips, const Census *census, Survey *survey)
{
    *survey = (Survey){.effects = NEW_ARRAY(ctx->scratch, ExitEffects, frame->exits.count)};
    Arena working = {0};
    bool is_plain = census && !census->has_hazard;
    NodeList members = is_plain ? census->nodes : (NodeList){0};
    bool fits = is_plain || loop_members(frame, MAX_MEMBERS, census ? &working : ctx->scratch, &members);
    const char *obstacle = fits ? find_obstacle(frame, trips, members, &working) : "it is too large";
    if (!obstacle && !is_plain && ctx->graph->function && has_stray_effect(frame, members, &working))
        obstacle = "it has an effect that no Exit waits for";
    if (obstacle) remark_on_trips(ctx, frame, trips, obstacle);
    if (!obstacle && !is_plain) find_effects(frame, &working, ctx->scratch, survey->effects);
    if (!census) survey->members = members;
    arena_free(&working);
    return !obstacle;
}
