/* Orders of nodes: for analyses, and for the file. */
#ifndef GRAPHOPT_GRAPH_ORDER_H
#define GRAPHOPT_GRAPH_ORDER_H

#include "graph/graph.h"

/* Every node after its inputs, back edges aside, and a loop's Exits as late as possible. Nodes on or behind
 * an illegal cycle are left out. Sets each `position`. The list stays intact through edits, until the next
 * call. */
NodeList graph_order(Graph *graph);

/* Moves each node that a pass built to just before its first user. The others keep their order. */
void graph_place_new_nodes(Graph *graph);

#endif
