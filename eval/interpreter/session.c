/* The interpreter's entry points: tensors in, tensors out. */
#include "base/guard.h"
#include "eval/interpreter/plan.h"

Session *session_new(SessionOptions options)
{
    Session *session = hold_new(sizeof *session, NULL);
    *session = (Session){.options = options};
    session->shuffler.key = options.shuffle;
    session->resources.arena = session->draws.arena = &session->arena;
    return session;
}

void session_free(Session *session)
{
    heap_free(&session->heap);
    arena_free(&session->arena);
    arena_free(&session->scratch);
    hold_free(session);
}

static Status check_port(const Graph *graph, Port port, Error *err)
{
    if (port.node->graph == graph) return ST_OK;
    return fail(err, ST_BUG, "'%.*s' is not in the graph that is run", STR_ARG(port.node->name));
}

static Status make_plan(const Run *run, const Graph *graph, const RunRequest *request, Plan **plan)
{
    PortList feeds = {0};
    PortList fetches = {0};
    for (size_t i = 0; i < request->feed_count; i++) {
        TRY(check_port(graph, request->feeds[i].port, run->err));
        VEC_PUSH(run->arena, &feeds, request->feeds[i].port);
    }
    for (size_t i = 0; i < request->fetch_count; i++) {
        TRY(check_port(graph, request->fetches[i], run->err));
        VEC_PUSH(run->arena, &fetches, request->fetches[i]);
    }
    TRY(plan_make(plan, feeds, fetches, run->arena, run->err));
    (*plan)->observer = request->observer;
    (*plan)->allows_dead_fetches = request->allows_dead_fetches;
    return ST_OK;
}

static Status export_value(const Value *value, Port port, const Tensor **tensor, Arena *arena, Error *err)
{
    if (value->kind != VALUE_TENSOR)
        return fail(err, ST_DECLINED, "cannot fetch '%.*s' (%.*s), which is a handle or a list",
                    STR_ARG(port.node->name), STR_ARG(port.node->op->name));
    *tensor = tensor_copy(arena, &value->tensor);
    return ST_OK;
}

static Status run_request(Run *run, const Graph *graph, const RunRequest *request, RunResult *result,
                          Arena *arena)
{
    Heap *heap = &run->session->heap;
    Plan *plan = NULL;
    TRY(make_plan(run, graph, request, &plan));
    Value **feeds = NEW_ARRAY(run->arena, Value *, request->feed_count);
    Value **fetched = NEW_ARRAY(run->arena, Value *, request->fetch_count);
    for (size_t i = 0; i < request->feed_count; i++)
        if (request->feeds[i].value) feeds[i] = value_borrowing(heap, request->feeds[i].value);
    TRY(plan_execute(plan, run, feeds, fetched));
    result->values = NEW_ARRAY(arena, const Tensor *, request->fetch_count);
    result->approximate = run->approximate;
    for (size_t i = 0; i < request->fetch_count; i++) {
        if (fetched[i])
            TRY(export_value(fetched[i], request->fetches[i], &result->values[i], arena, run->err));
        value_release(heap, fetched[i]);
    }
    return ST_OK;
}

Status session_run(Session *session, Graph *graph, const RunRequest *request, RunResult *result, Arena *arena,
                   Error *err)
{
    Arena run_arena = {0};
    Run run = {.session = session,
               .arena = &run_arena,
               .plans = {.arena = &run_arena},
               .step_limit = request->step_limit,
               .budget = request->budget,
               .interceptor = request->interceptor,
               .is_loading = request->is_loading,
               .err = err};
    Status status = run_request(&run, graph, request, result, arena);
    result->culprit = run.culprit;
    result->steps = run.steps;
    result->work = request->budget.work - run.budget.work;
    arena_free(&run_arena);
    return status;
}

Status interpret(Graph *graph, const RunRequest *request, RunResult *result, Arena *arena, Error *err)
{
    Session *session = session_new((SessionOptions){0});
    Status status = session_run(session, graph, request, result, arena, err);
    session_free(session);
    return status;
}

NamedValues session_written_variables(const Session *session, Arena *arena)
{
    NamedValues values = {0};
    for (size_t i = 0; i < session->written.count; i++) {
        WrittenVariable written = session->written.items[i];
        VEC_PUSH(arena, &values,
                 (NamedValue){written.name, tensor_copy(arena, &written.variable->items[0]->tensor)});
    }
    return values;
}
