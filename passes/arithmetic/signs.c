/* Negations, and functions that do nothing the second time. Rounding is symmetric about zero and integers
 * wrap, so a sign can move through a product or into a sum without changing a bit. */
#include "passes/arithmetic/rules.h"

/* Complex products and absolute values are left alone. */
static bool is_signed_real(const Node *node)
{
    return dtype_is_float(output_type(node)) || dtype_kind(output_type(node)) == KIND_SIGNED;
}

static bool cancel_involution(PassCtx *ctx, Node *node)
{
    const Node *inner = operand_of(node, 0, node->op->code);
    return inner && forward_to(ctx, node, node_input(inner, 0));
}

static bool drop_repeat(PassCtx *ctx, Node *node)
{
    return operand_of(node, 0, node->op->code) && forward_to(ctx, node, node_input(node, 0));
}

/* Abs and Square do not see their operand's sign. */
static bool drop_unseen_sign(PassCtx *ctx, Node *node)
{
    const Node *inner =
        operand_of(node, 0, OP_Neg) ? operand_of(node, 0, OP_Neg) : operand_of(node, 0, OP_Abs);
    if (!inner || !is_signed_real(node)) return false;
    return change_input(ctx, node, 0, node_input(inner, 0));
}

/* x + -y is x - y, and x - -y is x + y. */
static bool absorb_negation(PassCtx *ctx, Node *sum)
{
    bool adds = node_is_add(sum);
    for (int32_t i = 1; i >= !adds; i--) {
        const Node *negation = operand_of(sum, i, OP_Neg);
        if (negation)
            return replace_with(ctx, sum, adds ? OP_Sub : OP_Add,
                                PORTS(node_input(sum, 1 - i), node_input(negation, 0)));
    }
    return false;
}

/* x + (-y * z) is x - y * z. */
static bool absorb_negated_product(PassCtx *ctx, Node *sum)
{
    for (int32_t i = 0; i < 4; i++) {
        Node *product = operand_of(sum, i / 2, OP_Mul);
        Node *negation = product && node_sole_use(product) ? operand_of(product, i % 2, OP_Neg) : NULL;
        if (!negation || !node_sole_use(negation) || !is_signed_real(sum)) continue;
        NodeSpec spec = {OP_Mul, PORTS(node_input(negation, 0), node_input(product, 1 - (i % 2))), NO_ATTRS};
        Port positive = port_of(build_node(ctx->rw, product, "positive", spec), 0);
        return replace_with(ctx, sum, OP_Sub, PORTS(node_input(sum, 1 - (i / 2)), positive));
    }
    return false;
}

/* -x * c is x * -c, and likewise for a quotient. */
static bool negate_constant(PassCtx *ctx, Node *node)
{
    if (!dtype_is_float(output_type(node))) return false;
    for (int32_t i = 0; i < 2; i++) {
        Node *negation = operand_of(node, i, OP_Neg);
        const Tensor *factor = negation ? port_value(node_input(node, 1 - i)) : NULL;
        if (!factor || factor->count != 1 || !node_sole_use(negation)) continue;
        double negated = -tensor_double(factor, 0);
        const Tensor *value = tensor_of_doubles(ctx->arena, factor->dtype, factor->shape, &negated);
        rewrite_set_input(ctx->rw, node, 1 - i, build_const(ctx->rw, node, "negated", value));
        return change_input(ctx, node, i, node_input(negation, 0));
    }
    return false;
}

static bool is_squared_difference(const Node *node)
{
    return node_is(node, OP_SquaredDifference);
}

/* SquaredDifference rounds the difference and then the product, as the two nodes do. OpenCV lacks it, so it
 * is used only in a graph that has one already. */
static bool fuse_squared_difference(PassCtx *ctx, Node *square)
{
    Node *difference = operand_of(square, 0, OP_Sub);
    DType type = output_type(square);
    if (!difference || !node_sole_use(difference) || !graph_has_op(ctx->graph, is_squared_difference))
        return false;
    if (type != DT_F32 && type != DT_F64 && type != DT_I32 && type != DT_I64) return false;
    return replace_with(ctx, square, OP_SquaredDifference,
                        PORTS(node_input(difference, 0), node_input(difference, 1)));
}

static const Rule rules[] = {
    {OP_Neg, "involution", cancel_involution},
    {OP_LogicalNot, "involution", cancel_involution},
    {OP_Invert, "involution", cancel_involution},
    {OP_Conj, "involution", cancel_involution},
    {OP_Abs, "idempotent", drop_repeat},
    {OP_Ceil, "idempotent", drop_repeat},
    {OP_Floor, "idempotent", drop_repeat},
    {OP_Relu, "idempotent", drop_repeat},
    {OP_Relu6, "idempotent", drop_repeat},
    {OP_Abs, "unseen-sign", drop_unseen_sign},
    {OP_Square, "unseen-sign", drop_unseen_sign},
    {OP_Add, "negated-term", absorb_negation},
    {OP_AddV2, "negated-term", absorb_negation},
    {OP_Sub, "negated-term", absorb_negation},
    {OP_Add, "negated-product", absorb_negated_product},
    {OP_AddV2, "negated-product", absorb_negated_product},
    {OP_Mul, "negated-factor", negate_constant},
    {OP_RealDiv, "negated-factor", negate_constant},
    {OP_Square, "squared-difference", fuse_squared_difference},
};
RULE_FAMILY(sign_rules);
