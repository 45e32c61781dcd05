/* Nanoseconds. scripts/bench/calibrate.py measures them and prints this file. */
#ifndef GRAPHOPT_EVAL_COST_CONSTANTS_H
#define GRAPHOPT_EVAL_COST_CONSTANTS_H

#define NS_NODE 350.0
#define NS_KERNEL 600.0
#define NS_MATRIX 1200.0
#define NS_CONVOLUTION 2000.0
#define NS_EINSUM 2500.0
#define NS_PLAIN 0.11
#define NS_DIVISION 0.16
#define NS_POLYNOMIAL 0.55
#define NS_SCALAR 9.0
#define NS_BROADCAST 0.25
#define NS_COPY 0.04
#define NS_RUN 6.0
#define NS_SHUFFLE 0.3
#define NS_PRODUCT 0.013
#define NS_OPERAND 0.025
#define NS_FLIPPED_LEFT 0.1
#define NS_FLIPPED_RIGHT 0.3
#define NS_PATCH 0.2
#define NS_DILATED_PATCH 0.5
#define NS_NARROW_PATCH 2.1
#define NS_DEPTHWISE 0.1

#endif
