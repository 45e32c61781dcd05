/* Which of a container's initializers a GraphDef that is cut out of it still needs. */
#ifndef GRAPHOPT_LIB_INITIALIZERS_H
#define GRAPHOPT_LIB_INITIALIZERS_H

#include "graph/ir/model.h"

/* A tensor or op that a container names; its node is NULL if the graph has none such. */
Port lookup_port(const Graph *graph, Str name);

/* The nodes that the named init ops group together. */
NodeList initializers_of(const Graph *graph, StrList init_ops, Arena *arena);

/* What stands for those where nothing names them: the nodes that fill a table, but not from a checkpoint, and
 * those that --state=keep added. */
NodeList state_loaders(const Graph *graph, Arena *arena);

bool makes_anonymous_table(const Node *node);

typedef struct NeededState {
    NodeList initializers; /* those that the caller does not run already */
    const bool *is_needed; /* by node id: whether the caller or one of those runs it */
} NeededState;

/* Finds the initializers that act on a table or variable which `roots` depend on. */
NeededState find_needed_state(Model *model, NodeList initializers, NodeList roots, Arena *arena);

/* By node id: whether the node is among `roots` or their ancestors. */
bool *find_ancestors(const Graph *graph, NodeList roots, Arena *arena);

#endif
