/* A session that allows no soft placement runs a function on a device that is absent only if Grappler inlines
 * it. Grappler does not if the function has a stateful op that no control result waits for, as a call has
 * that lost its effects. */
#include "graph/calls/call_attrs.h"
#include "graph/calls/library.h"
#include "passes/grappler_guard/grappler_guard.h"
#include "passes/grappler_guard/guard.h"

static bool names_absent_device(GraphList graphs)
{
    for (size_t i = 0; i < graphs.count; i++)
        FOR_EACH_NODE(node, graphs.items[i])
            if (node->extra->device.size && !device_is_always_there(node->extra->device)) return true;
    return false;
}

static OpCode stateless_form(const Node *node)
{
    switch (node->op->code) {
    case OP_StatefulPartitionedCall: return OP_PartitionedCall;
    case OP_If: return OP_StatelessIf;
    case OP_While: return OP_StatelessWhile;
    default: return OP_UNKNOWN;
    }
}

static bool has_stateless_form(const Node *node)
{
    return stateless_form(node) != OP_UNKNOWN;
}

void guard_soft_placement(const PassCtx *outer)
{
    if (!outer->model->functions.count) return;
    GraphList graphs = graphs_of(outer->model, outer->scratch);
    if (!names_absent_device(graphs)) return;
    pass_survey(outer);
    for (size_t i = 0; i < graphs.count; i++) {
        if (!graphs.items[i]->function || !graph_has_op(graphs.items[i], has_stateless_form)) continue;
        PassCtx ctx = pass_ctx_for(outer, graphs.items[i]);
        Guard guard = {.ctx = &ctx};
        FOR_EACH_NODE(node, ctx.graph) {
            if (!has_stateless_form(node) || node_effect(node) != EFFECT_PURE) continue;
            guard_begin(&guard);
            rewrite_relabel(ctx.rw, node, model_builtin_op(ctx.model, stateless_form(node)), node->attrs);
            rewrite_commit(ctx.rw, "stateless-call", node);
        }
    }
}
