/* Orders of nodes: for analyses, and for the file. */
#ifndef GRAPHOPT_GRAPH_FLOW_ORDER_H
#define GRAPHOPT_GRAPH_FLOW_ORDER_H

#include "graph/ir/graph.h"

/* Every node after its inputs, back edges aside, and a loop's Exits after its body. Nodes on or behind
 * an illegal cycle are left out. Sets each `position`. The list stays intact through edits, until the next
 * call. */
NodeList graph_order(Graph *graph);

/* Parts of that order, chosen without touching the other nodes: those whose op satisfies `wanted`, as for
 * graph_has_op; those whose Op.index is set in `wanted`; and those that have control inputs. */
NodeList graph_order_of(Graph *graph, bool (*wanted)(const Node *node), Arena *arena);
NodeList graph_order_of_indices(Graph *graph, const bool *wanted, Arena *arena);
NodeList graph_order_with_controls(Graph *graph, Arena *arena);

/* Moves each node that a pass built to just before its first user. The others keep their order. */
void graph_place_new_nodes(Graph *graph);

#endif
