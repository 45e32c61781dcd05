/* The op table. */
#ifndef GRAPHOPT_OPS_REGISTRY_H
#define GRAPHOPT_OPS_REGISTRY_H

#include "ops/kernel.h"

/* Each folder lists its families, ending with NULL. */
extern const OpFamily *const math_families[];
extern const OpFamily *const array_families[];
extern const OpFamily *const nn_families[];
extern const OpFamily *const data_families[];
extern const OpFamily *const state_families[];

/* Family number `index` of them all, or NULL past the last. */
const OpFamily *op_family_at(size_t index);

const OpDef *op_def_find(OpCode code);

#endif
