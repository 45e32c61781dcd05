/* The list of neural-network op families. */
#include "ops/nn/families.h"

#include "ops/registry.h"

const OpFamily *const nn_families[] = {
    &convolution_family,
    &image_family,
    &matmul_family,
    &normalization_family,
    &pooling_family,
    &quantization_family,
    &ranking_family,
    &recurrent_family,
    &softmax_family,
    &unevaluated_family,
    NULL,
};
