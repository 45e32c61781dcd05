/* Puts the body of a function in the place of a call. */
#ifndef GRAPHOPT_PASSES_FUNCTIONAL_EXPAND_H
#define GRAPHOPT_PASSES_FUNCTIONAL_EXPAND_H

#include "passes/functional/sweep.h"

/* Replaces the call by one run of that callee, and commits under `rule`. For the condition of a While, the
 * outputs become the arguments. False, with a remark, if that would be unsound or is not wanted. */
bool expand_call(Site *site, size_t callee, const char *rule);

#endif
