/* The list of neural-network op families. */
#include "ops/nn/families.h"

#include "ops/registry.h"

const OpFamily *const nn_families[] = {
    &convolution_family, &matmul_family, &normalization_family, &pooling_family, &softmax_family, NULL,
};
