/* What a call means besides its body, and would lose by being inlined. */
#ifndef GRAPHOPT_PASSES_FUNCTIONAL_OBJECTION_H
#define GRAPHOPT_PASSES_FUNCTIONAL_OBJECTION_H

#include "passes/functional/sweep.h"

/* True, with a remark, if the call may not be replaced by the body of that callee. */
bool call_must_stay(Site *site, size_t callee);

#endif
