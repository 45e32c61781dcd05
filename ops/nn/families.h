/* The op families of this folder. */
#ifndef GRAPHOPT_OPS_NN_FAMILIES_H
#define GRAPHOPT_OPS_NN_FAMILIES_H

#include "ops/kernel.h"

extern const OpFamily convolution_family;
extern const OpFamily image_family;
extern const OpFamily matmul_family;
extern const OpFamily normalization_family;
extern const OpFamily pooling_family;
extern const OpFamily quantization_family;
extern const OpFamily ranking_family;
extern const OpFamily recurrent_family;
extern const OpFamily softmax_family;
extern const OpFamily unevaluated_family;

#endif
