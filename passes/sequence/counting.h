/* Loops whose number of trips can be computed before they start. */
#ifndef GRAPHOPT_PASSES_SEQUENCE_COUNTING_H
#define GRAPHOPT_PASSES_SEQUENCE_COUNTING_H

#include "passes/sequence/loop.h"

/* Sets each counter's step, and the loop's bounds and trips. */
void find_bounds(Loop *loop);

/* Whether an inside tensor is 0, 1, 2 and so on; whether it is never negative; whether it has another value
 * in each trip. */
bool is_trip_index(const Loop *loop, Port port);
bool is_never_negative(const Loop *loop, Port port);
bool differs_in_each_trip(const Loop *loop, Port port);

/* Whether an outside scalar is the number of trips, in each run in which it is not negative. */
bool is_trip_count(const Loop *loop, Port outer);

/* Outside, once the members are classified: the number of trips, and a counter's value in each trip and
 * after the last. */
Size trip_count(Loop *loop);
Port counter_values(Loop *loop, const Variable *counter);
Port counter_end(Loop *loop, const Variable *counter);

/* Inside, as an int32. The loop gains a counter if it has to. */
Port trip_index(Loop *loop, Node *beside);

#endif
