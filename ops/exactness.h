/* Tests that tell a kernel whether TensorFlow gives the same bits for the case at hand. */
#ifndef GRAPHOPT_OPS_EXACTNESS_H
#define GRAPHOPT_OPS_EXACTNESS_H

#include "ops/kernel.h"

/* Whether a dense tensor holds a denormal or a negative zero. TensorFlow's scalar and vector code often
 * differ on these: one flushes or drops the sign, and the other does not. */
bool has_odd_zeros(const Tensor *tensor);
bool has_denormals(const Tensor *tensor);
bool has_nan(const Tensor *tensor);

/* Marks the result approximate if any input has odd zeros. */
void doubt_odd_zeros(EvalCtx *c);

/* Whether a dense tensor holds whole numbers so small that no order of adding, or of multiplying, rounds. */
bool adds_exactly(const Tensor *tensor);
bool multiplies_exactly(const Tensor *tensor);

#endif
