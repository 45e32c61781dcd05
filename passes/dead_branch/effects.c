/* Finds the live effects that only dead nodes lead to. */
#include "passes/dead_branch/dead_branch.h"

enum { STEPS_PER_NODE = 32, SPARE_STEPS = 100000 };

static bool is_live_effect(const Node *node)
{
    return (node->flags & NODE_AFTER_EFFECT) && !(node->flags & NODE_DEAD) && node_has_ordered_effect(node);
}

EffectSearch effect_search_new(PassCtx *ctx)
{
    Graph *graph = ctx->graph;
    EffectSearch search = {.ctx = ctx, .id_limit = graph->id_limit};
    if (!flow_has_state(graph)) return search;
    NodeList pending = {0};
    FOR_EACH_NODE(node, graph)
        if (is_live_effect(node)) VEC_PUSH(ctx->scratch, &pending, node);
    if (pending.count == 0) return search;

    search.steps_left = (int64_t)graph->node_count * STEPS_PER_NODE + SPARE_STEPS;
    search.follows_effect = NEW_ARRAY(ctx->scratch, bool, graph->id_limit);
    search.visited = NEW_ARRAY(ctx->scratch, uint32_t, graph->id_limit);
    while (pending.count) {
        const Node *node = VEC_POP(&pending);
        if (search.follows_effect[node->id]) continue;
        search.follows_effect[node->id] = true;
        FOR_EACH_USE(use, node) VEC_PUSH(ctx->scratch, &pending, use->user);
    }
    return search;
}

static bool follows_effect(const EffectSearch *search, const Node *node)
{
    return node->id < search->id_limit ? search->follows_effect[node->id] : node->flags & NODE_AFTER_EFFECT;
}

static bool first_visit(EffectSearch *search, const Node *node)
{
    if (node->id >= search->id_limit) return true;
    bool is_first = search->visited[node->id] != search->searches;
    search->visited[node->id] = search->searches;
    return is_first;
}

static bool is_live_in(Port port, const Frame *frame)
{
    return port.node->frame == frame && (!(port.node->flags & NODE_DEAD) || port_is_fed(port));
}

static bool note_found(EffectSearch *search, Port port, PortList *found)
{
    if (!port_is_fed(port)) port = control_of(port.node);
    VEC_PUSH(search->ctx->scratch, found, port);
    return !port_scope(port)->erratic; /* waiting for what may be absent could block */
}

bool find_effects_behind(EffectSearch *search, Ports roots, const Frame *frame, bool whole_loop,
                         PortList *found)
{
    if (!search->follows_effect) return true;
    Arena *scratch = search->ctx->scratch;
    search->searches++;
    search->pending.count = 0;
    for (size_t i = 0; i < roots.count; i++) {
        Port root = roots.items[i];
        if (!whole_loop && is_live_in(root, frame) && follows_effect(search, root.node)) {
            if (!note_found(search, root, found)) return false; /* the dead port of a live Switch */
        } else {
            VEC_PUSH(scratch, &search->pending, root);
        }
    }
    while (search->pending.count) {
        Port port = VEC_POP(&search->pending);
        const Node *node = port.node;
        if (!follows_effect(search, node) || !first_visit(search, node)) continue;
        bool stays_reachable = is_live_in(port, frame);
        if (stays_reachable && node_is_enter(node)) continue;
        if (!stays_reachable && (is_live_effect(node) || port_is_fed(port)))
            return false; /* in another frame */
        FOR_EACH_INPUT(edge, node) {
            Port source = edge_source(edge);
            if (--search->steps_left < 0) return false;
            if (!follows_effect(search, source.node)) continue;
            if (!whole_loop && edge_is_back_edge(edge) && node->frame == frame) return false;
            bool is_cut_off = is_live_in(source, frame) && (!stays_reachable || port_is_dead(source));
            if (!is_cut_off)
                VEC_PUSH(scratch, &search->pending, source);
            else if (!note_found(search, source, found))
                return false;
            if (is_cut_off && whole_loop) VEC_PUSH(scratch, &search->pending, source);
        }
    }
    return true;
}
