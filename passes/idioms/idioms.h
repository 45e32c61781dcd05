/* The rules of the idioms pass. */
#ifndef GRAPHOPT_PASSES_IDIOMS_IDIOMS_H
#define GRAPHOPT_PASSES_IDIOMS_IDIOMS_H

#include "passes/draft.h"

/* The computation that gives `port`, if it has that op and regroups its type. Add stands for AddV2 too. */
Node *float_computed_with(Port port, OpCode op);

bool speed_up_gelu(PassCtx *ctx, Node *product);
bool centre_first(PassCtx *ctx, Node *sum);
bool share_difference(PassCtx *ctx, Node *square);

#endif
