/* The parts of a loop, for the passes that restructure one. */
#ifndef GRAPHOPT_GRAPH_EDIT_LOOP_H
#define GRAPHOPT_GRAPH_EDIT_LOOP_H

#include "graph/edit/rewriter.h"

/* A variable of a regular loop. */
typedef struct LoopVariable {
    Node *enter, *merge, *next;
} LoopVariable;

LoopVariable loop_variable(Node *merge);

/* Whether this is a Switch directly on the LoopCond of its frame. */
bool node_is_loop_switch(const Node *node);

/* If a control edge from this node says no more than "in the header" or "in the body": the Merge of the
 * variable that it hangs from, whose effects it also leads to. Else NULL. */
const Node *loop_pivot_merge(const Node *node);

/* The Merge of a regular loop whose value `port` is, in the header or the body; or NULL. */
Node *loop_merge_behind(Port port);

/* Whether every trip passes the variable on as it came, and no mutable buffer is involved. */
bool loop_variable_is_unchanged(LoopVariable variable);

/* The nodes between a frame's Enters and its Exits: the Enters and nested loops, but not the Exits. False,
 * with the list cut short, if there are more than `limit`. */
bool loop_members(const Frame *frame, size_t limit, Arena *arena, NodeList *members);

/* A constant Enter that brings `outer` into `frame`. */
Port build_constant_enter(Rewriter *rw, const Frame *frame, Node *beside, Port outer);

/* An Identity of `input`, or a RefIdentity, to stand in for the control-flow node `original`. */
NodeSpec identity_in_place_of(Rewriter *rw, const Node *original, Port input);

#endif
