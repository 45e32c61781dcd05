#include "passes/hoisting.h"

#include "passes/handles.h"

enum { MAX_CHEAP_ELEMENTS = 16 };

/* A list that is made outside would be shared by the trips, and so copied by each. */
static bool gives_plain_values(const Node *node)
{
    for (int32_t i = 0; i < node->output_count; i++) {
        DTypeKind kind = dtype_kind(node_output_type(node, i));
        if (kind == KIND_HANDLE || kind == KIND_OTHER) return node_is(node, OP_Identity);
    }
    return node->output_count > 0;
}

bool repeats_in_loop(const Node *node, bool is_quiet)
{
    if ((node->flags & NODE_FAILS) || !gives_plain_values(node) || node_is(node, OP_FakeParam)) return false;
    if (is_quiet && (only_reads_handle(node) || node_has_plain_op(node))) return true;
    if (node_call_kind(node) == CALL_NONE) return node_is_computation(node);
    return node_effect(node) == EFFECT_PURE && !(node->flags & NODE_PINNED);
}

bool is_work(const Node *node)
{
    return !node_is(node, OP_Const) && !node_is(node, OP_Identity) && !node_is(node, OP_ReadVariableOp);
}

/* Arithmetic on integers is taken to be cheap, unless they are known to be many. */
bool is_worth_a_guard(const Node *node)
{
    const Fact *result = port_fact(port_of((Node *)node, 0));
    return is_work(node) &&
           (!dtype_is_integer(result->dtype) || shape_count(result->shape) > MAX_CHEAP_ELEMENTS);
}
