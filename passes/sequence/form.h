/* What differs between a While and a frame, and the steps that complete the view of either. */
#ifndef GRAPHOPT_PASSES_SEQUENCE_FORM_H
#define GRAPHOPT_PASSES_SEQUENCE_FORM_H

#include "passes/sequence/loop.h"

struct LoopForm {
    bool (*claim)(Loop *loop);
    Port (*pass_in)(Loop *loop, Port outer);
    Port (*begin_variable)(Loop *loop, Port start);
    Port (*end_variable)(Loop *loop, Port start, Port current, Port next);
};

/* Both list the variables and the members. False if the loop is of no use to these passes. `nodes` are those
 * that have an input or an output in the frame, in order. */
bool open_while(Loop *loop, Node *node);
bool open_frame(Loop *loop, Frame *frame, NodeList nodes);

Member *add_member(Loop *loop, Node *node, Place place);

/* Adds a node that is none of the loop's machinery. */
void add_computation(Loop *loop, Node *node, Place place);
Variable *add_variable(Loop *loop, Node *holder, Port start);
void add_end_use(Loop *loop, Variable *variable, const Edge *use);

/* Resolves the variables, and counts each tensor's readers. */
void link_members(Loop *loop);

#endif
