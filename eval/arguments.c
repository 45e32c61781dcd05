/* Shapes flow into functions: an argument gets what holds of it in every call. Sound because a function that
 * is not exposed has no calls but those seen here. Values are left to bind_arguments, which weighs sizes. */
#include "eval/arguments.h"

#include "eval/infer.h"
#include "graph/calls/call.h"

/* A symbol means nothing outside its graph, and facts do not outlast their graph's next edit. */
static Fact portable(const Fact *fact, DType type, Arena *arena)
{
    Fact result = FACT_UNKNOWN(type);
    if (fact->dtype != type || fact->dead) return result;
    result.shape = shape_without_symbols(arena, fact->shape);
    if (fact->contents) {
        Contents *contents = arena_copy(arena, fact->contents, 1, sizeof *contents);
        if (contents->shape.rank > 0)
            contents->shape = shape_make(arena, contents->shape.rank, contents->shape.dims);
        result.contents = contents;
    }
    return result;
}

static void join_arguments(Fact **joined, const Call *call, Arena *arena)
{
    for (size_t k = 0; k < call->callee_count; k++) {
        const Function *callee = call->callees[k];
        bool is_first = !joined[callee->index];
        if (is_first) joined[callee->index] = NEW_ARRAY(arena, Fact, call->argument_count);
        for (int32_t i = 0; i < call->argument_count; i++) {
            Port port = call->kind == CALL_WHILE ? port_of(call->node, i) : call_argument(call, i);
            Fact given = portable(port_fact(port), callee->signature->inputs[i].type, arena);
            Fact *all = &joined[callee->index][i];
            *all = is_first ? given : fact_join(arena, all, &given);
        }
    }
}

static void join_calls(Fact **joined, Graph *graph, Arena *arena)
{
    FOR_EACH_NODE(node, graph) {
        Call call;
        if (!call_resolve(node, arena, &call)) continue;
        infer_facts(graph);
        join_arguments(joined, &call, arena);
    }
}

static void set_guarantees(Function *function, const Fact *joined)
{
    Arena *arena = function->body->arena;
    bool changed = false;
    for (size_t i = 0; i < function->inputs.count; i++) {
        const Fact **guarantee = &function->inputs.items[i].guarantee;
        Fact unknown = FACT_UNKNOWN(function->signature->inputs[i].type);
        const Fact *wanted = joined ? &joined[i] : &unknown;
        if (fact_identical(wanted, *guarantee ? *guarantee : &unknown)) continue;
        Fact lasting = portable(wanted, unknown.dtype, arena);
        *guarantee = arena_copy(arena, &lasting, 1, sizeof lasting);
        changed = true;
    }
    if (!changed) return;
    /* At once, since after a merge the old facts may be false. */
    graph_invalidate(function->body);
    infer_facts(function->body);
}

void infer_arguments(Model *model, FunctionList order, Arena *scratch)
{
    Fact **joined = NEW_ARRAY(scratch, Fact *, order.count);
    join_calls(joined, model->graph, scratch);
    for (size_t i = order.count; i-- > 0;) {
        Function *function = order.items[i];
        if (!function->body) continue;
        const Fact *given = function->is_exposed ? function->declared : joined[function->index];
        set_guarantees(function, function->is_recursive ? NULL : given);
        join_calls(joined, function->body, scratch);
    }
    model->arguments_version = model_version(model);
}

void require_arguments(Model *model, Arena *scratch)
{
    if (model->functions.count && !model->arguments_version)
        infer_arguments(model, library_survey(model, scratch), scratch);
}

void refresh_arguments(Model *model, FunctionList order, Arena *scratch)
{
    if (model->arguments_version && model->arguments_version != model_version(model))
        infer_arguments(model, order, scratch);
}
