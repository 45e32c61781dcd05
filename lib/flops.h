/* An estimate of the arithmetic in one run of a model. */
#ifndef GRAPHOPT_LIB_FLOPS_H
#define GRAPHOPT_LIB_FLOPS_H

#include "graph/ir/model.h"

typedef struct Flops {
    double count;    /* a multiplication and an addition are two */
    bool is_partial; /* some size was unknown, and was taken as 1 */
} Flops;

/* Counts products, convolutions, pooling and elementwise float ops in every graph once, from inferred shapes.
 */
Flops estimate_flops(Model *model, Arena *arena);

#endif
