/* Products as kernels use them: on tensors of any numeric type, and within a budget. */
#ifndef GRAPHOPT_OPS_NN_CONTRACT_H
#define GRAPHOPT_OPS_NN_CONTRACT_H

#include "ops/kernel.h"
#include "ops/nn/product.h"

/* In place of the right input, so that the product only sums and moves the left one. */
enum { CONSTANT_ONE = -1 };

/* Fills in all but the loops of a product of two inputs, which adds into zeros the size of output 0. */
Status contract_begin(EvalCtx *c, int left, int right, Product *product);

Status contract_accumulate(EvalCtx *c, const Product *product);

/* Makes output 0 from the product's result. */
Status contract_finish(EvalCtx *c, const Product *product);

/* The result of a product with an empty operand, whose other dimensions may be too large to multiply. */
Status contract_zeros(EvalCtx *c);

#endif
