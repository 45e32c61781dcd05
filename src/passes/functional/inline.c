/* Replaces calls by the bodies of their functions. Sound because the copy keeps the call's effects, their
 * order and its deadness (see expand.c). It works from the callers down, so each node is copied once. */
#include "passes/functional/expand.h"

/* For each function, its nodes once all its calls are inlined. A few small functions can make that
 * astronomical, and such a call is better left whole than inlined until the limit stops it. */
static int64_t *expanded_sizes(const Sweep *sweep)
{
    Arena *scratch = sweep->ctx->scratch;
    int64_t *sizes = NEW_ARRAY(scratch, int64_t, sweep->order.count);
    for (size_t i = 0; i < sweep->order.count; i++) {
        const Function *function = sweep->order.items[i];
        if (!function->body || function->is_recursive) continue;
        int64_t size = (int64_t)function->body->node_count;
        FOR_EACH_NODE(node, function->body) {
            Call call;
            if (!(PLAIN_CALLS & KIND_BIT(node_call_kind(node))) || !call_resolve(node, scratch, &call))
                continue;
            if (!checked_add(size, sizes[call.callees[0]->index], &size)) size = INT64_MAX;
        }
        sizes[function->index] = size;
    }
    return sizes;
}

static void forget_use(void *context, Function *function)
{
    (void)context;
    function->use_count--;
}

static void inline_call(Site *site)
{
    Function *callee = site->call.callees[0];
    Node *node = site->call.node;
    const int64_t *sizes = site->sweep->context;
    bool moves = function_is_private(callee);
    if (callee->is_pinned && node->graph->function) {
        pass_remark(site->ctx, node, "its function has to stay, so a copy would only add to the library");
    } else if (!moves && !sweep_has_room(site->sweep, sizes[callee->index])) {
        pass_remark(site->ctx, node, "its function would take the model past the limit on inlined nodes");
    } else if (expand_call(site, 0, "inline") && moves) {
        /* Nothing calls the old body now, so its own calls no longer count. */
        FOR_EACH_NODE(inner, callee->body) node_visit_functions(inner, forget_use, NULL);
    }
}

static void inline_into(void *sweep, Graph *graph)
{
    sweep_graph(sweep, graph);
}

static Status run(PassCtx *ctx)
{
    Sweep sweep = {ctx, PLAIN_CALLS, .edit = inline_call};
    if (!sweep_begin(&sweep)) return ST_OK;
    sweep.context = expanded_sizes(&sweep);
    library_walk(ctx->model, ctx->scratch, inline_into, &sweep);
    return ST_OK;
}

const Pass pass_inline = {.name = "inline",
                          .help = "replace calls by the bodies of their functions",
                          .level = 1,
                          .whole_model = true,
                          .run = run};
