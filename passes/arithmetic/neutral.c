/* Operands that change nothing: not a value, not the sign of a zero, and not the shape. Also the
 * few constants that can be gathered without changing a bit. */
#include <float.h>
#include <math.h>

#include "passes/arithmetic/rules.h"

enum { MAX_FACTORS = 4096 };

/* Whether the result has the shape of input `kept`, so that the other one broadcasts nothing. */
static bool keeps_shape(Node *node, int32_t kept)
{
    Port x = node_input(node, kept);
    Port other = node_input(node, 1 - kept);
    return node_is(node, OP_BiasAdd) || shape_broadcasts_into(port_fact(other)->shape, port_fact(x)->shape) ||
           ports_have_same_shape(x, other);
}

/* The inputs before this one can be dropped only from a commutative op. */
static int32_t first_droppable(const Node *node)
{
    return !node_is_add(node) && !node_is(node, OP_Mul);
}

static bool keep_only(PassCtx *ctx, Node *node, int32_t kept)
{
    Port x = node_input(node, kept);
    return keeps_shape(node, kept) && flushing_is_unseen(node, x) && forward_to(ctx, node, x);
}

static bool drop_one(PassCtx *ctx, Node *node)
{
    if (node_is(node, OP_FloorDiv) && !dtype_is_integer(output_type(node))) return false;
    for (int32_t i = first_droppable(node); i < 2; i++)
        if (port_is_all(node_input(node, i), 1) && keep_only(ctx, node, 1 - i)) return true;
    return false;
}

/* x - 0 and x + -0 keep the sign of a zero; x + 0 and x - -0 do not. */
static bool drop_zero(PassCtx *ctx, Node *node)
{
    for (int32_t i = first_droppable(node); i < 2; i++) {
        double zero;
        if (!port_uniform(node_input(node, i), &zero) || zero != 0) continue;
        bool keeps_sign = !signbit(zero) == node_is(node, OP_Sub);
        if ((keeps_sign || zero_sign_is_unseen(node, node_input(node, 1 - i))) && keep_only(ctx, node, 1 - i))
            return true;
    }
    return false;
}

static bool drop_single_sum(PassCtx *ctx, Node *node)
{
    return node->data_count == 1 && forward_to(ctx, node, node_input(node, 0));
}

/* An integer times zero is zero. A float is not: it may be infinite, NaN or negative. */
static bool keep_zero_factor(PassCtx *ctx, Node *product)
{
    if (!dtype_is_integer(output_type(product))) return false;
    for (int32_t i = 0; i < 2; i++)
        if (port_is_all(node_input(product, i), 0) && keeps_shape(product, i))
            return forward_to(ctx, product, node_input(product, i));
    return false;
}

/* Reads an integer node as x + offset, for a scalar constant offset. */
static bool as_offset(const Node *node, Port *x, uint64_t *offset)
{
    bool subtracts = node_is(node, OP_Sub);
    if (!subtracts && !node_is_add(node)) return false;
    for (int32_t i = 1; i >= subtracts; i--) {
        int64_t constant;
        if (input_shape(node, i).rank != 0 || !port_int(node_input(node, i), &constant)) continue;
        *x = node_input(node, 1 - i);
        *offset = subtracts ? 0 - (uint64_t)constant : (uint64_t)constant;
        return true;
    }
    return false;
}

/* Integers wrap, so their sums can be regrouped. */
static bool merge_offsets(PassCtx *ctx, Node *node)
{
    DType type = output_type(node);
    Port middle, x;
    uint64_t second, first;
    if ((type != DT_I32 && type != DT_I64) || !as_offset(node, &middle, &second)) return false;
    Node *inner = computed_by(middle);
    if (!inner || !as_offset(inner, &x, &first)) return false;
    if (first + second == 0) return forward_to(ctx, node, x);
    if (!node_sole_use(inner)) return false;
    const Tensor *sum = tensor_scalar_int(ctx->arena, type, (int64_t)(first + second));
    OpCode add = node_is_add(node) ? node->op->code : OP_Add;
    return replace_with(ctx, node, add, PORTS(x, build_const(ctx->rw, node, "offset", sum)));
}

/* The input of a product that is a small constant, or -1. */
static int32_t constant_factor(const Node *product)
{
    for (int32_t i = 0; i < 2; i++) {
        const Tensor *value = port_value(node_input(product, i));
        if (value && value->count <= MAX_FACTORS) return i;
    }
    return -1;
}

static bool is_halving(const Tensor *factor)
{
    int exponent;
    return factor->shape.rank == 0 && frexp(tensor_double(factor, 0), &exponent) == 0.5 && exponent <= 1;
}

/* A power of two only moves the exponent. If neither factor exceeds 1, nothing overflows, and what one order
 * of the products flushes to zero the other does too. */
static bool merge_factors(PassCtx *ctx, Node *outer)
{
    int32_t at = output_type(outer) == DT_F32 ? constant_factor(outer) : -1;
    Node *inner = at < 0 ? NULL : operand_of(outer, 1 - at, OP_Mul);
    int32_t inner_at = inner && node_sole_use(inner) ? constant_factor(inner) : -1;
    if (inner_at < 0) return false;
    const Tensor *first = port_value(node_input(inner, inner_at)),
                 *second = port_value(node_input(outer, at));
    const Tensor *power = is_halving(first) ? first : second, *other = is_halving(first) ? second : first;
    if (!is_halving(power)) return false;
    double *products = NEW_ARRAY(ctx->scratch, double, other->count);
    for (int64_t i = 0; i < other->count; i++) {
        double factor = tensor_double(other, i);
        products[i] = factor * tensor_double(power, 0);
        if (!(fabs(factor) <= 1) || (factor != 0 && fabs(products[i]) < FLT_MIN)) return false;
    }
    const Tensor *merged = tensor_of_doubles(ctx->arena, DT_F32, other->shape, products);
    return replace_with(
        ctx, outer, OP_Mul,
        PORTS(node_input(inner, 1 - inner_at), build_const(ctx->rw, outer, "factor", merged)));
}

static const Rule rules[] = {
    {OP_Mul, "neutral-one", drop_one},
    {OP_Div, "neutral-one", drop_one},
    {OP_RealDiv, "neutral-one", drop_one},
    {OP_FloorDiv, "neutral-one", drop_one},
    {OP_Add, "neutral-zero", drop_zero},
    {OP_AddV2, "neutral-zero", drop_zero},
    {OP_BiasAdd, "neutral-zero", drop_zero},
    {OP_Sub, "neutral-zero", drop_zero},
    {OP_AddN, "single-term", drop_single_sum},
    {OP_Mul, "zero-factor", keep_zero_factor},
    {OP_Mul, "power-of-two", merge_factors},
    {OP_Add, "integer-offsets", merge_offsets},
    {OP_AddV2, "integer-offsets", merge_offsets},
    {OP_Sub, "integer-offsets", merge_offsets},
};
RULE_FAMILY(neutral_rules);
