/* Counts a loop's trips by following the facts of the variables that its condition depends on. */
#ifndef GRAPHOPT_EVAL_TRIPS_H
#define GRAPHOPT_EVAL_TRIPS_H

#include "graph/flow/flow.h"

typedef struct Trips {
    int64_t at_least;
    bool is_exact;
} Trips;

/* For a regular loop, whenever it is live. Looks no further than `limit` + 1 tests of the condition. */
Trips count_trips(const Frame *frame, int64_t limit);

/* The value that a variable has when the loop ends, in `arena`, if that is sure within `limit` trips; or
 * NULL. */
const Tensor *final_value(const Frame *frame, Node *merge, int64_t limit, Arena *arena);

#endif
