/* Edits that keep the use lists true and nothing else. They are for loaders and the rewriter; no pass can
 * include this. */
#ifndef GRAPHOPT_GRAPH_IR_RAW_EDIT_H
#define GRAPHOPT_GRAPH_IR_RAW_EDIT_H

#include "graph/ir/graph.h"

/* Borrows the name and the list of attributes. A repeated name is flagged for the verifier. */
Node *graph_add_node(Graph *graph, Str name, const Op *op, AttrList attrs);

/* For loaders, once every node is added: the node of that name, or a NODE_MISSING stand-in. */
Node *graph_resolve(Graph *graph, Str name);

/* Each may move the node's edges. */
void node_reserve_inputs(Node *node, int32_t count);
Edge *node_add_input(Node *node, Port source); /* a data input goes before the control inputs */
void node_remove_input(Node *node, int32_t index);
void node_clear_inputs(Node *node);
void edge_set_source(Edge *edge, Port source); /* data stays data, and control stays control */
void node_set_op(Node *node, const Op *op, AttrList attrs);
void node_set_device(Node *node, Str device);
void node_rename(Node *node, Str name); /* the name must be free */
void node_remove(Node *node);           /* its users must go too */

#endif
