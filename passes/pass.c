#include "passes/pass.h"

#include "graph/calls/library.h"
#include "graph/flow/order.h"
#include "passes/targets/target.h"

/* Rules that undo each other would otherwise never stop. */
enum { REWRITES_PER_NODE = 100 };

/* For each op, a chain through the rules that name it, in the table's order. Links are indices plus one. */
typedef struct RuleIndex {
    const Rule *rules;
    uint16_t first[OP_CODE_COUNT];
    uint16_t *next;
    bool (*accepts)(const Node *node);
} RuleIndex;

static const Rule *apply_chain(PassCtx *ctx, const RuleIndex *index, OpCode op, Node *node)
{
    for (uint16_t link = index->first[op]; link; link = index->next[link - 1])
        if (index->rules[link - 1].apply(ctx, node)) return &index->rules[link - 1];
    return NULL;
}

static void apply_first_match(PassCtx *ctx, const RuleIndex *index, Node *node)
{
    OpCode op = node->op->code;
    if (!index->first[op] && !index->first[OP_UNKNOWN]) return;
    if (node_is_removed(node) || node_is_fed(node) || !node_is_well_typed(node)) return;
    if (node_steers_gradient(node)) return;
    if (index->accepts && !index->accepts(node)) return;
    if (ctx->options->target && reader_needs(ctx, node)) return;
    const Rule *fired = op == OP_UNKNOWN ? NULL : apply_chain(ctx, index, op, node);
    if (!fired) fired = apply_chain(ctx, index, OP_UNKNOWN, node);
    if (fired) rewrite_commit(ctx->rw, fired->name, node);
}

static NodeList nodes_with_rules(PassCtx *ctx, const RuleIndex *index)
{
    const Graph *graph = ctx->graph;
    bool *has_rule = NEW_ARRAY(ctx->scratch, bool, graph->op_counts.count);
    for (size_t i = 0; i < graph->op_counts.count; i++) {
        const Op *op = graph->op_counts.items[i].op;
        has_rule[i] = op && (index->first[OP_UNKNOWN] || index->first[op->code]);
    }
    return graph_order_of_indices(ctx->graph, has_rule, ctx->scratch);
}

Status apply_rules_where(PassCtx *ctx, const Rule *rules, size_t count, bool (*accepts)(const Node *node))
{
    RuleIndex index = {.rules = rules, .next = NEW_ARRAY(ctx->scratch, uint16_t, count), .accepts = accepts};
    for (size_t i = count; i-- > 0;) {
        index.next[i] = index.first[rules[i].op];
        index.first[rules[i].op] = (uint16_t)(i + 1);
    }

    Rewriter *rw = ctx->rw;
    NodeList order = nodes_with_rules(ctx, &index);
    int64_t limit = ctx->journal->rewrites + REWRITES_PER_NODE * (1 + (int64_t)ctx->graph->node_count);
    rw->worklist.count = 0;
    rw->tracks_work = true;
    for (size_t i = 0; i < order.count && rewrite_allowed(rw); i++) {
        Node *node = sweep_up(order, i);
        rw->swept = node->position + 1;
        limit += (int64_t)REWRITES_PER_NODE * node->input_count;
        apply_first_match(ctx, &index, node);
    }
    rw->swept = UINT32_MAX;
    for (size_t next = 0; next < rw->worklist.count; next++) {
        Node *node = rw->worklist.items[next];
        node->flags &= ~(uint32_t)NODE_QUEUED;
        if (rewrite_allowed(rw)) apply_first_match(ctx, &index, node);
        if (ctx->journal->rewrites > limit && rw->status == ST_OK)
            rw->status = fail(ctx->err, ST_BUG, "its rules keep rewriting '%.*s'", STR_ARG(node->name));
    }
    rw->tracks_work = false;
    return rw->status;
}

Status apply_rules(PassCtx *ctx, const Rule *rules, size_t count)
{
    return apply_rules_where(ctx, rules, count, NULL);
}

PassCtx pass_ctx_without_flow(const PassCtx *ctx, Graph *graph)
{
    PassCtx other = *ctx;
    other.graph = graph;
    other.rw = NEW(ctx->scratch, Rewriter);
    *other.rw = (Rewriter){.graph = graph, .journal = ctx->journal, .scratch = ctx->scratch, .err = ctx->err};
    other.rw->is_barred = graph_duties(graph) & ctx->avoids;
    return other;
}

PassCtx pass_ctx_for(const PassCtx *ctx, Graph *graph)
{
    flow_update(graph);
    return pass_ctx_without_flow(ctx, graph);
}

FunctionList pass_survey(const PassCtx *ctx)
{
    LastSurvey *last = ctx->survey;
    FunctionList order = {0};
    if (last->version == model_version(ctx->model) && last->rewrites == ctx->journal->rewrites) {
        for (size_t i = 0; i < last->order.count; i++) VEC_PUSH(ctx->scratch, &order, last->order.items[i]);
        return order;
    }
    order = library_survey(ctx->model, ctx->scratch);
    last->version = model_version(ctx->model);
    last->rewrites = ctx->journal->rewrites;
    last->order.count = 0;
    for (size_t i = 0; i < order.count; i++) VEC_PUSH(ctx->arena, &last->order, order.items[i]);
    return order;
}
