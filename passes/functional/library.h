/* The steps of the library pass. */
#ifndef GRAPHOPT_PASSES_FUNCTIONAL_LIBRARY_H
#define GRAPHOPT_PASSES_FUNCTIONAL_LIBRARY_H

#include "passes/functional/sweep.h"

/* Points the calls of each function that equals another at that one. `order` has callees first. */
void merge_functions(PassCtx *ctx, FunctionList order);

/* Gives a call a copy of a function that it must not share. */
void separate_functions(PassCtx *ctx);
bool function_passes_lists(const Function *function);

#endif
