/* Frames are worked out here and not taken from the flow: the cost must not depend on the rest of the graph,
 * and whatever is fed counts as being in the root frame. */
#include "eval/interpreter/plan.h"

typedef struct Planner {
    Plan *plan;
    Arena *arena;
    Map steps_by_node, feeds_by_port, loops_by_name;
    StepList steps;
    Error *err;
} Planner;

typedef struct PortKey {
    int64_t node_id, index;
} PortKey;

#define PORT_KEY(port) ((Str){(const char *)&(PortKey){(port).node->id, (port).index}, sizeof(PortKey)})

static StepKind kind_of(const Node *node)
{
    if (node_is_switch(node)) return STEP_SWITCH;
    if (node_is_merge(node)) return STEP_MERGE;
    if (node_is_enter(node)) return STEP_ENTER;
    if (node_is_exit(node)) return STEP_EXIT;
    return node_is_next_iteration(node) ? STEP_NEXT_ITERATION : STEP_ORDINARY;
}

static Step *step_new(Planner *p, StepKind kind, int32_t data_count)
{
    Step *step = NEW(p->arena, Step);
    step->kind = kind;
    step->data_count = data_count;
    step->inputs = NEW_ARRAY(p->arena, Value *, data_count);
    return step;
}

static Step *step_of(Planner *p, Node *node)
{
    void **slot = map_slot(&p->steps_by_node, (Str){(const char *)&node->id, sizeof node->id});
    if (*slot) return *slot;
    Step *step = step_new(p, kind_of(node), node->data_count);
    step->node = node;
    step->control_count = node->input_count - node->data_count;
    VEC_PUSH(p->arena, &p->steps, step);
    return *slot = step;
}

/* A control edge from a fed node still runs that node, unless it is a placeholder. */
static Step *feed_of(const Planner *p, Port port)
{
    Step *feed = map_get(&p->feeds_by_port, PORT_KEY(port));
    bool is_placeholder = node_is(port.node, OP_Placeholder) || node_is(port.node, OP_PlaceholderV2) ||
                          node_is(port.node, OP__Arg);
    if (feed || port.index != CONTROL_PORT || !is_placeholder) return feed;
    return map_get(&p->feeds_by_port, PORT_KEY(port_of(port.node, 0)));
}

static void link_to(Planner *p, Port source, Step *user, int32_t input)
{
    Step *from = feed_of(p, source);
    int32_t port = from && source.index != CONTROL_PORT ? 0 : source.index;
    if (!from) from = step_of(p, source.node);
    from->is_awaited |= source.index == CONTROL_PORT || user->kind == STEP_FETCH;
    Link *link = NEW(p->arena, Link);
    *link = (Link){.user = user, .port = port, .input = input, .next = from->links};
    from->links = link;
}

static void link_ancestors(Planner *p)
{
    for (size_t next = 0; next < p->steps.count; next++) {
        Step *step = p->steps.items[next];
        FOR_EACH_INPUT(edge, step->node) link_to(p, edge_source(edge), step, edge_index(edge));
        if (step->node->input_count == 0) VEC_PUSH(p->arena, &p->plan->sources, step);
    }
}

static Status enter_loop(Planner *p, Step *enter)
{
    Str name = node_attr_string(enter->node, "frame_name");
    void **slot = map_slot(&p->loops_by_name, name);
    if (!*slot) *slot = arena_copy(p->arena, &(Loop){.name = name, .parent = enter->loop}, 1, sizeof(Loop));
    enter->entered = *slot;
    enter->is_constant_enter = node_is_constant_enter(enter->node);
    VEC_PUSH(p->arena, &enter->entered->enters, enter);
    if (name.size && enter->entered->parent == enter->loop) return ST_OK;
    return fail(p->err, ST_INVALID, "'%.*s' enters a frame that has no name, or another parent",
                STR_ARG(enter->node->name));
}

static Status find_output_frame(Planner *p, Step *step, Loop **frame)
{
    *frame = step->loop;
    if (step->kind == STEP_ENTER) {
        TRY(enter_loop(p, step));
        *frame = step->entered;
    } else if (step->kind == STEP_EXIT || step->kind == STEP_NEXT_ITERATION) {
        if (!step->loop->parent)
            return fail(p->err, ST_INVALID, "'%.*s' is in no loop", STR_ARG(step->node->name));
        if (step->kind == STEP_NEXT_ITERATION) return ST_OK;
        VEC_PUSH(p->arena, &step->loop->exits, step);
        *frame = step->loop->parent;
    }
    return ST_OK;
}

static Status frame_clash(const Planner *p, const Step *step, const Step *user)
{
    if (user->kind == STEP_FETCH)
        return fail(p->err, ST_INVALID, "'%.*s' is inside a loop, and cannot be fetched",
                    STR_ARG(step->node->name));
    return fail(p->err, ST_INVALID, "the inputs of '%.*s' are in different frames",
                STR_ARG(user->node->name));
}

static Status assign_frames(Planner *p)
{
    Plan *plan = p->plan;
    StepList reached = {0};
    for (size_t i = 0; i < plan->feed_count; i++) VEC_PUSH(p->arena, &reached, plan->feeds[i]);
    for (size_t i = 0; i < plan->sources.count; i++) VEC_PUSH(p->arena, &reached, plan->sources.items[i]);
    for (size_t i = 0; i < reached.count; i++) reached.items[i]->loop = &plan->root;
    for (size_t next = 0; next < reached.count; next++) {
        Step *step = reached.items[next];
        Loop *frame = NULL;
        TRY(find_output_frame(p, step, &frame));
        for (const Link *link = step->links; link; link = link->next) {
            if (link->user->loop == frame) continue;
            if (link->user->loop) return frame_clash(p, step, link->user);
            link->user->loop = frame;
            VEC_PUSH(p->arena, &reached, link->user);
        }
    }
    return ST_OK;
}

static void add_fetch(Planner *p, size_t index, Port port)
{
    if (port.index == CONTROL_PORT) {
        if (!feed_of(p, port)) step_of(p, port.node)->is_awaited = true;
        return;
    }
    Step *fetch = p->plan->fetches[index] = step_new(p, STEP_FETCH, 1);
    fetch->node = port.node;
    fetch->loop = &p->plan->root;
    link_to(p, port, fetch, 0);
}

Status plan_make(Plan **made, PortList feeds, PortList fetches, Arena *arena, Error *err)
{
    Plan *plan = *made = NEW(arena, Plan);
    *plan = (Plan){.arena = arena,
                   .feeds = NEW_ARRAY(arena, Step *, feeds.count),
                   .fetches = NEW_ARRAY(arena, Step *, fetches.count),
                   .feed_count = feeds.count,
                   .fetch_count = fetches.count};
    Map empty = {.arena = arena};
    Planner p = {plan, arena, empty, empty, empty, .err = err};
    for (size_t i = 0; i < feeds.count; i++) {
        plan->feeds[i] = step_new(&p, STEP_FEED, 0);
        *map_slot_copying(&p.feeds_by_port, PORT_KEY(feeds.items[i])) = plan->feeds[i];
    }
    for (size_t i = 0; i < fetches.count; i++) add_fetch(&p, i, fetches.items[i]);
    link_ancestors(&p);
    return assign_frames(&p);
}
