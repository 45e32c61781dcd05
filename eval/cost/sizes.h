/* Facts in which every size is a number, for the files that implement eval/cost.h. */
#ifndef GRAPHOPT_EVAL_COST_SIZES_H
#define GRAPHOPT_EVAL_COST_SIZES_H

#include "eval/cost.h"

struct Estimator {
    Arena *arena;
    Map facts; /* by the node's address */
};

/* The shape is known. Any value is that of a loop's first trip. */
const Fact *assumed_fact(Estimator *estimator, Port port);

/* Sets what is assumed of a node's outputs. `facts` is borrowed. */
void assume_facts(Estimator *estimator, const Node *node, Fact *facts);

/* A copy of the node, and of its inputs, that has the assumed facts. */
Node *assumed_node(Estimator *estimator, Node *node);

#endif
