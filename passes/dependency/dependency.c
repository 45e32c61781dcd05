/* Removes nodes and control edges that only order or gate other nodes, where that changes neither which
 * effects run, nor their order, nor what is dead. */
#include "passes/dependency/steps.h"
#include "passes/registry.h"

static bool is_no_op(const Node *node)
{
    return node_is(node, OP_NoOp);
}

static Status run(PassCtx *ctx)
{
    /* A NoOp hands its edges on, so along a chain of them the needless ones would pile up. */
    if (graph_has_op(ctx->graph, is_no_op)) drop_implied_controls(ctx);
    TRY(remove_idle_nodes(ctx));
    start_controls_early(ctx);
    drop_idle_controls(ctx);
    release_constants(ctx);
    release_operands(ctx);
    drop_implied_controls(ctx);
    return ST_OK;
}

const Pass pass_dependency = {
    .name = "dependency",
    .help = "remove NoOps, proven Asserts, and control edges that carry nothing",
    .level = 1,
    .needs_facts = true,
    .keeps = ALL_DUTIES,
    .run = run,
};
