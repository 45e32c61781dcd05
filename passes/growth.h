/* The model's budget for rewrites that add bytes. Each graph gets as much as it holds, and a share of a fixed
 * amount. If the rewrites of one kind would exceed that, the largest are all refused.
 *
 * The answer depends only on the model as it is now, not on what was spent, so a second run refuses the same.
 */
#ifndef GRAPHOPT_PASSES_GROWTH_H
#define GRAPHOPT_PASSES_GROWTH_H

#include "passes/pass.h"

/* Up to so many users of a constant are compared, to see whether they can go on sharing one. */
enum { MAX_LIKE_USERS = 64 };

/* What all the candidates in a graph would cost, by the number of bits in each one's size. Starts zeroed. */
typedef struct Demand {
    int64_t bytes[64];
} Demand;

void demand_add(Demand *demand, int64_t bytes, int64_t times);

/* The size up to which all of the demand fits the budget. INT64_MAX if all of it does. */
int64_t demand_cutoff(const Demand *demand, int64_t budget);

/* About what the graph takes in the file. Takes a sweep. */
int64_t graph_bytes(const Graph *graph);

/* What a constant that was read took in the file, where a last value that repeats counts once. */
int64_t held_bytes(const Tensor *value);

/* How many bytes one rewrite may add to ctx->graph, given what all of them would. At most --max-const-bytes.
 */
int64_t growth_allowance(const PassCtx *ctx, const Demand *demand);

/* The same, for giving one user of a shared constant a copy of its own. Ask once in a run of a pass. */
int64_t copy_allowance(const PassCtx *ctx);

#endif
