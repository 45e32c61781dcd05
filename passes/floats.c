#include "passes/floats.h"

#include <float.h>
#include <math.h>

static bool flushes(const Node *node)
{
    return node_has_float_trait(node, FLOAT_FLUSHES);
}

static bool is_never_denormal(Port port)
{
    for (int depth = 0; depth < MATCH_DEPTH; depth++) {
        if (node_has_float_trait(port.node, FLOAT_NEVER_DENORMAL) && !port_is_fed(port)) return true;
        const Node *node = computed_by(port);
        if (!node) return false;
        if (node_is(node, OP_Cast)) return !dtype_rounds(port_type(node_input(node, 0)));
        if (flushes(node)) return true;
        if (!node_has_float_trait(node, FLOAT_ADDS_NO_DENORMALS)) return false;
        port = node_input(node, 0);
    }
    return false;
}

/* Whether `is_blind` holds for each use of the node's elements, which may first be joined or reshaped. */
static bool all_uses_are(const Node *node, bool (*is_blind)(const Edge *use))
{
    const Node *pending[MATCH_DEPTH] = {node};
    int count = 1;
    for (int i = 0; i < count; i++) {
        if (node_is_named(pending[i]) || pending[i]->use_count > MATCH_DEPTH) return false;
        FOR_EACH_USE(use, pending[i]) {
            const Node *user = use->user;
            if (edge_is_control(use) || node_is(user, OP_Shape) || is_blind(use)) continue;
            bool copies =
                node_is(user, OP_Reshape) || node_is(user, OP_ConcatV2) || node_is(user, OP_Identity);
            if (!copies || count == MATCH_DEPTH) return false;
            pending[count++] = user;
        }
    }
    return true;
}

static bool use_flushes(const Edge *use)
{
    return flushes(use->user);
}

bool flushing_is_unseen(const Node *node, Port operand)
{
    DType type = port_type(operand);
    /* Half-precision arithmetic goes through float32, in which none of its values is denormal. */
    if (dtype_is_integer(type) || type == DT_F16) return true;
    if (type != DT_F32 && type != DT_F64) return false;
    return is_never_denormal(operand) || all_uses_are(node, use_flushes);
}

/* A sum with a number that is no zero hides the sign too. */
static bool use_ignores_zero_sign(const Edge *use)
{
    const Node *user = use->user;
    double other;
    if (node_has_float_trait(user, FLOAT_IGNORES_ZERO_SIGN)) return true;
    return (node_is_add(user) || node_is(user, OP_Sub)) && user->data_count == 2 &&
           port_uniform(node_input(user, 1 - edge_index(use)), &other) && fabs(other) >= FLT_MIN;
}

static bool is_never_negative_zero(Port port)
{
    return node_has_float_trait(port.node, FLOAT_NEVER_NEGATIVE_ZERO) && !port_is_fed(port);
}

bool zero_sign_is_unseen(const Node *node, Port operand)
{
    if (dtype_is_integer(output_type(node))) return true;
    return is_never_negative_zero(operand) || all_uses_are(node, use_ignores_zero_sign);
}
