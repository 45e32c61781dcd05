#include "graph/calls/ancestry.h"

Ancestry ancestry_new(const Graph *graph, Arena *arena)
{
    return (Ancestry){arena, NEW_ARRAY(arena, bool, graph->id_limit), graph->id_limit, {0}};
}

static void mark(Ancestry *ancestry, Node *node)
{
    if (ancestry->marked[node->id]) return;
    ancestry->marked[node->id] = true;
    VEC_PUSH(ancestry->arena, &ancestry->nodes, node);
}

void ancestry_add(Ancestry *ancestry, Node *node)
{
    size_t next = ancestry->nodes.count;
    for (mark(ancestry, node); next < ancestry->nodes.count; next++) {
        const Node *reached = ancestry->nodes.items[next];
        FOR_EACH_INPUT(edge, reached) mark(ancestry, edge->source);
    }
}

void ancestry_add_all(Ancestry *ancestry, NodeList nodes)
{
    for (size_t i = 0; i < nodes.count; i++) ancestry_add(ancestry, nodes.items[i]);
}

void ancestry_add_control_results(Ancestry *ancestry, const Function *function)
{
    for (size_t i = 0; i < function->control_results.count; i++)
        ancestry_add(ancestry, function->control_results.items[i].node);
}

Ancestry ancestry_of_roots(const Function *function, Arena *arena)
{
    Ancestry ancestry = ancestry_new(function->body, arena);
    ancestry_add_all(&ancestry, function->results);
    ancestry_add_control_results(&ancestry, function);
    return ancestry;
}
