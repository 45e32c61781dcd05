/* Which variables and tables a model may change. */
#ifndef GRAPHOPT_PASSES_FREEZE_WRITES_H
#define GRAPHOPT_PASSES_FREEZE_WRITES_H

#include "passes/freeze/plan.h"

/* From the resource_identity of each to a node that writes it, or takes its handle for who knows what. The
 * initializers that the plan stands in for do not count. */
Map find_writers(Model *model, const LoadPlan *plan, Arena *arena);

#endif
