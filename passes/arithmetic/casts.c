/* Casts that change no value. */
#include "passes/arithmetic/rules.h"

static bool is_exact_type(DType type)
{
    return dtype_is_integer(type) || type == DT_BOOL;
}

/* Widening float32 or bfloat16 is not among these: the first flushes denormals, and so does the way back to
 * the second. */
static bool keeps_every_value(DType from, DType to)
{
    if (from == DT_BOOL) return dtype_is_integer(to) || dtype_is_float(to);
    if (dtype_size(to) <= dtype_size(from)) return false;
    if (to == DT_F32 || to == DT_F64) return from == DT_F16 || dtype_is_integer(from);
    if (dtype_kind(to) == KIND_SIGNED) return dtype_is_integer(from);
    return dtype_kind(to) == KIND_UNSIGNED && dtype_kind(from) == KIND_UNSIGNED;
}

/* After a cast that keeps every value, a second one can start from the original. Not so from a float to an
 * integer, which does not wrap as a cast between integers does. */
static bool merge_casts(PassCtx *ctx, Node *cast)
{
    const Node *inner = operand_of(cast, 0, OP_Cast);
    if (!inner || node_attr_bool(inner, "Truncate") || node_attr_bool(cast, "Truncate")) return false;
    Port source = node_input(inner, 0);
    DType from = port_type(source), middle = output_type(inner), to = output_type(cast);
    if (!keeps_every_value(from, middle)) return false;
    if (from == to) return forward_to(ctx, cast, source);
    if (to != DT_F32 && to != DT_F64 && !(is_exact_type(to) && is_exact_type(middle))) return false;
    NodeSpec spec = {OP_Cast, PORTS(source), ATTRS(attr_of_type(ctx->arena, "DstT", to))};
    rewrite_replace(ctx->rw, cast, spec);
    return true;
}

static const Rule rules[] = {
    {OP_Cast, "cast-of-cast", merge_casts},
};
RULE_FAMILY(cast_rules);
