/* Estimates how long TensorFlow takes to run a node or a model, on one core and with Eigen's kernels. */
#ifndef GRAPHOPT_EVAL_COST_H
#define GRAPHOPT_EVAL_COST_H

#include "graph/ir/model.h"

/* What stands for a size or a count that nothing tells. Sizes that follow from these are worked out. */
enum { ASSUMED_BATCH = 1, ASSUMED_SIZE = 128, ASSUMED_TRIPS = 128 };

/* Remembers the sizes that it has assumed, which stay right through sound rewrites. */
typedef struct Estimator Estimator;

Estimator *estimator_new(Arena *arena);

/* One execution of the node, without the functions that it calls. The node need not be part of its graph, as
 * long as it has facts and its edges lead to its inputs. */
double node_seconds(Estimator *estimator, Node *node);

enum { COSTLIEST_NODES = 5 };

typedef struct NodeCost {
    Str name, op;
    double seconds; /* of all its executions in one run */
} NodeCost;

typedef struct ModelCost {
    double seconds;
    NodeCost costliest[COSTLIEST_NODES]; /* the largest first */
    size_t costliest_count;
} ModelCost;

/* One run that fetches these nodes of the top-level graph. Names are copied into `arena`. */
ModelCost estimate_run(Model *model, NodeList fetched, Arena *arena);

#endif
