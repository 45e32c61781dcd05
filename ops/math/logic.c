/* Comparisons, logic and operations on bits. */
#include <math.h>

#include "ops/math/elementwise.h"
#include "ops/math/entrywise.h"

ELEMENTWISE(less, TEST_ORDERED(x < y))
ELEMENTWISE(less_equal, TEST_ORDERED(x <= y))
ELEMENTWISE(greater, TEST_ORDERED(x > y))
ELEMENTWISE(greater_equal, TEST_ORDERED(x >= y))
ELEMENTWISE(equal, TEST_ORDERED(x == y); ON(DT_C128, Complex, uint8_t, x == y);
            ON(DT_STRING, Str, uint8_t, str_equal(x, y)))
ELEMENTWISE(not_equal, TEST_ORDERED(x != y); ON(DT_C128, Complex, uint8_t, x != y);
            ON(DT_STRING, Str, uint8_t, !str_equal(x, y)))
ELEMENTWISE(nearly_equal, float tolerance = node_attr_float(p->c->node, "tolerance");
            ON(DT_F32, float, uint8_t, fabsf(rounded(p, x - y)) <= rounded(p, tolerance));
            ON(DT_F64, double, uint8_t, fabs(x - y) <= tolerance))

ELEMENTWISE(is_nan, TEST_FLOATS(isnan(x) != 0))
ELEMENTWISE(is_inf, TEST_FLOATS(isinf(x) != 0))
ELEMENTWISE(is_finite, TEST_FLOATS(isfinite(x) != 0))

/* If asked not to fail on shapes that clash, Equal and NotEqual answer with a scalar instead. */
static Status shape_of_equality(ShapeCtx *c)
{
    Shape a = c->in[0]->shape, b = c->in[1]->shape, result;
    if (a.rank == 0 || b.rank == 0 || node_attr_bool(c->node, "incompatible_shape_error"))
        return shape_of_comparison(c);
    if (!shape_broadcast(c->arena, a, b, &result)) {
        c->out[0].shape = SHAPE_SCALAR;
        set_uniform_output(c, 0, &(uint8_t){node_is(c->node, OP_NotEqual)});
        return ST_OK;
    }
    bool cannot_clash = shape_broadcasts_into(a, result) && shape_broadcasts_into(b, result);
    return cannot_clash ? shape_of_comparison(c) : ST_OK;
}

static Status eval_equality(EvalCtx *c)
{
    c->out[0] = c->inferred[0].value;
    if (c->out[0]) return ST_OK;
    return node_is(c->node, OP_Equal) ? eval_equal(c) : eval_not_equal(c);
}

ELEMENTWISE(logical_not, ON(DT_I64, int64_t, uint8_t, !x))
ELEMENTWISE(logical_and, ON(DT_I64, int64_t, uint8_t, (x) && y))
ELEMENTWISE(logical_or, ON(DT_I64, int64_t, uint8_t, x || y))

static int bit_width(const Piece *p)
{
    return 8 * (int)dtype_size(p->stored);
}

/* A shift by less than 0, or by the width or more, is clamped. */
static int shift_count(const Piece *p, uint64_t requested)
{
    if (p->type == DT_I64 && (int64_t)requested < 0) return 0;
    return requested < (uint64_t)bit_width(p) ? (int)requested : bit_width(p) - 1;
}

ELEMENTWISE(invert, ON_INTEGERS(~x))
ELEMENTWISE(bitwise_and, ON_INTEGERS((x) & (y)))
ELEMENTWISE(bitwise_or, ON_INTEGERS(x | y))
ELEMENTWISE(bitwise_xor, ON_INTEGERS(x ^ y))
ELEMENTWISE(shift_left, ON_INTEGERS(x << shift_count(p, y)))
ELEMENTWISE(shift_right, ON_SIGNED(x >> shift_count(p, (uint64_t)y)); ON_UNSIGNED(x >> shift_count(p, y)))
ELEMENTWISE(count_ones, ON_INTEGERS(__builtin_popcountll(x << (64 - bit_width(p)))))

