/* Which nodes may be run where they otherwise would not be, as before a loop that has no trips. */
#ifndef GRAPHOPT_GRAPH_FLOW_SPECULATION_H
#define GRAPHOPT_GRAPH_FLOW_SPECULATION_H

#include "graph/ir/node.h"

/* Whether a well-typed node is cheap and cannot fail on any inputs that agree with their facts. */
bool node_is_harmless(const Node *node);

#endif
