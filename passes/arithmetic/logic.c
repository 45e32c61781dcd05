/* Conditions, choices, and the order of integers. */
#include "passes/arithmetic/rules.h"

static bool covers(Port large, Port small)
{
    return shape_broadcasts_into(port_fact(small)->shape, port_fact(large)->shape) ||
           ports_have_same_shape(large, small);
}

/* Select takes the shape of its branches, whereas SelectV2 broadcasts all three inputs. */
static bool choose(PassCtx *ctx, Node *select, int32_t branch)
{
    Port chosen = node_input(select, branch);
    if (node_is(select, OP_SelectV2) &&
        !(covers(chosen, node_input(select, 0)) && covers(chosen, node_input(select, 3 - branch))))
        return false;
    return forward_to(ctx, select, chosen);
}

static bool decide_select(PassCtx *ctx, Node *select)
{
    double condition;
    if (port_equal(node_input(select, 1), node_input(select, 2))) return choose(ctx, select, 1);
    return port_uniform(node_input(select, 0), &condition) && choose(ctx, select, condition != 0 ? 1 : 2);
}

static bool swap_branches(PassCtx *ctx, Node *select)
{
    const Node *negation = operand_of(select, 0, OP_LogicalNot);
    return negation &&
           replace_with(ctx, select, select->op->code,
                        PORTS(node_input(negation, 0), node_input(select, 2), node_input(select, 1)));
}

/* "x and true" is x; "x and false" is that false. Likewise for "or". */
static bool decide_connective(PassCtx *ctx, Node *node)
{
    for (int32_t i = 0; i < 2; i++) {
        double value;
        if (!port_uniform(node_input(node, i), &value)) continue;
        int32_t kept = (value != 0) == node_is(node, OP_LogicalAnd) ? 1 - i : i;
        if (covers(node_input(node, kept), node_input(node, 1 - kept)))
            return forward_to(ctx, node, node_input(node, kept));
    }
    return false;
}

static bool drop_repeated_operand(PassCtx *ctx, Node *node)
{
    Port x = node_input(node, 0);
    return port_equal(x, node_input(node, 1)) && (port_type(x) == DT_BOOL || flushing_is_unseen(node, x)) &&
           forward_to(ctx, node, x);
}

/* Floats have no opposite of "less", since every comparison with NaN is false. */
static OpCode opposite_comparison(const Node *node)
{
    static const OpCode pairs[][2] = {
        {OP_Equal, OP_NotEqual}, {OP_Less, OP_GreaterEqual}, {OP_Greater, OP_LessEqual}};
    for (size_t i = 0; i < COUNT(pairs); i++) {
        if (!node_is(node, pairs[i][0]) && !node_is(node, pairs[i][1])) continue;
        DType type = port_type(node_input(node, 0));
        bool has_opposite =
            type == DT_I32 || type == DT_I64 || (i == 0 && (type == DT_F32 || type == DT_STRING));
        if (!has_opposite || (i == 0 && !node_attr_bool(node, "incompatible_shape_error"))) break;
        return pairs[i][node_is(node, pairs[i][0])];
    }
    return OP_UNKNOWN;
}

static bool invert_comparison(PassCtx *ctx, Node *negation)
{
    Node *comparison = computed_by(node_input(negation, 0));
    OpCode opposite = comparison && node_sole_use(comparison) ? opposite_comparison(comparison) : OP_UNKNOWN;
    return opposite != OP_UNKNOWN &&
           replace_with(ctx, negation, opposite, PORTS(node_input(comparison, 0), node_input(comparison, 1)));
}

/* "i < a and i < b" is i < min(a, b). In a loop's test the bounds are invariant, so the minimum leaves it. */
static bool merge_bounds(PassCtx *ctx, Node *both)
{
    Node *first = operand_of(both, 0, OP_Less);
    Node *second = operand_of(both, 1, OP_Less);
    if (!first || !second || !node_sole_use(first) || !node_sole_use(second)) return false;
    Port index = node_input(first, 0);
    if (!port_equal(index, node_input(second, 0))) return false;
    if (port_type(index) != DT_I32 && port_type(index) != DT_I64) return false;
    NodeSpec spec = {OP_Minimum, PORTS(node_input(first, 1), node_input(second, 1)), NO_ATTRS};
    return replace_with(ctx, both, OP_Less,
                        PORTS(index, port_of(build_node(ctx->rw, both, "bound", spec), 0)));
}

/* For integers, min(x, max(x, y)) is x, and min(x, min(x, y)) is min(x, y). Likewise the other way round. */
static bool absorb_extreme(PassCtx *ctx, Node *node)
{
    if (!dtype_is_integer(output_type(node))) return false;
    for (int32_t i = 0; i < 2; i++) {
        Port x = node_input(node, 1 - i);
        Node *inner = computed_by(node_input(node, i));
        if (!inner || !(node_is(inner, OP_Minimum) || node_is(inner, OP_Maximum))) continue;
        if (!port_equal(x, node_input(inner, 0)) && !port_equal(x, node_input(inner, 1))) continue;
        if (inner->op == node->op) return forward_to(ctx, node, port_of(inner, 0));
        if (covers(x, port_of(inner, 0))) return forward_to(ctx, node, x);
    }
    return false;
}

static const Rule rules[] = {
    {OP_Select, "decided-select", decide_select},
    {OP_SelectV2, "decided-select", decide_select},
    {OP_Select, "negated-condition", swap_branches},
    {OP_SelectV2, "negated-condition", swap_branches},
    {OP_LogicalAnd, "decided-connective", decide_connective},
    {OP_LogicalOr, "decided-connective", decide_connective},
    {OP_LogicalAnd, "repeated-operand", drop_repeated_operand},
    {OP_LogicalOr, "repeated-operand", drop_repeated_operand},
    {OP_Maximum, "repeated-operand", drop_repeated_operand},
    {OP_Minimum, "repeated-operand", drop_repeated_operand},
    {OP_LogicalNot, "negated-comparison", invert_comparison},
    {OP_LogicalAnd, "two-bounds", merge_bounds},
    {OP_Maximum, "absorbed-extreme", absorb_extreme},
    {OP_Minimum, "absorbed-extreme", absorb_extreme},
};
RULE_FAMILY(logic_rules);
