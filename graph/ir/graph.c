#include "graph/ir/graph.h"

#include "base/buffer.h"

const NodeExtra no_extra;

const Edge no_inputs[1];

void graph_reserve(Graph *graph, size_t node_count)
{
    size_t with_room = node_count + node_count / 16; /* so that a few new nodes do not double the tables */
    VEC_RESERVE(graph->arena, &graph->nodes, with_room);
    map_reserve(&graph->names, with_room);
}

bool graph_op_satisfies(const Graph *graph, size_t index, bool (*wanted)(const Node *node))
{
    static const OpDef opaque = {.effect = EFFECT_OBSERVABLE};
    static const Op other = {.def = &opaque};
    const OpTally *counted = &graph->op_counts.items[index];
    if (counted->count == 0) return false;
    Node sample = {.op = index ? counted->op : &other,
                   .inputs = (Edge *)no_inputs,
                   .extra = &no_extra,
                   .graph = (Graph *)graph};
    return wanted(&sample);
}

bool graph_has_op(const Graph *graph, bool (*wanted)(const Node *node))
{
    for (size_t i = 0; i < graph->op_counts.count; i++)
        if (graph_op_satisfies(graph, i, wanted)) return true;
    return false;
}

Node *graph_find(const Graph *graph, Str name)
{
    Node *node = map_get(&graph->names, name);
    return node && !(node->flags & (NODE_REMOVED | NODE_MISSING)) ? node : NULL;
}

Str parse_input_name(Str text, int32_t *port, bool *spells_port)
{
    *port = 0;
    *spells_port = false;
    if (text.size && text.data[0] == '^') {
        *port = CONTROL_PORT;
        return str_drop(text, 1);
    }
    size_t digits = text.size;
    while (digits > 0 && text.data[digits - 1] >= '0' && text.data[digits - 1] <= '9') digits--;
    if (digits < 2 || text.data[digits - 1] != ':' || !str_to_index(str_drop(text, digits), port))
        return text;
    *spells_port = true;
    return (Str){text.data, digits - 1};
}

Str graph_fresh_name(Graph *graph, Str wanted)
{
    if (!map_get(&graph->names, wanted)) return str_copy(graph->arena, wanted);
    /* Counting on from the last suffix keeps many requests for one name linear. */
    size_t **last = (size_t **)map_slot_copying(&graph->name_counts, wanted);
    if (!*last) *last = NEW(graph->arena, size_t);
    Buffer name = {.arena = graph->arena};
    do {
        name.size = 0;
        buffer_add(&name, wanted);
        buffer_add_char(&name, '_');
        buffer_add_int(&name, (int64_t)++ * *last);
    } while (map_get(&graph->names, buffer_str(&name)));
    return buffer_str(&name);
}

void graph_compact(Graph *graph)
{
    if (graph->nodes.count == graph->node_count) return;
    size_t kept = 0;
    FOR_EACH_NODE(node, graph) graph->nodes.items[kept++] = node;
    graph->nodes.count = kept;
}
