/* A growing set of nodes that is closed under ancestors. It covers the nodes that exist when it is made. */
#ifndef GRAPHOPT_GRAPH_CALLS_ANCESTRY_H
#define GRAPHOPT_GRAPH_CALLS_ANCESTRY_H

#include "graph/ir/function.h"

typedef struct Ancestry {
    Arena *arena;
    bool *marked;
    uint32_t id_limit;
    NodeList nodes; /* breadth first from each addition, so the order depends on edges alone */
} Ancestry;

Ancestry ancestry_new(const Graph *graph, Arena *arena);
void ancestry_add(Ancestry *ancestry, Node *node);
void ancestry_add_all(Ancestry *ancestry, NodeList nodes);
void ancestry_add_control_results(Ancestry *ancestry, const Function *function);

/* The nodes that every kind of call runs: those that the results and control results depend on. */
Ancestry ancestry_of_roots(const Function *function, Arena *arena);

static inline bool ancestry_has(const Ancestry *ancestry, const Node *node)
{
    return node->id < ancestry->id_limit && ancestry->marked[node->id];
}

#endif
