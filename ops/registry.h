/* The op table. */
#ifndef GRAPHOPT_OPS_REGISTRY_H
#define GRAPHOPT_OPS_REGISTRY_H

#include "ops/kernel.h"

/* Each folder lists its groups, ending with NULL. */
extern const OpGroup *const math_groups[];
extern const OpGroup *const array_groups[];
extern const OpGroup *const nn_groups[];
extern const OpGroup *const data_groups[];
extern const OpGroup *const state_groups[];

/* Group number `index` of them all, or NULL past the last. */
const OpGroup *op_group_at(size_t index);

const OpDef *op_def_find(OpCode code);

#endif
