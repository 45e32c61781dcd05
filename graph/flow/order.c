#include "graph/flow/order.h"

#include "graph/ir/node.h"

/* Nodes are taken in the file's order where their inputs allow, which keeps a sweep close to sequential in
 * memory. A node that a pass built is taken with its first user, as it will be in the output. An Exit waits
 * for its loop's back edges, so that a loop comes whole before what follows it. */
typedef struct Sorter {
    Arena *arena;
    NodeList *order;
    NodeDigest *digests;
    uint8_t *state;    /* by id */
    uint32_t *waiting; /* by id: the inputs that a node, once the sweep has passed it, still waits for */
    NodeList ready, exits, unswept;
    VEC(const Edge *) back_edges; /* into placed Merges; the source of the last one is not placed yet */
} Sorter;

_Static_assert(OP_CODE_COUNT < 1 << 15, "a digest holds the index of any op");

enum { SWEPT = 1, AWAITED = 2, PLACED = 4 };

static bool is_placed(const Sorter *sorter, const Node *node)
{
    return sorter->state[node->id] & PLACED;
}

static void make_ready(Sorter *sorter, Node *node)
{
    VEC_PUSH(sorter->arena, node_is_exit(node) ? &sorter->exits : &sorter->ready, node);
}

static void track_back_edges(Sorter *sorter, const Node *placed)
{
    if (node_is_merge(placed)) {
        FOR_EACH_INPUT(edge, placed)
            if (edge_is_back_edge(edge) && !is_placed(sorter, edge->source))
                VEC_PUSH(sorter->arena, &sorter->back_edges, edge);
    }
    while (sorter->back_edges.count && is_placed(sorter, VEC_LAST(&sorter->back_edges)->source))
        sorter->back_edges.count--;
}

/* The position of the Enter behind the Exit's Switch and Merge; 0 if it is wired in another way. */
static uint32_t start_of_loop(const Sorter *sorter, const Node *exit)
{
    if (exit->input_count == 0 || exit->inputs[0].source->input_count == 0) return 0;
    const Node *merge = exit->inputs[0].source->inputs[0].source;
    for (int32_t i = 0; i < merge->input_count && i < 2; i++) {
        const Node *enter = merge->inputs[i].source;
        if (node_is_enter(enter) && is_placed(sorter, enter)) return enter->position;
    }
    return 0;
}

/* Frames are not known yet, so a Merge that came before the loop's Enter is taken for an outer loop's. A
 * wrong guess only costs time. */
static bool release_exit(Sorter *sorter)
{
    if (!sorter->exits.count) return false;
    const Node *exit = VEC_LAST(&sorter->exits);
    if (sorter->back_edges.count &&
        VEC_LAST(&sorter->back_edges)->user->position >= start_of_loop(sorter, exit))
        return false;
    VEC_PUSH(sorter->arena, &sorter->ready, VEC_POP(&sorter->exits));
    return true;
}

static void wake_users(Sorter *sorter, const Node *node)
{
    FOR_EACH_USE(use, node) {
        uint32_t *waiting = &sorter->waiting[use->user->id];
        if (*waiting > 0 && !edge_is_back_edge(use) && --*waiting == 0) make_ready(sorter, use->user);
    }
}

static inline void place(Sorter *sorter, Node *node)
{
    node->position = (uint32_t)sorter->order->count;
    sorter->digests[node->position] = (NodeDigest){node->op->index, node_has_controls(node)};
    sorter->order->items[sorter->order->count++] = node;
    sorter->state[node->id] |= PLACED;
    if (node_is_merge(node) || node_is_next_iteration(node)) track_back_edges(sorter, node);
    if (sorter->state[node->id] & AWAITED) wake_users(sorter, node);
}

static void place_ready(Sorter *sorter)
{
    while (sorter->ready.count || release_exit(sorter)) place(sorter, VEC_POP(&sorter->ready));
}

static void sweep_over(Sorter *sorter, Node *node)
{
    if (sorter->state[node->id] & SWEPT) return;
    sorter->state[node->id] |= SWEPT;
    uint32_t unplaced = 0;
    FOR_EACH_INPUT(edge, node) {
        Node *source = edge->source;
        if (is_placed(sorter, source) || edge_is_back_edge(edge) || (source->flags & NODE_MISSING)) continue;
        sorter->state[source->id] |= AWAITED;
        unplaced++;
        if ((source->flags & (NODE_NEW | NODE_REMOVED)) == NODE_NEW)
            VEC_PUSH(sorter->arena, &sorter->unswept, source);
    }
    sorter->waiting[node->id] = unplaced;
    if (unplaced > 0) return;
    if (node_is_exit(node))
        make_ready(sorter, node);
    else
        place(sorter, node);
    if (sorter->ready.count || sorter->exits.count) place_ready(sorter);
}

