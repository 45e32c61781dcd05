/* What may be concluded of a node in a graph that has duties; see graph/calls/duties.h. */
#ifndef GRAPHOPT_EVAL_DUTY_FACTS_H
#define GRAPHOPT_EVAL_DUTY_FACTS_H

#include "graph/calls/duties.h"

/* Whether the node, compiled by XLA, means what it does to TensorFlow's CPU kernel, up to rounding. Its row
 * must have TRAIT_XLA_AGREES, and its types, layout and operands must be those for which that was found. */
bool compiler_agrees(const Node *node, const Fact *const *inputs);

/* Takes back what `outputs` say on the strength of the CPU kernel alone: all of it where XLA may disagree,
 * and a value that a gradient could pass through. False if nothing is left. */
bool keep_facts_within_duties(const Node *node, const Fact *const *inputs, Fact *outputs);

#endif
