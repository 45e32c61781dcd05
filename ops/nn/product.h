/* The one sum of products under every matrix product and convolution:
 *
 *     for each index of a nest of loops:  result[...] += left[...] * right[...]
 *
 * Each loop moves through each array by a fixed step. The loops that do not move through the result are
 * summed over, from zero and in the order in which they were added, with every product and sum rounded. So
 * the bits depend neither on the number of threads nor on the width of the vectors. */
#ifndef GRAPHOPT_OPS_NN_PRODUCT_H
#define GRAPHOPT_OPS_NN_PRODUCT_H

#include "graph/value/dtype.h"
#include "graph/value/shape.h"

enum { LEFT, RIGHT, RESULT, PRODUCT_ARRAYS, MAX_PRODUCT_LOOPS = 2 * MAX_RANK };

typedef struct ProductLoop {
    int64_t size;
    int64_t steps[PRODUCT_ARRAYS]; /* in elements */
} ProductLoop;

typedef struct LoopNest {
    int count;
    ProductLoop loops[MAX_PRODUCT_LOOPS]; /* outermost first */
} LoopNest;

typedef struct Product {
    DType type;               /* of all three arrays: DT_F32, DT_F64, DT_U64 or DT_C128 */
    const void *left, *right; /* `right` need not be aligned */
    void *result;             /* no two indices of the loops that move through it may meet */
    LoopNest nest;
} Product;

static inline void product_add_loop(Product *product, int64_t size, int64_t left, int64_t right,
                                    int64_t result)
{
    if (size != 1) product->nest.loops[product->nest.count++] = (ProductLoop){size, {left, right, result}};
}

/* Where an index of a nest lies in one of the arrays. */
int64_t nest_offset(const LoopNest *nest, int array, int64_t index);

/* The number of multiplications, or INT64_MAX if it does not fit. */
int64_t product_cost(const Product *product);

void product_accumulate(const Product *product);

#endif
