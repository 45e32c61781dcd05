/* Both graphs start with the same seeded variables, and their unseeded random ops draw the same numbers. */
#include "eval/compare.h"

#include "base/buffer.h"
#include "eval/feeds.h"

typedef struct Play {
    const Scenario *scenario;
    const Subject *subject;
    Session *session;
    RunRequest request;
    Outcome *outcome;
    Arena *arena;
    Error *err;
} Play;

static const Tensor *seeded_value(const Play *play, const Node *variable, Str name)
{
    Map *known = play->scenario->variables;
    if (!known) return variable_generate(variable, name, play->scenario->seed, play->arena);
    Buffer key = {.arena = play->arena};
    buffer_printf(&key, "%d%s", node_attr_type(variable, "dtype"),
                  shape_text(play->arena, node_attr_shape(variable, "shape")));
    buffer_add(&key, name);
    const Tensor **value = (const Tensor **)map_slot_copying(known, buffer_str(&key));
    if (!*value) *value = variable_generate(variable, name, play->scenario->seed, known->arena);
    return *value;
}

static const Tensor *initial_value(void *context, const Node *variable, Str name)
{
    const Play *play = context;
    const Storage *storage = &play->scenario->storage;
    const Tensor *saved = NULL;
    Error ignored;
    if (play->subject->start == START_SEEDED) return seeded_value(play, variable, name);
    if (play->subject->start != START_SAVED_BY_NAME || !storage->read_saved) return NULL;
    return storage->read_saved(storage->context, name, STR(""), &saved, &ignored) == ST_OK ? saved : NULL;
}

#define PORT_KEY(port) \
    ((Str){(const char *)(uintptr_t[]){(uintptr_t)(port).node, (uintptr_t)(port).index}, \
           2 * sizeof(uintptr_t)})

void subject_rename(Subject *subject, Port port, Port own, Arena *arena)
{
    subject->renamed.arena = arena;
    *map_slot_copying(&subject->renamed, PORT_KEY(port)) = arena_copy(arena, &own, 1, sizeof own);
}

bool subject_find(const Subject *subject, Port port, Port *own)
{
    const Port *renamed = map_get(&subject->renamed, PORT_KEY(port));
    Node *node = port.node->graph == subject->graph ? port.node : graph_find(subject->graph, port.node->name);
    *own = renamed ? *renamed : port_of(node, port.index);
    return own->node && (own->node->output_count == COUNT_UNKNOWN || own->index < own->node->output_count);
}

static Status fetch(Play *play, const Port *ports, size_t count, RunRequest request)
{
    Port *own = NEW_ARRAY(play->arena, Port, count);
    for (size_t i = 0; i < count; i++)
        if (!subject_find(play->subject, ports[i], &own[i]))
            return fail(play->err, ST_DIFFERENT, "'%.*s' is missing", STR_ARG(ports[i].node->name));
    request.fetches = own;
    request.fetch_count = count;
    RunResult result = {0};
    Status status =
        session_run(play->session, play->subject->graph, &request, &result, play->arena, play->err);
    play->outcome->values = result.values;
    play->outcome->culprit = result.culprit;
    play->outcome->steps += result.steps;
    play->outcome->work += result.work;
    return status;
}

static Status run_each(Play *play, NodeList targets, bool is_loading)
{
    RunRequest request = play->request;
    request.observer = (Observer){0};
    request.is_loading = is_loading;
    for (size_t i = 0; i < targets.count; i++)
        TRY(fetch(play, &(Port){targets.items[i], CONTROL_PORT}, 1, request));
    return ST_OK;
}

static Status run_all(Play *play)
{
    const Scenario *scenario = play->scenario;
    TRY(run_each(play, play->subject->loaders, true));
    TRY(run_each(play, scenario->initializers, false));
    return fetch(play, scenario->outputs.items, scenario->outputs.count, play->request);
}

Status scenario_play(const Scenario *scenario, const Subject *subject, Hooks hooks, Outcome *outcome,
                     Arena *arena, Error *err)
{
    FeedList feeds = {0};
    for (size_t i = 0; i < subject->feeds.count; i++) VEC_PUSH(arena, &feeds, subject->feeds.items[i]);
    for (size_t i = 0; i < scenario->feed_count; i++) {
        Feed feed = scenario->feeds[i];
        if (subject_find(subject, feed.port, &feed.port)) VEC_PUSH(arena, &feeds, feed);
    }
    *outcome = (Outcome){0};
    Play play = {scenario, subject, .outcome = outcome, .arena = arena, .err = err};
    play.request = (RunRequest){.feeds = feeds.items,
                                .feed_count = feeds.count,
                                .step_limit = scenario->step_limit,
                                .budget = scenario->budget,
                                .observer = hooks.observer,
                                .interceptor = hooks.interceptor,
                                .allows_dead_fetches = true};
    play.session = session_new(
        (SessionOptions){initial_value, &play, .repeat_draws = true, scenario->shuffle, scenario->storage});
    Status status = run_all(&play);
    if (subject->start == START_SEEDED) outcome->variables = session_written_variables(play.session, arena);
    session_free(play.session);
    return status;
}

static Status compare_variables(NamedValues expected, NamedValues found, double tolerance, Arena *arena,
                                Error *err)
{
    Map unmatched = {.arena = arena};
    for (size_t i = 0; i < found.count; i++) *map_slot(&unmatched, found.items[i].name) = &found.items[i];
    for (size_t i = 0; i < expected.count; i++) {
        Str name = expected.items[i].name;
        const NamedValue *match = map_get(&unmatched, name);
        if (!match) return fail(err, ST_DIFFERENT, "the variable '%.*s' is no longer written", STR_ARG(name));
        const char *complaint =
            tensor_difference(expected.items[i].value, match->value, tolerance, arena).complaint;
        if (complaint)
            return fail(err, ST_DIFFERENT, "the variable '%.*s' differs: %s", STR_ARG(name), complaint);
    }
    return found.count > expected.count ? fail(err, ST_DIFFERENT, "more variables are written") : ST_OK;
}

Status outcome_compare(const Scenario *scenario, const Outcome *expected, const Outcome *found,
                       double tolerance, Difference *differences, Port *differing, Arena *arena, Error *err)
{
    *differing = (Port){0};
    for (size_t i = 0; i < scenario->outputs.count; i++) {
        differences[i] = (Difference){0};
        if (expected->values[i])
            differences[i] = tensor_difference(expected->values[i], found->values[i], tolerance, arena);
        if (!differences[i].complaint || differing->node) continue;
        *differing = scenario->outputs.items[i];
        error_set(err, "the output '%.*s' differs: %s", STR_ARG(differing->node->name),
                  differences[i].complaint);
    }
    return differing->node ? ST_DIFFERENT
                           : compare_variables(expected->variables, found->variables, tolerance, arena, err);
}
