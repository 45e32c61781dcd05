/* Replaces calls by the bodies of their functions. Sound because the copy keeps the call's effects, their
 * order and its deadness (see expand.c). It works from the callers down, so each node is copied once. */
#include "passes/functional/expand.h"

/* A few small functions can expand to an astronomical size. Where the limit is out of reach anyway, only
 * functions up to this size are copied, rather than filling the model until the limit stops it. */
enum { SMALL_FUNCTION = 64 };

typedef struct Sizes {
    int64_t *expanded; /* for each function, its nodes once all its calls are inlined */
    int64_t largest;   /* of any graph */
    bool has_pinned;   /* an object graph keeps many callers alive, and each would get its own copy */
} Sizes;

static int64_t measure(Sizes *sizes, const Graph *graph, Arena *scratch)
{
    int64_t size = (int64_t)graph->node_count;
    FOR_EACH_NODE(node, graph) {
        Call call;
        if (!(PLAIN_CALLS & KIND_BIT(node_call_kind(node))) || !call_resolve(node, scratch, &call)) continue;
        if (!checked_add(size, sizes->expanded[call.callees[0]->index], &size)) size = INT64_MAX;
    }
    sizes->largest = max_i64(sizes->largest, size);
    return size;
}

static Sizes measure_all(const Sweep *sweep)
{
    Arena *scratch = sweep->ctx->scratch;
    Sizes sizes = {.expanded = NEW_ARRAY(scratch, int64_t, sweep->order.count)};
    for (size_t i = 0; i < sweep->order.count; i++) {
        const Function *function = sweep->order.items[i];
        sizes.has_pinned |= function->is_pinned;
        if (function->body && !function->is_recursive)
            sizes.expanded[function->index] = measure(&sizes, function->body, scratch);
    }
    measure(&sizes, sweep->ctx->model->graph, scratch);
    return sizes;
}

static bool may_copy(const Sweep *sweep, const Function *function)
{
    const Sizes *sizes = sweep->context;
    int64_t size = sizes->expanded[function->index];
    return sweep_has_room(sweep, size) &&
           (size <= SMALL_FUNCTION || sizes->largest <= sweep->ctx->options->max_inlined_nodes);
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
    bool moves = function_is_private(callee);
    const Sizes *sizes = site->sweep->context;
    if (node->graph->function && !moves && sizes->has_pinned) {
        pass_remark(site->ctx, node,
                    "its function is shared or has to stay, so a copy would only add to the library");
    } else if (!moves && !may_copy(site->sweep, callee)) {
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
    Sizes sizes = measure_all(&sweep);
    sweep.context = &sizes;
    /* Whether a compiled function can do without XLA depends on its inputs. */
    for (size_t i = 0; i < sweep.order.count; i++)
        sweep.needs_facts |= (sweep.order.items[i]->duties & DUTY_COMPILES) != 0;
    library_walk(ctx->model, ctx->scratch, inline_into, &sweep);
    return ST_OK;
}

const Pass pass_inline = {.name = "inline",
                          .help = "replace calls by the bodies of their functions",
                          .level = 1,
                          .whole_model = true,
                          .keeps = DUTY_COMPILES,
                          .run = run};
