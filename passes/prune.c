/* Removes the nodes that nothing the caller names depends on. Sound because a run executes only the ancestors
 * of its fetches and targets. A function called by name also runs its other effects, so those stay. */
#include "passes/pass.h"

static bool is_root(const Node *node)
{
    return node_is_named(node) || (node->graph->function && node_effect(node) < EFFECT_READS);
}

typedef enum Need { NOT_REACHED, PASSED, NEEDED } Need;

typedef struct Search {
    Arena *scratch;
    uint8_t *needs; /* by id */
    NodeList late;  /* found to be needed after the sweep had passed them */
} Search;

static void need_inputs(Search *search, const Node *node)
{
    FOR_EACH_INPUT(edge, node) {
        uint8_t *need = &search->needs[edge->source->id];
        if (*need == PASSED) VEC_PUSH(search->scratch, &search->late, edge->source);
        *need = NEEDED;
    }
}

/* Most inputs come earlier in the file, so sweeping it backwards finds them in the order of memory. */
static size_t count_needed(Search *search, NodeList nodes)
{
    size_t count = 0;
    for (size_t i = nodes.count; i-- > 0;) {
        const Node *node = sweep_down(nodes, i);
        if (node_is_removed(node)) continue;
        uint8_t *need = &search->needs[node->id];
        *need = *need == NEEDED || is_root(node) ? NEEDED : PASSED;
        if (*need == PASSED) continue;
        need_inputs(search, node);
        for (count++; search->late.count; count++) need_inputs(search, VEC_POP(&search->late));
    }
    return count;
}

static Status run(PassCtx *ctx)
{
    if (!rewrite_allowed(ctx->rw)) return ST_OK;
    Search search = {ctx->scratch, NEW_ARRAY(ctx->scratch, uint8_t, ctx->graph->id_limit), {0}};
    if (count_needed(&search, ctx->graph->nodes) == ctx->graph->node_count) return ST_OK;

    FOR_EACH_NODE(node, ctx->graph)
        if (search.needs[node->id] != NEEDED) rewrite_remove(ctx->rw, node);
    rewrite_commit(ctx->rw, "unneeded", NULL);
    return ST_OK;
}

const Pass pass_prune = {.name = "prune",
                         .help = "remove what the outputs do not need",
                         .level = 1,
                         .only_prunes = true,
                         .keeps = ALL_DUTIES,
                         .run = run};
