/* The two ways in which product.c computes a product. They give the same bits. */
#ifndef GRAPHOPT_OPS_NN_PRODUCT_PATHS_H
#define GRAPHOPT_OPS_NN_PRODUCT_PATHS_H

#include "ops/nn/product.h"

/* A product's loops, sorted by the arrays that they move through. */
typedef struct SortedProduct {
    const Product *product;
    LoopNest rows;    /* left and result */
    LoopNest columns; /* right and result */
    LoopNest batches; /* all three */
    LoopNest depth;   /* not the result */
} SortedProduct;

int64_t nest_size(const LoopNest *nest);

/* Where `count` successive indices of a nest, from `first` on, lie in one of the arrays. */
void nest_offsets(const LoopNest *nest, int array, int64_t first, int64_t count, int64_t *offsets);

/* For floats and doubles with enough rows and columns to reuse what is packed. */
void product_blocked(const SortedProduct *sorted);

void product_direct(const SortedProduct *sorted);

#endif
