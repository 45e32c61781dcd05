/* Keeps the library small. A function that nothing needs goes, and equal ones merge; a control result that
 * orders nothing goes, as do the arguments and results that no call of a function uses. Each function that
 * stays learns the shapes that all its calls give it. */
#include "passes/functional/library.h"

#include "eval/arguments.h"

static void drop_unneeded_functions(PassCtx *ctx)
{
    if (!rewrite_allowed(ctx->rw)) return;
    if (library_retain(ctx->model, library_walk(ctx->model, ctx->scratch, NULL, NULL)))
        rewrite_commit(ctx->rw, "unneeded-functions", NULL);
}

/* Marks what follows an effect, or a read whose value is used: a caller's write must wait for that. */
static const bool *find_ordered_nodes(const Graph *body, Arena *arena)
{
    bool *ordered = NEW_ARRAY(arena, bool, body->id_limit);
    NodeList pending = {0};
    FOR_EACH_NODE(node, body) {
        Effect effect = node_effect(node);
        ordered[node->id] = effect < EFFECT_READS || (effect == EFFECT_READS && has_data_use(node));
        if (ordered[node->id]) VEC_PUSH(arena, &pending, node);
    }
    while (pending.count) {
        const Node *node = VEC_POP(&pending);
        FOR_EACH_USE(use, node) {
            if (!ordered[use->user->id]) VEC_PUSH(arena, &pending, use->user);
            ordered[use->user->id] = true;
        }
    }
    return ordered;
}

static bool is_idle(const Node *node, const bool *ordered)
{
    if (node_effect(node) <= EFFECT_READS) return !ordered[node->id];
    /* It adds nothing to the control results that it waits for. */
    FOR_EACH_INPUT(edge, node)
        if (ordered[edge->source->id] &&
            (!node_is_named(edge->source) || node_effect(edge->source) > EFFECT_READS))
            return false;
    return true;
}

static void drop_idle_control_results(PassCtx *ctx, Function *function)
{
    if (!function->control_results.count || !function->body || !rewrite_allowed(ctx->rw)) return;
    if (function->has_loose_effects && !function->results.count) return; /* see need_a_root in trim.c */
    const bool *ordered = find_ordered_nodes(function->body, ctx->scratch);
    NodeList idle = {0};
    size_t kept = 0;
    for (size_t i = 0; i < function->control_results.count; i++) {
        ControlResult result = function->control_results.items[i];
        if (is_idle(result.node, ordered))
            VEC_PUSH(ctx->scratch, &idle, result.node);
        else
            function->control_results.items[kept++] = result;
    }
    if (!idle.count) return;
    function->control_results.count = kept;
    for (size_t i = 0; i < idle.count; i++) idle.items[i]->role = NULL;
    function_update_signature(function);
    PassCtx inside = pass_ctx_for(ctx, function->body);
    inside.rw->orphans = idle;
    rewrite_commit(inside.rw, "idle-control-results", NULL);
}

/* A result goes only if no call uses it, so that the calls go on sharing their function. */
static void note_used_results(Site *site)
{
    bool **used = site->sweep->context;
    const Function *callee = site->call.callees[0];
    const bool *here = used_outputs(site->call.node, site->ctx->scratch);
    if (!used[callee->index])
        used[callee->index] = NEW_ARRAY(site->ctx->scratch, bool, callee->results.count);
    bool precedes_named = false;
    for (int32_t i = site->call.node->output_count; i-- > 0;) {
        precedes_named |= port_is_named(port_of(site->call.node, i));
        used[callee->index][i] |= here[i] || precedes_named;
    }
}

static void trim_call(Site *site)
{
    bool **used = site->sweep->context;
    if (call_duties(&site->call) & DUTY_GRADIENTS) return;
    drop_unread(site, used[site->call.callees[0]->index]);
}

static void sweep_once(Sweep *sweep, void (*edit)(Site *site))
{
    sweep->edit = edit;
    for (size_t i = 0; i < sweep->order.count; i++) sweep_graph(sweep, sweep->order.items[i]->body);
    sweep_graph(sweep, sweep->ctx->model->graph);
}

static Status run(PassCtx *ctx)
{
    if (!ctx->model->functions.count) return ST_OK;
    drop_unneeded_functions(ctx);
    separate_functions(ctx);
    Sweep sweep = {ctx, .kinds = PLAIN_CALLS};
    if (!sweep_begin(&sweep)) return ST_OK;
    int64_t rewrites = ctx->journal->rewrites;
    for (size_t i = 0; i < sweep.order.count; i++) drop_idle_control_results(ctx, sweep.order.items[i]);
    sweep.context = NEW_ARRAY(ctx->scratch, bool *, sweep.order.count);
    sweep_once(&sweep, note_used_results);
    sweep_once(&sweep, trim_call);

    if (ctx->journal->rewrites != rewrites) sweep_begin(&sweep);
    rewrites = ctx->journal->rewrites;
    merge_functions(ctx, sweep.order);
    if (ctx->journal->rewrites != rewrites) {
        drop_unneeded_functions(ctx);
        sweep_begin(&sweep);
    }
    infer_arguments(ctx->model, sweep.order, ctx->scratch);
    return ST_OK;
}

const Pass pass_library = {.name = "library",
                           .help =
                               "remove unneeded functions, arguments and results, and merge equal functions",
                           .level = 1,
                           .whole_model = true,
                           .keeps = ALL_DUTIES,
                           .run = run};
