/* Grappler drops a control edge if a longer path joins the same nodes, even one that a feed cuts or a
 * ControlTrigger revives. It follows no path out of a Merge or into a loop. */
#ifndef GRAPHOPT_PASSES_GRAPPLER_GUARD_PATHS_H
#define GRAPHOPT_PASSES_GRAPPLER_GUARD_PATHS_H

#include "passes/grappler_guard/guard.h"

/* Whether it may do so to an edge from a node that `matters`, for a path that leaves one of `cuts` by a use
 * that `is_cut`. */
bool control_seems_implied(Guard *guard, NodeList cuts, bool (*is_cut)(const Edge *use),
                           bool (*matters)(Guard *guard, const Node *source));

#endif
