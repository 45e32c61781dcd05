/* NumPy saves float64 and int64 unless it is told otherwise, and has no bfloat16. */
#ifndef GRAPHOPT_FORMATS_NARROW_H
#define GRAPHOPT_FORMATS_NARROW_H

#include "graph/value/tensor.h"

/* Gives an array of numbers the type of the tensor that it is for. Floats round; ST_USAGE for an element that
 * an integer type does not hold. Any other mismatch, such as text for numbers, is left for the caller to
 * find. */
Status tensor_narrow(Arena *arena, const Tensor **tensor, DType type, Error *err);

#endif
