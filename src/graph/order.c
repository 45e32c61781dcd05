#include "graph/order.h"

#include "graph/node.h"

/* Nodes are taken in the file's order where their inputs allow, which keeps a sweep close to sequential in
 * memory. An Exit waits until nothing else is ready, so that a loop comes whole before what follows it. */
typedef struct Sorter {
    Arena *arena;
    NodeList *order;
    uint8_t *state;    /* by id */
    uint32_t *waiting; /* by id: the inputs that a node, once the sweep has passed it, still waits for */
    NodeList ready, exits;
} Sorter;

enum { UNPLACED, AWAITED, PLACED };

static void make_ready(Sorter *sorter, Node *node)
{
    VEC_PUSH(sorter->arena, node_is_exit(node) ? &sorter->exits : &sorter->ready, node);
}

static void place_ready(Sorter *sorter)
{
    while (sorter->ready.count) {
        Node *node = VEC_POP(&sorter->ready);
        node->position = (uint32_t)sorter->order->count;
        sorter->order->items[sorter->order->count++] = node;
        bool is_awaited = sorter->state[node->id] == AWAITED;
        sorter->state[node->id] = PLACED;
        if (!is_awaited) continue;
        FOR_EACH_USE(use, node) {
            uint32_t *waiting = &sorter->waiting[use->user->id];
            if (!edge_is_back_edge(use) && *waiting > 0 && --*waiting == 0) make_ready(sorter, use->user);
        }
    }
}

static void sweep_over(Sorter *sorter, Node *node)
{
    uint32_t unplaced = 0;
    FOR_EACH_INPUT(edge, node) {
        const Node *source = edge->source;
        if (sorter->state[source->id] == PLACED || edge_is_back_edge(edge) || (source->flags & NODE_MISSING))
            continue;
        sorter->state[source->id] = AWAITED;
        unplaced++;
    }
    sorter->waiting[node->id] = unplaced;
    if (unplaced == 0) make_ready(sorter, node);
    place_ready(sorter);
}

NodeList graph_order(Graph *graph)
{
    if (graph->order_version == graph->version) return graph->order;
    graph->order.count = 0;
    VEC_RESERVE(graph->arena, &graph->order, graph->node_count);

    Arena scratch = {0};
    Sorter sorter = {.arena = &scratch,
                     .order = &graph->order,
                     .state = NEW_ARRAY(&scratch, uint8_t, graph->id_limit),
                     .waiting = NEW_ARRAY(&scratch, uint32_t, graph->id_limit)};
    FOR_EACH_NODE(node, graph) sweep_over(&sorter, node);
    while (sorter.exits.count) {
        VEC_PUSH(&scratch, &sorter.ready, VEC_POP(&sorter.exits));
        place_ready(&sorter);
    }
    arena_free(&scratch);
    graph->order_version = graph->version;
    return graph->order;
}

typedef struct Visit {
    Node *node;
    int32_t next_input;
} Visit;

void graph_place_new_nodes(Graph *graph)
{
    Arena scratch = {0};
    NodeList roots = {0};
    bool any_new = false;
    FOR_EACH_NODE(node, graph) any_new |= (node->flags & NODE_NEW) != 0;
    if (!any_new) {
        graph_compact(graph);
        return;
    }
    VEC_RESERVE(&scratch, &roots, graph->node_count);
    FOR_EACH_NODE(node, graph) roots.items[roots.count++] = node;

    bool *seen = NEW_ARRAY(&scratch, bool, graph->id_limit);
    VEC(Visit) path = {0};
    graph->nodes.count = 0;
    for (size_t i = 0; i < roots.count; i++) {
        if (seen[roots.items[i]->id]) continue;
        seen[roots.items[i]->id] = true;
        VEC_PUSH(&scratch, &path, (Visit){roots.items[i], 0});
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
