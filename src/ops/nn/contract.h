/* Products as kernels use them: on tensors of any numeric type, and within a budget. */
#ifndef GRAPHOPT_OPS_NN_CONTRACT_H
#define GRAPHOPT_OPS_NN_CONTRACT_H

#include "ops/kernel.h"
#include "ops/nn/product.h"

/* Fills in all but the loops of a product that adds into zeros the size of output 0. It works in the widest
 * type of the output's kind, except that floats are enough for 16 and 32 bits. */
Status contract_begin(EvalCtx *c, const Tensor *left, const Tensor *right, Product *product);

Status contract_accumulate(EvalCtx *c, const Product *product);

/* Makes output 0 from the product's result. */
Status contract_finish(EvalCtx *c, const Product *product);

/* The result of a product with an empty operand, whose other dimensions may be too large to multiply. */
Status contract_zeros(EvalCtx *c);

/* The step of each axis of a dense tensor that is not empty. An axis of size 1 gets 0, so that it broadcasts.
 */
void dense_steps(Shape shape, int64_t *steps);

#endif
