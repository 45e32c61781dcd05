/* Whole tensors as doubles, for kernels that are written once for every float type and round only at the end.
 */
#ifndef GRAPHOPT_OPS_NN_REALS_H
#define GRAPHOPT_OPS_NN_REALS_H

#include "ops/convert.h"

/* Reads `count` inputs from `first` on. */
Status input_reals(EvalCtx *c, int first, int count, const double **values);

/* Zeros, as many as output `port` has elements. Pass them to output_reals once they are filled in. */
Status result_reals(EvalCtx *c, int port, double **values);
Status output_reals(EvalCtx *c, int port, const double *values);

/* Declines an input with an infinity or a NaN, for ops where TensorFlow's answer then depends on the order of
 * its operations or on the width of its vectors. */
Status require_finite(EvalCtx *c, int index);

/* A tensor seen as [outer, size, inner] around one of its axes. */
typedef struct AxisSplit {
    int64_t outer, size, inner;
} AxisSplit;

/* All zero for an empty tensor. With a negative axis, the whole tensor is one slice. */
AxisSplit split_at_axis(const Tensor *tensor, int axis);

#endif
