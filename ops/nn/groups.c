/* The list of neural-network op groups. */
#include "ops/nn/groups.h"

#include "ops/registry.h"

const OpGroup *const nn_groups[] = {
    &convolution_group,  &image_group,   &matmul_group,    &normalization_group, &pooling_group,
    &quantization_group, &ranking_group, &recurrent_group, &softmax_group,       &suppression_group,
    &colour_group,       &patch_group,   &fourier_group,   &unevaluated_group,   NULL,
};
