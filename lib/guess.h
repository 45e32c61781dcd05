/* Guesses at how a graph is meant to be used, for inspect. Nothing that changes a model relies on them. */
#ifndef GRAPHOPT_LIB_GUESS_H
#define GRAPHOPT_LIB_GUESS_H

#include "graph/ir/graph.h"

/* The nodes that nothing consumes, less those that look like the machinery of saving and training. */
NodeList guess_outputs(const Graph *graph, Arena *arena);

/* For a placeholder that looks like a training flag, the value that it has when serving; else NULL. */
const char *guess_serving_value(const Node *placeholder, Arena *arena);

#endif
