/* What a graph owes besides the values and effects that TensorFlow's kernels give it. A function has a duty
 * if it is run that way, or is called by one that is. A pass works only on graphs whose duties it declares
 * to keep, so one that declares nothing stays out of them all. */
#ifndef GRAPHOPT_GRAPH_CALLS_DUTIES_H
#define GRAPHOPT_GRAPH_CALLS_DUTIES_H

#include "graph/calls/call.h"

typedef enum Duty {
    DUTY_COMPILES = 1 << 0,  /* XLA compiles it: it must still compile, and its ops mean what they do there */
    DUTY_GRADIENTS = 1 << 1, /* a loader may differentiate it */
    ALL_DUTIES = DUTY_COMPILES | DUTY_GRADIENTS,
} Duty;

static inline unsigned graph_duties(const Graph *graph)
{
    return graph->function ? graph->function->duties : 0;
}

/* Those that the callees have for the sake of this call. */
unsigned call_duties(const Call *call);

/* Whether the node is in a graph with DUTY_GRADIENTS, and means more to a gradient than its value. No rule is
 * tried on such a node, and it is not merged. */
bool node_steers_gradient(const Node *node);

/* For library_survey: sets every function's duties, and invalidates the bodies whose duties changed. */
void update_duties(Model *model, Arena *scratch);

#endif
