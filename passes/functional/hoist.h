/* Loop-invariant motion for While. */
#ifndef GRAPHOPT_PASSES_FUNCTIONAL_HOIST_H
#define GRAPHOPT_PASSES_FUNCTIONAL_HOIST_H

#include "passes/functional/sweep.h"

/* `has_trip` says that the first test is known to be true. */
void hoist_invariants(Site *site, bool has_trip);

#endif
