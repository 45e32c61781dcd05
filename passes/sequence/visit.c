/* Finds the loops of a model, and completes the view of each. */
#include "eval/infer.h"
#include "graph/calls/library.h"
#include "graph/flow/order.h"
#include "passes/sequence/counting.h"
#include "passes/sequence/form.h"
#include "passes/sequence/outputs.h"
#include "passes/sequence/shapes.h"

typedef struct Visitor {
    PassCtx *ctx;
    void (*visit)(Loop *loop);
    Arena arena;
} Visitor;

static bool is_pure(const Loop *loop, const Member *member)
{
    const Node *node = member->node;
    if (member->variable || member->entry || member->alias.node) return true;
    if (node_is_enter(node) || node_is_exit(node)) return false; /* a loop within has no members here */
    return (node_effect(node) == EFFECT_PURE && !(node->flags & NODE_PINNED)) || writes_output(loop, node);
}

static bool succeeds_without_trips(const Loop *loop)
{
    bool succeeds = !loop->is_pure || loop->is_awaited;
    for (size_t i = 0; i < loop->variables.count; i++) {
        const Variable *variable = loop->variables.items[i];
        bool fails = variable->output && variable->output->when_empty == EMPTY_FAILS && !variable->is_awaited;
        succeeds |= variable_end_is_used(variable) && !fails;
    }
    return succeeds;
}

static Loop new_loop(Visitor *visitor)
{
    Arena *arena = &visitor->arena;
    arena_reset(arena);
    return (Loop){.ctx = visitor->ctx,
                  .arena = arena,
                  .out.rw = visitor->ctx->rw,
                  .by_node.arena = arena,
                  .size_holders.arena = arena};
}

static void offer(const Visitor *visitor, Loop *loop)
{
    link_members(loop);
    infer_members(loop);
    find_bounds(loop);
    find_outputs(loop);
    loop->is_pure = true;
    for (size_t i = 0; i < loop->members.count; i++) loop->is_pure &= is_pure(loop, loop->members.items[i]);
    loop->may_be_empty = loop->trips <= 0 && succeeds_without_trips(loop);
    visitor->visit(loop);
}

static bool is_while(const Node *node)
{
    return node_is(node, OP_While) || node_is(node, OP_StatelessWhile);
}

static bool is_loop(const Node *node)
{
    return is_while(node) || node_is(node, OP_LoopCond);
}

static void visit_whiles(Visitor *visitor, NodeList nodes)
{
    for (size_t i = 0; i < nodes.count && rewrite_allowed(visitor->ctx->rw);) {
        Node *node = nodes.items[i];
        Loop loop = new_loop(visitor);
        if (!node_is_removed(node) && !node_input_frame(node)->is_faulty && open_while(&loop, node))
            offer(visitor, &loop);
        if (!loop.must_reopen) i++;
    }
}

static NodeList *nodes_by_frame(Graph *graph, Arena *arena)
{
    NodeList order = graph_order(graph);
    NodeList *lists = NEW_ARRAY(arena, NodeList, flow_frames(graph).count + 1);
    for (size_t i = 0; i < order.count; i++) {
        Node *node = sweep_up(order, i);
        uint32_t own = node->frame->number, inputs = node_input_frame(node)->number;
        if (own) VEC_PUSH(arena, &lists[own], node);
        if (inputs && inputs != own) VEC_PUSH(arena, &lists[inputs], node);
    }
    return lists;
}

/* An edit adds nodes to the frame around the loop, whose list is then out of date. */
static void visit_frames(Visitor *visitor)
{
    PassCtx *ctx = visitor->ctx;
    FrameList frames = flow_frames(ctx->graph);
    if (!frames.count) return;
    const NodeList *nodes = nodes_by_frame(ctx->graph, ctx->scratch);
    bool *is_stale = NEW_ARRAY(ctx->scratch, bool, frames.count + 1);
    for (size_t i = frames.count; i-- > 0 && rewrite_allowed(ctx->rw);) {
        Frame *frame = frames.items[i];
        Loop loop = new_loop(visitor);
        if (!is_stale[frame->number] && open_frame(&loop, frame, nodes[frame->number])) offer(visitor, &loop);
        is_stale[frame->parent->number] |= loop.is_edited || is_stale[frame->number];
    }
}

static Status visit_graph(Visitor *visitor, const PassCtx *outer, Graph *graph)
{
    infer_facts(graph);
    PassCtx ctx = pass_ctx_for(outer, graph);
    visitor->ctx = &ctx;
    uint64_t version = graph->version;
    visit_frames(visitor);
    if (graph->version == version) visit_whiles(visitor, graph_order_of(graph, is_while, ctx.scratch));
    visitor->ctx = NULL;
    graph_compact(graph);
    return ctx.rw->status;
}

Status visit_loops(PassCtx *ctx, bool (*wanted)(const Node *node), void (*visit)(Loop *loop))
{
    Visitor visitor = {.visit = visit};
    GraphList graphs = graphs_of(ctx->model, ctx->scratch);
    Status status = ST_OK;
    bool is_surveyed = false;
    for (size_t i = 0; i < graphs.count && status == ST_OK; i++) {
        Graph *graph = graphs.items[i];
        if (!graph_has_op(graph, is_loop) || (wanted && !graph_has_op(graph, wanted))) continue;
        if (!is_surveyed) pass_survey(ctx);
        is_surveyed = true;
        status = visit_graph(&visitor, ctx, graph);
    }
    arena_free(&visitor.arena);
    return status;
}
