/* Removes what is dead in every run, and the Switches and Merges that then choose nothing. Sound because the
 * facts call a node dead only if no feed can make it live, and because the live effects that dead nodes
 * referred to stay reachable. */
#include "passes/dead_branch/dead_branch.h"

#include "graph/edit/loop.h"
#include "graph/flow/order.h"

/* Dead nodes that the caller names stay, with their ancestors, as do those behind an edge that was not cut.
 */
static void remove_dead_nodes(PassCtx *ctx)
{
    NodeList dead = {0};
    NodeList pending = {0};
    bool *needed = NEW_ARRAY(ctx->scratch, bool, ctx->graph->id_limit);
    FOR_EACH_NODE(node, ctx->graph) {
        if (!(node->flags & NODE_DEAD)) continue;
        VEC_PUSH(ctx->scratch, &dead, node);
        bool is_needed = node_is_named(node);
        FOR_EACH_USE(use, node) is_needed |= !(use->user->flags & NODE_DEAD);
        if (is_needed) VEC_PUSH(ctx->scratch, &pending, node);
    }
    size_t needed_count = 0;
    while (pending.count) {
        const Node *node = VEC_POP(&pending);
        if (needed[node->id] || !(node->flags & NODE_DEAD)) continue;
        needed[node->id] = true;
        needed_count++;
        FOR_EACH_INPUT(edge, node) VEC_PUSH(ctx->scratch, &pending, edge->source);
    }
    if (needed_count == dead.count || !rewrite_allowed(ctx->rw)) return;
    for (size_t i = 0; i < dead.count; i++)
        if (!needed[dead.items[i]->id]) rewrite_remove(ctx->rw, dead.items[i]);
    rewrite_commit(ctx->rw, "dead-nodes", NULL);
}

/* The only port that can be live, or -1. */
static int32_t live_port(Node *node)
{
    int32_t live = -1;
    for (int32_t i = 0; i < node->output_count; i++) {
        if (port_is_dead(port_of(node, i))) continue;
        if (live >= 0) return -1;
        live = i;
    }
    return live;
}

static void remove_decided_switch(PassCtx *ctx, Node *node)
{
    int32_t taken = live_port(node);
    if (taken < 0 || node->data_count != 2 || node_is_fed(node) || node_output_type(node, 0) == DT_INVALID)
        return;
    FOR_EACH_USE(use, node)
        if (!edge_is_control(use) && use->port != taken) return;
    if (node->role && (node->role->fetched & ~(taken == 0 ? port_bit(0) : 0))) {
        pass_remark(ctx, node, "its branch is decided, but the caller fetches one of its ports");
        return;
    }
    if (taken != 0) {
        for (Edge *use = node->uses, *next = NULL; use; use = next) {
            next = use->next_use;
            if (use->port == taken) rewrite_move_use(ctx->rw, use, port_of(node, 0));
        }
    }
    rewrite_replace(ctx->rw, node, identity_in_place_of(ctx->rw, node, node_input(node, 0)));
    rewrite_commit(ctx->rw, "decided-switch", node);
}

static Status run(PassCtx *ctx)
{
    EffectSearch search = effect_search_new(ctx);
    dissolve_zero_trip_loops(&search);
    NodeList switches = graph_order_of(ctx->graph, node_is_switch, ctx->scratch);
    cut_dead_inputs(&search);
    if (ctx->graph->may_have_dead_nodes) remove_dead_nodes(ctx);
    for (size_t i = 0; i < switches.count && rewrite_allowed(ctx->rw); i++) {
        Node *node = sweep_up(switches, i);
        if (node_is_switch(node) && !(node->flags & (NODE_DEAD | NODE_REMOVED)))
            remove_decided_switch(ctx, node);
    }
    return ST_OK;
}

const Pass pass_dead_branch = {.name = "dead-branch",
                               .help = "remove branches never taken and loops never entered",
                               .level = 1,
                               .needs_facts = true,
                               .needs_op = node_is_control_flow,
                               .run = run};
