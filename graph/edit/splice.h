/* Spells out one node as several that compute the same. Unlike the rewriter, this needs no valid graph and no
 * analysis, so a loader can use it. rewrite_finish puts the new nodes in their places. */
#ifndef GRAPHOPT_GRAPH_EDIT_SPLICE_H
#define GRAPHOPT_GRAPH_EDIT_SPLICE_H

#include "graph/edit/rewriter.h"

/* Adds a step on the node's device. One without inputs gets the node's control inputs, and so its frame. The
 * attributes must be complete. */
Port splice_before(Node *node, const char *hint, NodeSpec spec);

/* Makes the node the last step. It keeps its control inputs. */
void splice_end(Node *node, NodeSpec spec);

#endif
