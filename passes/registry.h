/* Every pass, in the order of the default pipeline. */
#ifndef GRAPHOPT_PASSES_REGISTRY_H
#define GRAPHOPT_PASSES_REGISTRY_H

#include "passes/pass.h"

#define ALL_PASSES(X) \
    X(prune) \
    X(repair) \
    X(user_rules) \
    X(strip_debug) \
    X(inline) \
    X(library) \
    X(functional_branch) \
    X(dead_branch) \
    X(stack_push) \
    X(constant_fold) \
    X(identity) \
    X(cse) \
    X(arithmetic) \
    X(fold_weights) \
    X(dependency) \
    X(loop_variables) \
    X(single_trip) \
    X(unroll) \
    X(loop_invariant) \
    X(functional_loop) \
    X(functional_unroll) \
    X(unpack_lists) \
    X(select) \
    X(nhwc) \
    X(float32) \
    X(lists) \
    X(recurrent) \
    X(vectorize) \
    X(convolution) \
    X(sideways) \
    X(layout) \
    X(idioms) \
    X(scales) \
    X(products) \
    X(static_shapes) \
    X(lower) \
    X(opencv) \
    X(tfjs) \
    X(ref_reads) \
    X(strip_devices) \
    X(strip_defaults) \
    X(spell_defaults)

#define DECLARE_PASS(name) extern const Pass pass_##name;
ALL_PASSES(DECLARE_PASS)
#undef DECLARE_PASS

const Pass *pass_at(size_t index); /* NULL past the last */
const Pass *pass_find(Str name);

#endif
