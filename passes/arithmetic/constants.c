/* The few constants that can be gathered without changing a bit. */
#include <float.h>
#include <math.h>

#include "passes/arithmetic/rules.h"

enum { MAX_FACTORS = 4096 };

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
    if (reader_needs(ctx, outer) || reader_needs(ctx, inner)) return false;
    const Tensor *merged = tensor_of_doubles(ctx->arena, DT_F32, other->shape, products);
    return replace_with(
        ctx, outer, OP_Mul,
        PORTS(node_input(inner, 1 - inner_at), build_const(ctx->rw, outer, "factor", merged)));
}

static const Rule rules[] = {
    {OP_Mul, "power-of-two", merge_factors},
    {OP_Add, "integer-offsets", merge_offsets},
    {OP_AddV2, "integer-offsets", merge_offsets},
    {OP_Sub, "integer-offsets", merge_offsets},
};
RULE_FAMILY(constant_rules);
