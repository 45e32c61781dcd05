/* How two models differ in structure. Nodes and functions are matched by name. The order of nodes, attributes
 * and control inputs, the encoding of tensors and spelt-out defaults make no difference. */
#ifndef GRAPHOPT_LIB_COMPARISON_H
#define GRAPHOPT_LIB_COMPARISON_H

#include "formats/container.h"
#include "graph/ir/function.h"

/* Each function gives one line for each difference, such as `padding: "SAME" -> "VALID"`. */
typedef struct Comparison {
    Arena *arena;
    double tolerance; /* floats may differ by this, or above 1 by this fraction */
} Comparison;

StrList compare_nodes(const Comparison *c, const Node *a, const Node *b);

/* What lies outside the bodies' nodes. */
StrList compare_functions(const Comparison *c, const Function *a, const Function *b);

/* The producers, and if both come in a container, the signatures. */
StrList compare_surroundings(const Comparison *c, const Model *a, const Container *around_a, const Model *b,
                             const Container *around_b);

/* The graph or node of `other` that has the same name, or NULL. */
Graph *matching_graph(const Graph *graph, const Model *other);
Node *matching_node(const Node *node, const Model *other);

#endif
