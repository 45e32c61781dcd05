/* The part of cse that works on the stacks of loop gradients. */
#ifndef GRAPHOPT_PASSES_CSE_STACKS_H
#define GRAPHOPT_PASSES_CSE_STACKS_H

#include "passes/pass.h"

/* Moves the users of a popped value to an equal one. stack-push then removes the stack that nothing reads. */
void merge_stacks(PassCtx *ctx);

#endif
