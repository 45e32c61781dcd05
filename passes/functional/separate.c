/* Gives calls their own copies of functions where sharing does harm. Sound because a copy is equal, and the
 * calls that one runtime makes go on sharing any state. */
#include "passes/functional/library.h"

typedef struct Separation {
    size_t function_count;   /* before any copy */
    Function **plain_copies; /* by index */
} Separation;

static bool has_variant(const ArgSignature *args, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (args[i].type == DT_VARIANT) return true;
    return false;
}

bool function_passes_lists(const Function *function)
{
    const Signature *signature = function->signature;
    return has_variant(signature->inputs, signature->input_count) ||
           has_variant(signature->outputs, signature->output_count);
}

static Function *copy_if_room(Sweep *sweep, Function *function)
{
    int64_t size = (int64_t)function->body->node_count;
    if (function->is_recursive || !sweep_has_room(sweep, size) || !rewrite_allowed(sweep->ctx->rw))
        return NULL;
    sweep->node_count += size;
    Function *copy = function_clone(function);
    VEC_PUSH(sweep->ctx->scratch, &sweep->order, copy);
    return copy;
}

/* Only sessions run the top-level graph, so what it calls need not keep the gradients that the object graph's
 * functions owe. All such callers share one copy. */
static void shed_gradients(Site *site, size_t index)
{
    Separation *separation = site->sweep->context;
    Function *callee = site->call.callees[index];
    if (!(callee->duties & DUTY_GRADIENTS)) return;
    if (callee->index >= separation->function_count) return;
    Function **copy = &separation->plain_copies[callee->index];
    if (!*copy) *copy = copy_if_room(site->sweep, callee);
    if (!*copy) return;
    (*copy)->duties &= ~(unsigned)DUTY_GRADIENTS;
    call_set_callee(site->ctx->rw, &site->call, index, *copy);
    rewrite_commit(site->ctx->rw, "shed-gradients", site->call.node);
}

/* TFLite's converter changes the types of a function that passes a TensorList once for each While or If that
 * names it, and fails the second time. */
static void own_list_function(Site *site, size_t index)
{
    Function *callee = site->call.callees[index];
    if (site->call.kind < CALL_IF || !function_passes_lists(callee)) return;
    bool is_decided = call_is_branch(&site->call) && call_has_one_callee(&site->call);
    if (callee->use_count == 1 || callee->keeps_state || is_decided) return;
    Function *copy = copy_if_room(site->sweep, callee);
    if (!copy) return;
    call_set_callee(site->ctx->rw, &site->call, index, copy);
    rewrite_commit(site->ctx->rw, "own-functions", site->call.node);
}

static void separate(Site *site)
{
    if (call_duties(&site->call)) return;
    for (size_t k = 0; k < site->call.callee_count; k++) {
        shed_gradients(site, k);
        own_list_function(site, k);
    }
}

void separate_functions(PassCtx *ctx)
{
    Sweep sweep = {ctx, ALL_CALLS, .edit = separate};
    if (!sweep_begin(&sweep)) return;
    Separation separation = {sweep.order.count, NEW_ARRAY(ctx->scratch, Function *, sweep.order.count)};
    sweep.context = &separation;
    sweep_graph(&sweep, ctx->model->graph);
    for (size_t i = separation.function_count; i-- > 0;) sweep_graph(&sweep, sweep.order.items[i]->body);
    for (size_t i = separation.function_count; i < sweep.order.count; i++)
        sweep_graph(&sweep, sweep.order.items[i]->body);
}
