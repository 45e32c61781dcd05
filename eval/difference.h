/* How far one tensor is from another. */
#ifndef GRAPHOPT_EVAL_DIFFERENCE_H
#define GRAPHOPT_EVAL_DIFFERENCE_H

#include "graph/value/tensor.h"

/* A tolerance is a fraction of the largest finite magnitude in the expected tensor, and applies to floats
 * alone. With TOLERANCE_EXACT even the sign of a zero counts, though any NaN equals any other. */
#define TOLERANCE_EXACT 0.0
#define TOLERANCE_BY_TYPE (-1.0)

typedef struct Difference {
    double largest;        /* between two elements; infinite if they cannot be subtracted */
    const char *complaint; /* NULL if the tensors agree */
} Difference;

/* `found` may be NULL, for a tensor that is dead. */
Difference tensor_difference(const Tensor *expected, const Tensor *found, double tolerance, Arena *arena);

/* How far the elements of `expected` may move: 0 unless they are floats. Huge elements may be masks, so they
 * do not widen it, and each is held to a fraction of itself instead. */
double tensor_allowance(const Tensor *expected, double tolerance);

/* The largest difference in units of `allowance`, or some number above `enough` if it exceeds that. */
double tensor_distance(const Tensor *expected, const Tensor *found, double allowance, double enough);

#endif
