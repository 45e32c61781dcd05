/* Removes the nodes that nothing the caller names depends on. Sound because a run executes only the ancestors
 * of its fetches and targets. A function called by name also runs its other effects, so those stay. */
#include "passes/pass.h"

static bool is_root(const Node *node)
{
    return node_is_named(node) || (node->graph->function && node_effect(node) < EFFECT_READS);
}

static Status run(PassCtx *ctx)
{
    if (!rewrite_allowed(ctx->rw)) return ST_OK;
    bool *needed = NEW_ARRAY(ctx->scratch, bool, ctx->graph->id_limit);
    NodeList pending = {0};
    size_t needed_count = 0;
    FOR_EACH_NODE(node, ctx->graph) {
        needed[node->id] = is_root(node);
        if (needed[node->id]) VEC_PUSH(ctx->scratch, &pending, node);
    }
    for (; pending.count; needed_count++) {
        const Node *node = VEC_POP(&pending);
        FOR_EACH_INPUT(edge, node) {
            if (!needed[edge->source->id]) VEC_PUSH(ctx->scratch, &pending, edge->source);
            needed[edge->source->id] = true;
        }
    }
    if (needed_count == ctx->graph->node_count) return ST_OK;

    FOR_EACH_NODE(node, ctx->graph)
        if (!needed[node->id]) rewrite_remove(ctx->rw, node);
    rewrite_commit(ctx->rw, "unneeded", NULL);
    return ST_OK;
}

const Pass pass_prune = {.name = "prune",
                         .help = "remove what the outputs do not need",
                         .level = 1,
                         .only_prunes = true,
                         .run = run};
