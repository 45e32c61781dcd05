/* What the steps of constant-fold share. */
#ifndef GRAPHOPT_PASSES_CONSTANT_FOLD_CONSTANT_FOLD_H
#define GRAPHOPT_PASSES_CONSTANT_FOLD_CONSTANT_FOLD_H

#include "passes/pass.h"

/* For one node, and for one loop. */
#define FOLDING_BUDGET ((Budget){.bytes = 64 << 20, .work = (int64_t)1 << 31})

/* Roughly what a constant takes in the file. */
int64_t stored_bytes(const Tensor *value);

/* `value` as a tensor that lasts as long as the model. The elements of `source`, a constant that it may be a
 * view of, are not copied. */
const Tensor *make_permanent(PassCtx *ctx, const Tensor *value, const Tensor *source);

void fold_constant_loops(PassCtx *ctx);
void bring_constants_inside(PassCtx *ctx);

#endif
