/* The logistic function, for activations and for recurrent cells. */
#ifndef GRAPHOPT_OPS_SIGMOID_H
#define GRAPHOPT_OPS_SIGMOID_H

#include <math.h>

static inline double sigmoid(double x)
{
    return 1 / (1 + exp(-x));
}

#endif
