/* The families of ops that compute with numbers. */
#include "ops/registry.h"

extern const OpFamily arithmetic_family, logic_family, transcendental_family, activation_family, cast_family,
    select_family, reduction_family, sequence_family, segment_family;

const OpFamily *const math_families[] = {
    &arithmetic_family, &logic_family,     &transcendental_family, &activation_family, &cast_family,
    &select_family,     &reduction_family, &sequence_family,       &segment_family,    NULL,
};
