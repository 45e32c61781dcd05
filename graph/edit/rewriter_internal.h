/* What the files that implement rewriter.h and builder.h share. */
#ifndef GRAPHOPT_GRAPH_EDIT_REWRITER_INTERNAL_H
#define GRAPHOPT_GRAPH_EDIT_REWRITER_INTERNAL_H

#include "graph/edit/rewriter.h"

void note_edit(Rewriter *rw, Node *node);
void note_lost_use(Rewriter *rw, Node *source);

/* Edits that leave the node's scope and facts as they were. */
void link_control(Rewriter *rw, Node *node, Node *source);
void link_inputs(Rewriter *rw, Node *node, Ports inputs);
void unlink_input(Rewriter *rw, Node *node, int32_t index);
void set_operation(Rewriter *rw, Node *node, NodeSpec spec);

/* Takes time in the shorter of the two lists. */
bool node_has_input_from(const Node *node, const Node *source, bool control_only);

/* False, with the rewriter's error set, for a node that is removed or in another graph. */
bool belongs_here(Rewriter *rw, const Node *node);

AttrList complete_attrs(Rewriter *rw, const Op *op, NodeSpec spec);
void infer_node_facts(Node *node);

/* Without inputs or annotations. */
Node *add_new_node(Rewriter *rw, Str name, const Op *op, AttrList attrs, const NodeExtra *extra);
Node *add_bare_copy(Rewriter *rw, const Node *original, Str name);

#endif