static const OpDef rows[] = {
    PURE(OP_Less, EXACT_BINARY | TRAIT_XLA_AGREES | TRAIT_MONOTONIC, shape_of_comparison, eval_less,
         .family = FAMILY_ORDERING, .floats = FLOAT_FLUSHES | FLOAT_IGNORES_ZERO_SIGN),
    PURE(OP_LessEqual, EXACT_BINARY | TRAIT_XLA_AGREES | TRAIT_MONOTONIC, shape_of_comparison,
         eval_less_equal, .family = FAMILY_ORDERING, .floats = FLOAT_FLUSHES | FLOAT_IGNORES_ZERO_SIGN),
    PURE(OP_Greater, EXACT_BINARY | TRAIT_XLA_AGREES | TRAIT_MONOTONIC, shape_of_comparison, eval_greater,
         .family = FAMILY_ORDERING, .floats = FLOAT_FLUSHES | FLOAT_IGNORES_ZERO_SIGN),
    PURE(OP_GreaterEqual, EXACT_BINARY | TRAIT_XLA_AGREES | TRAIT_MONOTONIC, shape_of_comparison,
         eval_greater_equal, .family = FAMILY_ORDERING, .floats = FLOAT_FLUSHES | FLOAT_IGNORES_ZERO_SIGN),
    PURE(OP_Equal, SYMMETRIC | TRAIT_XLA_AGREES, shape_of_equality, eval_equality, .family = FAMILY_EQUALITY,
         .floats = FLOAT_FLUSHES | FLOAT_IGNORES_ZERO_SIGN),
    PURE(OP_NotEqual, SYMMETRIC | TRAIT_XLA_AGREES, shape_of_equality, eval_equality,
         .family = FAMILY_EQUALITY, .floats = FLOAT_FLUSHES | FLOAT_IGNORES_ZERO_SIGN),
    PURE(OP_ApproximateEqual, TRAIT_EXACT | TRAIT_COPIES, shape_equal_inputs, eval_nearly_equal),
    PURE(OP_IsNan, EXACT_UNARY | TRAIT_XLA_AGREES, shape_like_first_input, eval_is_nan),
    PURE(OP_IsInf, EXACT_UNARY | TRAIT_XLA_AGREES, shape_like_first_input, eval_is_inf),
    PURE(OP_IsFinite, EXACT_UNARY | TRAIT_XLA_AGREES, shape_like_first_input, eval_is_finite),

    PURE(OP_LogicalNot, EXACT_UNARY | TRAIT_XLA_AGREES | TRAIT_INVOLUTION, shape_like_first_input,
         eval_logical_not),
    PURE(OP_LogicalAnd, SYMMETRIC | TRAIT_XLA_AGREES, shape_of_connective, eval_logical_and,
         .neutral = NEUTRAL_ONE),
    PURE(OP_LogicalOr, SYMMETRIC | TRAIT_XLA_AGREES, shape_of_connective, eval_logical_or,
         .neutral = NEUTRAL_ZERO),

    PURE(OP_Invert, EXACT_UNARY | TRAIT_INVOLUTION | TRAIT_XLA_AGREES, shape_like_first_input, eval_invert),
    PURE(OP_BitwiseAnd, SYMMETRIC | TRAIT_XLA_AGREES, shape_broadcast_inputs, eval_bitwise_and),
    PURE(OP_BitwiseOr, SYMMETRIC | TRAIT_XLA_AGREES, shape_broadcast_inputs, eval_bitwise_or),
    PURE(OP_BitwiseXor, SYMMETRIC | TRAIT_XLA_AGREES, shape_broadcast_inputs, eval_bitwise_xor),
    PURE(OP_LeftShift, EXACT_BINARY, shape_broadcast_inputs, eval_shift_left),
    PURE(OP_RightShift, EXACT_BINARY, shape_broadcast_inputs, eval_shift_right),
    PURE(OP_PopulationCount, EXACT_UNARY, shape_like_first_input, eval_count_ones),
};

const OpGroup logic_group = {"Comparison and logic", rows, COUNT(rows)};
