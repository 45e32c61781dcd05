/* Nanoseconds. scripts/bench/calibrate.py measures them and prints this file. */
#ifndef GRAPHOPT_EVAL_COST_CONSTANTS_H
#define GRAPHOPT_EVAL_COST_CONSTANTS_H

#define NS_NODE 580.0
#define NS_KERNEL 450.0
#define NS_PLAIN 0.18
#define NS_DIVISION 0.33
#define NS_POLYNOMIAL 0.45
#define NS_SCALAR 7.6
#define NS_BROADCAST 0.26
#define NS_COPY 0.033
#define NS_RUN 3.7
#define NS_SHUFFLE 0.14
#define NS_MATRIX 1300.0
#define NS_EINSUM 270.0
#define NS_PRODUCT 0.0077
#define NS_OPERAND 0.0085
#define NS_FLIPPED_LEFT 0.76
#define NS_FLIPPED_RIGHT 0.32
#define NS_CONVOLUTION 2200.0
#define NS_PATCH 0.33
#define NS_DILATED_PATCH 0.41
#define NS_NARROW_PATCH 2.2
#define NS_ROW_PATCH 0.9
#define NS_DEPTHWISE 0.12

#endif