NodeList graph_order(Graph *graph)
{
    if (graph->order_version == graph->version) return graph->order;
    graph->order.count = 0;
    VEC_RESERVE(graph->arena, &graph->order, graph->node_count);
    VEC_RESERVE(graph->arena, &graph->digests, graph->node_count);

    Arena scratch = {0};
    Sorter sorter = {.arena = &scratch,
                     .order = &graph->order,
                     .digests = graph->digests.items,
                     .state = NEW_ARRAY(&scratch, uint8_t, graph->id_limit),
                     .waiting = NEW_ARRAY(&scratch, uint32_t, graph->id_limit)};
    FOR_EACH_NODE(node, graph) {
        for (Node *next = node; next; next = sorter.unswept.count ? VEC_POP(&sorter.unswept) : NULL)
            sweep_over(&sorter, next);
    }
    while (sorter.exits.count) {
        VEC_PUSH(&scratch, &sorter.ready, VEC_POP(&sorter.exits));
        place_ready(&sorter);
    }
    arena_free(&scratch);
    graph->order_version = graph->version;
    return graph->order;
}

NodeList graph_order_of_indices(Graph *graph, const bool *wanted, Arena *arena)
{
    size_t count = 0;
    for (size_t i = 0; i < graph->op_counts.count; i++)
        if (wanted[i]) count += graph->op_counts.items[i].count;
    NodeList chosen = {0};
    if (count == 0) return chosen;
    NodeList order = graph_order(graph);
    VEC_RESERVE(arena, &chosen, count);
    for (size_t i = 0; i < order.count; i++)
        if (wanted[graph->digests.items[i].op_index]) chosen.items[chosen.count++] = order.items[i];
    return chosen;
}

NodeList graph_order_of(Graph *graph, bool (*wanted)(const Node *node), Arena *arena)
{
    bool *indices = NEW_ARRAY(arena, bool, graph->op_counts.count);
    for (size_t i = 0; i < graph->op_counts.count; i++) indices[i] = graph_op_satisfies(graph, i, wanted);
    return graph_order_of_indices(graph, indices, arena);
}

NodeList graph_order_with_controls(Graph *graph, Arena *arena)
{
    NodeList order = graph_order(graph);
    size_t count = 0;
    for (size_t i = 0; i < order.count; i++) count += graph->digests.items[i].has_controls;
    NodeList chosen = {0};
    VEC_RESERVE(arena, &chosen, count);
    for (size_t i = 0; chosen.count < count; i++)
        if (graph->digests.items[i].has_controls) chosen.items[chosen.count++] = order.items[i];
    return chosen;
}

typedef struct Visit {
    Node *node;
    int32_t next_input;
} Visit;

void graph_place_new_nodes(Graph *graph)
{
    Arena scratch = {0};
    NodeList roots = graph->nodes;
    roots.items = arena_copy(&scratch, roots.items, roots.count, sizeof(Node *));
    bool *seen = NEW_ARRAY(&scratch, bool, graph->id_limit);
    VEC(Visit) path = {0};
    graph->nodes.count = 0;
    for (size_t i = 0; i < roots.count; i++) {
        Node *root = sweep_up(roots, i);
        if (node_is_removed(root) || seen[root->id]) continue;
        seen[root->id] = true;
        VEC_PUSH(&scratch, &path, (Visit){root, 0});
        while (path.count) {
            Visit *visit = &path.items[path.count - 1];
            if (visit->next_input == visit->node->input_count) {
                visit->node->flags &= ~(uint32_t)NODE_NEW;
                graph->nodes.items[graph->nodes.count++] = VEC_POP(&path).node;
                continue;
            }
            const Edge *edge = &visit->node->inputs[visit->next_input++];
            if (!(edge->source->flags & NODE_NEW) || seen[edge->source->id] || edge_is_back_edge(edge))
                continue;
            seen[edge->source->id] = true;
            VEC_PUSH(&scratch, &path, (Visit){edge->source, 0});
        }
    }
    arena_free(&scratch);
}
