/* Both graphs start with the same seeded variables, and their unseeded random ops draw the same numbers. */
#include "eval/compare.h"

#include "eval/feeds.h"

static const Tensor *seeded_value(void *context, const Node *variable, Str name, Arena *arena)
{
    return variable_generate(variable, name, *(const uint64_t *)context, arena);
}

static bool find_namesake(const Graph *graph, Port port, Port *namesake)
{
    Node *node = port.node->graph == graph ? port.node : graph_find(graph, port.node->name);
    *namesake = port_of(node, port.index);
    return node && (node->output_count == COUNT_UNKNOWN || port.index < node->output_count);
}

static Status require_namesake(const Graph *graph, Port port, Port *namesake, Error *err)
{
    if (find_namesake(graph, port, namesake)) return ST_OK;
    return fail(err, ST_DIFFERENT, "'%.*s' is missing", STR_ARG(port.node->name));
}

static Status play(const Scenario *scenario, Session *session, Graph *graph, RunRequest request,
                   RunResult *result, Arena *arena, Error *err)
{
    Port *outputs = NEW_ARRAY(arena, Port, scenario->outputs.count);
    for (size_t i = 0; i < scenario->outputs.count; i++)
        TRY(require_namesake(graph, scenario->outputs.items[i], &outputs[i], err));
    for (size_t i = 0; i < scenario->initializers.count; i++) {
        Port target;
        TRY(require_namesake(graph, control_of(scenario->initializers.items[i]), &target, err));
        RunRequest initialization = request;
        initialization.fetches = &target;
        initialization.fetch_count = 1;
        initialization.observer = (Observer){0};
        TRY(session_run(session, graph, &initialization, result, arena, err));
    }
    request.fetches = outputs;
    request.fetch_count = scenario->outputs.count;
    return session_run(session, graph, &request, result, arena, err);
}

Status scenario_play(const Scenario *scenario, Graph *graph, Observer observer, Outcome *outcome,
                     Arena *arena, Error *err)
{
    Feed *feeds = NEW_ARRAY(arena, Feed, scenario->feed_count);
    RunRequest request = {.feeds = feeds,
                          .step_limit = scenario->step_limit,
                          .budget = scenario->budget,
                          .observer = observer,
                          .allows_dead_fetches = true};
    for (size_t i = 0; i < scenario->feed_count; i++)
        if (find_namesake(graph, scenario->feeds[i].port, &feeds[request.feed_count].port))
            feeds[request.feed_count++].value = scenario->feeds[i].value;

    uint64_t seed = scenario->seed;
    Session *session =
        session_new((SessionOptions){seeded_value, &seed, .repeat_draws = true, scenario->shuffle});
    RunResult result = {0};
    Status status = play(scenario, session, graph, request, &result, arena, err);
    *outcome = (Outcome){result.values, session_written_variables(session, arena), result.culprit};
    session_free(session);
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
