/* The arithmetic of one node, from its row and the shapes of its tensors. */
#ifndef GRAPHOPT_OPS_WORK_H
#define GRAPHOPT_OPS_WORK_H

#include "graph/ir/node.h"

typedef struct Work {
    double operations; /* a multiplication and an addition are two; copying is none */
    Weight weight;     /* of each */
    bool is_partial;   /* some size was unknown */
} Work;

/* By the node's facts. Each size that they do not tell counts as `unknown_size`. */
Work node_work(const Node *node, double unknown_size);

/* The rest is for the `operations` of a row. */

struct WorkCtx {
    const Node *node;
    double unknown_size;
    bool is_partial;
};

/* The product of the sizes of an input's axes `first` to `end` - 1. Negative axes count from the end, where 0
 * is. */
double work_extent(WorkCtx *c, int input, int first, int end);
double work_inputs(WorkCtx *c, int input);
double work_results(WorkCtx *c);
double work_size(WorkCtx *c, Dim size);

double one_for_each_input(WorkCtx *c); /* of input 0 */
double one_for_each_result(WorkCtx *c);

#endif
