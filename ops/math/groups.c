/* The groups of ops that compute with numbers. */
#include "ops/registry.h"

extern const OpGroup arithmetic_group, logic_group, transcendental_group, activation_group, cast_group,
    select_group, reduction_group, sequence_group, segment_group;

const OpGroup *const math_groups[] = {
    &arithmetic_group, &logic_group,     &transcendental_group, &activation_group, &cast_group,
    &select_group,     &reduction_group, &sequence_group,       &segment_group,    NULL,
};
