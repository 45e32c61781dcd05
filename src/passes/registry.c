#include "passes/registry.h"

#pragma weak pass_prune
#pragma weak pass_repair
#pragma weak pass_strip_debug
#pragma weak pass_inline
#pragma weak pass_functional_branch
#pragma weak pass_dead_branch
#pragma weak pass_stack_push
#pragma weak pass_constant_fold
#pragma weak pass_identity
#pragma weak pass_cse
#pragma weak pass_arithmetic
#pragma weak pass_fold_weights
#pragma weak pass_dependency
#pragma weak pass_loop_variables
#pragma weak pass_single_trip
#pragma weak pass_unroll
#pragma weak pass_loop_invariant
#pragma weak pass_functional_loop
#pragma weak pass_library
#pragma weak pass_ref_reads
#pragma weak pass_strip_devices
#pragma weak pass_strip_defaults

#define LIST_PASS(name) &pass_##name,
static const Pass *const passes[] = {ALL_PASSES(LIST_PASS)};

const Pass *pass_at(size_t index)
{
    for (size_t i = 0; i < COUNT(passes); i++)
        if (passes[i] && index-- == 0) return passes[i];
    return NULL;
}

const Pass *pass_find(Str name)
{
    const Pass *pass = NULL;
    for (size_t i = 0; (pass = pass_at(i)) && !str_is(name, pass->name); i++) continue;
    return pass;
}
