#include "passes/functional/objection.h"

#include "eval/infer_calls.h"
#include "graph/calls/call_attrs.h"

typedef struct DeviceSearch {
    bool *pins_device;
    bool found;
} DeviceSearch;

static void look_into(void *context, Function *function)
{
    DeviceSearch *search = context;
    search->found |= search->pins_device[function->index];
}

/* Marks each function that asks, itself or through a call, for a device that may be absent. */
static void find_pinned_devices(Sweep *sweep)
{
    sweep->pins_device_count = sweep->ctx->model->functions.count;
    DeviceSearch search = {NEW_ARRAY(sweep->ctx->scratch, bool, sweep->pins_device_count), false};
    for (size_t i = 0; i < sweep->order.count; i++) {
        NodeList nodes = function_nodes(sweep->order.items[i]);
        search.found = false;
        for (size_t k = 0; k < nodes.count && !search.found; k++) {
            if (node_is_removed(nodes.items[k])) continue;
            search.found = !device_is_always_there(nodes.items[k]->extra->device);
            node_visit_functions(nodes.items[k], look_into, &search);
        }
        search.pins_device[sweep->order.items[i]->index] = search.found;
    }
    sweep->pins_device = search.pins_device;
}

static bool relies_on_soft_placement(Site *site, const Function *callee)
{
    Sweep *sweep = site->sweep;
    if (!call_has_soft_placement(site->call.node)) return false;
    if (!sweep->pins_device) find_pinned_devices(sweep);
    return !device_is_always_there(site->call.node->extra->device) ||
           callee->index >= sweep->pins_device_count || sweep->pins_device[callee->index];
}

/* Whatever the session says, TensorFlow optimizes the function of a partitioned call by the call's own
 * configuration, which moves rounding. It inlines the calls within that function by itself. */
static bool has_own_optimizer(const Node *node)
{
    return !node->graph->function && node_attr_string(node, "config_proto").size;
}

static const char *compiler_objection(const Site *site, size_t callee)
{
    const PassCtx *ctx = site->ctx;
    if (ctx->options->keep_xla_functions) return "its function is to be compiled by XLA";
    if (ctx->options->level < 2) return "XLA rounds differently, so only -O2 inlines its function";
    const Node *node = node_needing_compiler(&site->call, callee, ctx->scratch);
    if (!node) return NULL;
    return str_format(ctx->scratch,
                      "its function may not run the same without XLA, because of the %.*s '%.*s'",
                      STR_ARG(node->op->name), STR_ARG(node->name))
        .data;
}

static const char *objection(Site *site, size_t callee)
{
    const Call *call = &site->call;
    bool must_go = site->ctx->options->target != NULL;
    if (site->ctx->options->level < 2 && !must_go && has_own_optimizer(call->node))
        return "TensorFlow optimizes its function at run time and may round differently, so only -O2 inlines "
               "it";
    if (relies_on_soft_placement(site, call->callees[callee]))
        return "it allows soft placement, and a device that it uses may be absent; strip-devices removes "
               "those";
    if (call_asks_for_compiler(call)) return compiler_objection(site, callee);
    return !must_go && call_is_marked_noinline(call, callee) ? "its function is marked _noinline" : NULL;
}

bool call_must_stay(Site *site, size_t callee)
{
    const char *reason = objection(site, callee);
    if (reason) pass_remark(site->ctx, site->call.node, "%s", reason);
    return reason != NULL;
}
