#include "passes/floats.h"

#include <float.h>
#include <math.h>

/* Whether the op neither tells a denormal operand from a zero nor gives a denormal result. */
static bool flushes(const Node *node)
{
    switch (node->op->code) {
    case OP_Add:
    case OP_AddV2:
    case OP_BatchMatMul:
    case OP_BatchMatMulV2:
    case OP_BiasAdd:
    case OP_Conv2D:
    case OP_DepthwiseConv2dNative:
    case OP_Div:
    case OP_Equal:
    case OP_Greater:
    case OP_GreaterEqual:
    case OP_Less:
    case OP_LessEqual:
    case OP_MatMul:
    case OP_Mul:
    case OP_NotEqual:
    case OP_RealDiv:
    case OP_Relu:
    case OP_Relu6:
    case OP_Sigmoid:
    case OP_Softmax:
    case OP_Square:
    case OP_SquaredDifference:
    case OP_Sub: return true;
    default: return false;
    }
}

/* Whether the op's result holds no denormal unless input 0 does. */
static bool adds_no_denormals(const Node *node)
{
    switch (node->op->code) {
    case OP_Abs:
    case OP_ExpandDims:
    case OP_Identity:
    case OP_MaxPool:
    case OP_Neg:
    case OP_Reshape:
    case OP_Slice:
    case OP_Squeeze:
    case OP_StridedSlice:
    case OP_Tanh:
    case OP_Transpose: return true;
    default: return false;
    }
}

/* Its elements are multiples of the type's epsilon, from +0 up. */
static bool is_uniform_noise(Port port)
{
    return node_is(port.node, OP_RandomUniform) && !port_is_fed(port);
}

static bool is_never_denormal(Port port)
{
    for (int depth = 0; depth < MATCH_DEPTH; depth++) {
        if (is_uniform_noise(port)) return true;
        const Node *node = computed_by(port);
        if (!node) return false;
        if (node_is(node, OP_Cast)) return !dtype_rounds(port_type(node_input(node, 0)));
        if (flushes(node)) return true;
        if (!adds_no_denormals(node)) return false;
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

static bool use_ignores_zero_sign(const Edge *use)
{
    double other;
    switch (use->user->op->code) {
    case OP_Abs:
    case OP_Equal:
    case OP_Exp:
    case OP_Greater:
    case OP_GreaterEqual:
    case OP_Less:
    case OP_LessEqual:
    case OP_NotEqual:
    case OP_Sigmoid:
    case OP_Softmax:
    case OP_Square:
    case OP_SquaredDifference: return true;
    case OP_Add:
    case OP_AddV2:
    case OP_Sub:
        return use->user->data_count == 2 &&
               port_uniform(node_input(use->user, 1 - edge_index(use)), &other) && fabs(other) >= FLT_MIN;
    default: return false;
    }
}

static bool is_never_negative_zero(Port port)
{
    return is_uniform_noise(port) || computed_with(port, OP_Square) || computed_with(port, OP_Sigmoid);
}

bool zero_sign_is_unseen(const Node *node, Port operand)
{
    if (dtype_is_integer(output_type(node))) return true;
    return is_never_negative_zero(operand) || all_uses_are(node, use_ignores_zero_sign);
}
