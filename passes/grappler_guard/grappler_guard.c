/* Grappler runs on our result, and some of its rewrites are right only for the graphs that Python builds.
 * Each such pattern is broken up, mostly by a veil, which Grappler neither removes nor looks through. Sound
 * because a veil passes its input on. scripts/check_hazards.py tries the patterns in TensorFlow. */
#include "passes/grappler_guard/grappler_guard.h"

#include "eval/infer.h"
#include "graph/flow/order.h"
#include "passes/grappler_guard/guard.h"

static void guard_each(Guard *guard, const Hazard *hazard)
{
    Graph *graph = guard->ctx->graph;
    if (!graph_has_op(graph, hazard->at) || (hazard->needs && !graph_has_op(graph, hazard->needs))) return;
    NodeList nodes = graph_order_of(graph, hazard->at, guard->ctx->scratch);
    for (size_t i = 0; i < nodes.count; i++)
        if (node_is_well_typed(sweep_up(nodes, i))) hazard->guard(guard, nodes.items[i]);
}

Status guard_against_grappler(PassCtx *ctx)
{
    static const Hazard *const tables[] = {fusion_hazards, port_hazards,   operand_hazards,
                                           feed_hazards,   effect_hazards, call_hazards};
    Guard guard = {.ctx = ctx};
    infer_facts(ctx->graph);
    for (size_t i = 0; i < COUNT(tables); i++)
        for (const Hazard *hazard = tables[i]; hazard->at; hazard++) guard_each(&guard, hazard);
    guard_triggers(&guard);
    if (!ctx->graph->function) guard_fed_nodes(&guard);
    return ctx->rw->status;
}
