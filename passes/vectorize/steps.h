/* The rewrites of the vectorize pass. Each is true if it has ended the visit. */
#ifndef GRAPHOPT_PASSES_VECTORIZE_STEPS_H
#define GRAPHOPT_PASSES_VECTORIZE_STEPS_H

#include "passes/sequence/loop.h"

/* What a trip saves or pays, in nodes. A sequence that comes in or goes out also takes a variable. */
enum { NODE_WEIGHT = 1, SEQUENCE_WEIGHT = 2, PRODUCT_WEIGHT = 8 };

int64_t weight_of(const Member *member);

bool replace_reductions(Loop *loop);
bool replace_counts(Loop *loop);
bool move_work_after(Loop *loop);
bool move_work_ahead(Loop *loop);

#endif
