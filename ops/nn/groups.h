/* The op groups of this folder. */
#ifndef GRAPHOPT_OPS_NN_GROUPS_H
#define GRAPHOPT_OPS_NN_GROUPS_H

#include "ops/kernel.h"

extern const OpGroup convolution_group;
extern const OpGroup colour_group;
extern const OpGroup fourier_group;
extern const OpGroup image_group;
extern const OpGroup matmul_group;
extern const OpGroup normalization_group;
extern const OpGroup patch_group;
extern const OpGroup pooling_group;
extern const OpGroup quantization_group;
extern const OpGroup ranking_group;
extern const OpGroup recurrent_group;
extern const OpGroup softmax_group;
extern const OpGroup suppression_group;
extern const OpGroup unevaluated_group;

#endif
