/* A parallel loop. Results must not depend on how the range is cut, since that varies from run to run. */
#ifndef GRAPHOPT_BASE_PARALLEL_H
#define GRAPHOPT_BASE_PARALLEL_H

#include <stdint.h>

/* Handles the items from `first` up to `limit`. It may use a megabyte of stack, but no arena and no parallel
 * loop. */
typedef void (*RangeFunction)(const void *context, int64_t first, int64_t limit);

/* The value of GRAPHOPT_THREADS, or else the number of CPUs that this process may use. */
int parallel_thread_count(void);

/* Covers the items from 0 up to `count`, each costing about `cost_each` simple operations. Threads start only
 * if there is enough work to pay for them, and have the caller's rounding and denormal modes. */
void parallel_for(int64_t count, int64_t cost_each, RangeFunction function, const void *context);

#endif
