/* Says why a scale that reached no layer stays, for --explain. */
#ifndef GRAPHOPT_PASSES_FOLD_WEIGHTS_LEFTOVERS_H
#define GRAPHOPT_PASSES_FOLD_WEIGHTS_LEFTOVERS_H

#include "passes/pass.h"

/* For each batch norm, and each product with a constant right after a layer or its bias. */
void explain_leftovers(PassCtx *ctx);

#endif
