/* Arithmetic whose result is the correctly rounded one, or a few such steps. */
#include <complex.h>
#include <math.h>

#include "ops/exactness.h"
#include "ops/math/elementwise.h"
#include "ops/math/entrywise.h"

static Str joined(Piece *p, Str a, Str b)
{
    void *text = NULL;
    if (p->status == ST_OK) p->status = eval_scratch(p->c, (int64_t)(a.size + b.size), 1, &text);
    if (p->status != ST_OK) return STR("");
    if (a.size) memcpy(text, a.data, a.size);
    if (b.size) memcpy((char *)text + a.size, b.data, b.size);
    return (Str){text, a.size + b.size};
}

ELEMENTWISE(add, ON_FLOATS(x + y); ON_INTEGERS(x + y); ON_COMPLEX(x + y);
            ON(DT_STRING, Str, Str, joined(p, x, y)))
ELEMENTWISE(subtract, ON_FLOATS(x - y); ON_INTEGERS(x - y); ON_COMPLEX(x - y))
ELEMENTWISE(multiply, inexact_for_complex(p); ON_FLOATS(x * y); ON_INTEGERS(x * y); ON_COMPLEX(x * y))
ELEMENTWISE(square, inexact_for_complex(p); ON_FLOATS(x * x); ON_INTEGERS(x * x); ON_COMPLEX(x * x))
ELEMENTWISE(negate, inexact_for_odd_zeros(p); ON_FLOATS(-x); ON_INTEGERS(-x); ON_COMPLEX(-x))
ELEMENTWISE(absolute, ON_SINGLES(fabsf(x)); ON_DOUBLES(fabs(x));
            ON_SIGNED(x < 0 ? -(uint64_t)x : (uint64_t)x); ON_UNSIGNED(x))
ELEMENTWISE(sign, inexact_for_complex(p); inexact_for_odd_zeros(p);
            ON_FLOATS(isnan(x) ? x : (x > 0) - (x < 0)); ON_SIGNED((x > 0) - (x < 0));
            ON_COMPLEX(x == 0 ? 0 : x / cabs(x)))

static inline float single_difference_squared(const Piece *p, float x, float y)
{
    float difference = p->stored == DT_F32 ? x - y : rounded(p, x - y);
    return difference * difference;
}

ELEMENTWISE(squared_difference, inexact_for_complex(p); ON_SINGLES(single_difference_squared(p, x, y));
            ON_DOUBLES((x - y) * (x - y)); ON_INTEGERS((x - y) * (x - y)); ON_COMPLEX(conj(x - y) * (x - y)))

/* Division. Integers fail on a zero divisor, and the lowest one over -1 wraps. */

static uint64_t nonzero(Piece *p, uint64_t divisor)
{
    if (divisor == 0) p->status = reject(p->c, "integer division by zero");
    return divisor ? divisor : 1;
}

static int64_t quotient(Piece *p, int64_t x, int64_t y)
{
    return y == -1 ? (int64_t)(0 - (uint64_t)x) : x / (int64_t)nonzero(p, (uint64_t)y);
}

static int64_t residue(Piece *p, int64_t x, int64_t y)
{
    return y == -1 ? 0 : x % (int64_t)nonzero(p, (uint64_t)y);
}

/* Whether flooring and truncating differ, given the truncated remainder. */
#define OVERSHOOTS(rest, divisor) ((rest) != 0 && ((rest) < 0) != ((divisor) < 0))

static int64_t floored_residue(Piece *p, int64_t x, int64_t y)
{
    int64_t rest = residue(p, x, y);
    return OVERSHOOTS(rest, y) ? rest + y : rest;
}

static double floored_fmod(double x, double y)
{
    double rest = fmod(x, y);
    return OVERSHOOTS(rest, y) ? rest + y : rest;
}

#define ON_INTEGER_QUOTIENTS \
    ON_SIGNED(quotient(p, x, y)); \
    ON_UNSIGNED(x / nonzero(p, y))

ELEMENTWISE(divide, inexact_for_complex(p); ON_FLOATS(x / y); ON_INTEGER_QUOTIENTS; ON_COMPLEX(x / y))
ELEMENTWISE(truncate_divide, ON_SINGLES(truncf(rounded(p, x / y))); ON_DOUBLES(trunc(x / y));
            ON_INTEGER_QUOTIENTS)
ELEMENTWISE(floor_divide, ON_SINGLES(floorf(rounded(p, x / y))); ON_DOUBLES(floor(x / y));
            ON_SIGNED(quotient(p, x, y) - OVERSHOOTS(residue(p, x, y), y)); ON_UNSIGNED(x / nonzero(p, y)))
ELEMENTWISE(modulo, decline_denormals(p); ON_DOUBLES(fmod(x, y)); ON_SIGNED(residue(p, x, y));
            ON_UNSIGNED(x % nonzero(p, y)))
ELEMENTWISE(floor_modulo, decline_denormals(p); ON_DOUBLES(floored_fmod(x, y));
            ON_SIGNED(floored_residue(p, x, y)); ON_UNSIGNED(x % nonzero(p, y)))
ELEMENTWISE(reciprocal, ON_FLOATS(1 / x); ON_COMPLEX(1 / x))

/* Forms that give 0 where one operand is 0, whatever the other is. */
ELEMENTWISE(divide_no_nan, inexact_for_odd_zeros(p); ON_FLOATS(y == 0 ? 0 : x / y))
ELEMENTWISE(multiply_no_nan, inexact_for_odd_zeros(p); ON_FLOATS(y == 0 ? 0 : x * y))
ELEMENTWISE(x_over_y, inexact_for_odd_zeros(p); ON_FLOATS(x == 0 ? 0 : x / y))

ELEMENTWISE(maximum, inexact_for_odd_zeros(p); ON_ORDERED(x < y || y != y ? y : x))
ELEMENTWISE(minimum, inexact_for_odd_zeros(p); ON_ORDERED(y < x || y != y ? y : x))

static Status shape_of_clip(ShapeCtx *c)
{
    c->out[0].shape = c->in[0]->shape;
    for (int i = 1; i < c->input_count; i++)
        if (c->in[i]->shape.rank > 0) TRY(merge_shape(c, &c->out[0].shape, c->in[i]->shape));
    return ST_OK;
}

static void decline_nan_bounds(Piece *p)
{
    const Tensor *const *in = p->c->in;
    bool has_scalar_bounds = in[1]->shape.rank == 0 && in[2]->shape.rank == 0;
    if (p->count == 0 && (has_nan(in[1]) || has_nan(in[2]) || (!has_scalar_bounds && has_nan(in[0]))))
        p->status = decline(p->c, "clipping with NaN depends on the vector width");
}

ELEMENTWISE(clip, decline_nan_bounds(p); inexact_for_odd_zeros(p); ON_ORDERED((z < x ? z : x) < y ? y
                                                                              : z < x             ? z
                                                                                                  : x))

/* Rounding to whole numbers. */
ELEMENTWISE(floor, inexact_for_odd_zeros(p); ON_SINGLES(x == 0 ? x : floorf(x));
            ON_DOUBLES(x == 0 ? x : floor(x)))
ELEMENTWISE(ceil, inexact_for_odd_zeros(p); ON_SINGLES(x == 0 ? x : ceilf(x));
            ON_DOUBLES(x == 0 ? x : ceil(x)))
/* Integers are left out: TensorFlow 2.19 rounds them all to 0. */
ELEMENTWISE(round, inexact_for_odd_zeros(p); ON_SINGLES(rintf(x)); ON_DOUBLES(rint(x)))

ELEMENTWISE(square_root, inexact_for_complex(p); ON_SINGLES(sqrtf(x)); ON_DOUBLES(sqrt(x));
            ON_COMPLEX(csqrt(x)))

/* Complex numbers. A result of a real type keeps the real part. */
ELEMENTWISE(make_complex, ON_COMPLEX(__builtin_complex(creal(x), creal(y))))
ELEMENTWISE(real_part, ON_COMPLEX(x))
ELEMENTWISE(imaginary_part, ON_COMPLEX(cimag(x)))
ELEMENTWISE(conjugate, ON_COMPLEX(conj(x)))
ELEMENTWISE(magnitude, ON_COMPLEX(cabs(x)))
ELEMENTWISE(angle, ON_COMPLEX(carg(x)))

enum { DIVISION = EXACT_BINARY | TRAIT_FAILS_ON_INTEGERS };

static const OpDef rows[] = {
    /* Add is not commutative on strings. */
    PURE(OP_Add, EXACT_BINARY | TRAIT_XLA_AGREES, shape_of_arithmetic, eval_add, .floats = FLOAT_FLUSHES,
         .neutral = NEUTRAL_ZERO),
    PURE(OP_AddV2, SYMMETRIC | TRAIT_XLA_AGREES, shape_of_arithmetic, eval_add, .floats = FLOAT_FLUSHES,
         .neutral = NEUTRAL_ZERO),
    PURE(OP_Sub, EXACT_BINARY | TRAIT_XLA_AGREES, shape_of_arithmetic, eval_subtract,
         .floats = FLOAT_FLUSHES),
    PURE(OP_Mul, SYMMETRIC | TRAIT_XLA_AGREES, shape_of_arithmetic, eval_multiply, .floats = FLOAT_FLUSHES,
         .neutral = NEUTRAL_ONE),
    PURE(OP_SquaredDifference, SYMMETRIC | TRAIT_XLA_AGREES, shape_broadcast_inputs, eval_squared_difference,
         .floats = FLOAT_FLUSHES | FLOAT_IGNORES_ZERO_SIGN),
    PURE(OP_Cross, TRAIT_COPIES, shape_equal_inputs, NULL),
    PURE(OP_Square, EXACT_UNARY | TRAIT_XLA_AGREES, shape_like_first_input, eval_square,
         .floats = FLOAT_FLUSHES | FLOAT_IGNORES_ZERO_SIGN | FLOAT_NEVER_NEGATIVE_ZERO),
    PURE(OP_Sqrt, EXACT_UNARY | TRAIT_XLA_AGREES, shape_like_first_input, eval_square_root,
         .positive = INPUT_0, .weight = WEIGHT_DIVISION),
    PURE(OP_Neg, TRAIT_LINEAR | EXACT_UNARY | TRAIT_XLA_AGREES | TRAIT_INVOLUTION, shape_like_first_input,
         eval_negate, .floats = FLOAT_ADDS_NO_DENORMALS | FLOAT_POSITIONAL),
    PURE(OP_Abs, EXACT_UNARY | TRAIT_XLA_AGREES | TRAIT_IDEMPOTENT, shape_like_first_input, eval_absolute,
         .floats = FLOAT_ADDS_NO_DENORMALS | FLOAT_IGNORES_ZERO_SIGN),
    PURE(OP_Sign, EXACT_UNARY | TRAIT_STEPWISE | TRAIT_MONOTONIC | TRAIT_XLA_AGREES, shape_like_first_input,
         eval_sign, .floats = FLOAT_POSITIONAL),

    PURE(OP_Div, DIVISION | TRAIT_XLA_AGREES, shape_of_arithmetic, eval_divide, .floats = FLOAT_FLUSHES,
         .positive = INPUT_1, .weight = WEIGHT_DIVISION),
    PURE(OP_RealDiv, TRAIT_LINEAR | DIVISION | TRAIT_XLA_AGREES, shape_broadcast_inputs, eval_divide,
         .floats = FLOAT_FLUSHES, .positive = INPUT_1, .weight = WEIGHT_DIVISION),
    PURE(OP_TruncateDiv, DIVISION | TRAIT_STEPWISE, shape_of_arithmetic, eval_truncate_divide,
         .floats = FLOAT_POSITIONAL, .positive = INPUT_1, .weight = WEIGHT_DIVISION),
    PURE(OP_FloorDiv, DIVISION | TRAIT_STEPWISE | TRAIT_XLA_AGREES, shape_of_arithmetic, eval_floor_divide,
         .floats = FLOAT_POSITIONAL, .positive = INPUT_1, .weight = WEIGHT_DIVISION),
    PURE(OP_Mod, DIVISION | TRAIT_STEPWISE, shape_of_arithmetic, eval_modulo, .positive = INPUT_1,
         .weight = WEIGHT_SCALAR),
    PURE(OP_TruncateMod, DIVISION | TRAIT_STEPWISE, shape_of_arithmetic, eval_modulo, .positive = INPUT_1,
         .weight = WEIGHT_SCALAR),
    PURE(OP_FloorMod, DIVISION | TRAIT_STEPWISE | TRAIT_XLA_AGREES, shape_of_arithmetic, eval_floor_modulo,
         .positive = INPUT_1, .weight = WEIGHT_SCALAR),
    /* Some builds of TensorFlow refine an estimate instead of dividing. */
    PURE(OP_Reciprocal, UNARY | TRAIT_FAILS_ON_INTEGERS, shape_like_first_input, eval_reciprocal,
         .positive = INPUT_0, .weight = WEIGHT_DIVISION),
    PURE(OP_Inv, UNARY | TRAIT_FAILS_ON_INTEGERS, shape_like_first_input, eval_reciprocal,
         .positive = INPUT_0, .weight = WEIGHT_DIVISION),
    PURE(OP_DivNoNan, EXACT_BINARY | TRAIT_XLA_AGREES, shape_broadcast_inputs, eval_divide_no_nan,
         .floats = FLOAT_POSITIONAL, .weight = WEIGHT_DIVISION),
    PURE(OP_MulNoNan, EXACT_BINARY, shape_broadcast_inputs, eval_multiply_no_nan, .floats = FLOAT_POSITIONAL),
    PURE(OP_Xdivy, EXACT_BINARY, shape_broadcast_inputs, eval_x_over_y, .floats = FLOAT_POSITIONAL,
         .weight = WEIGHT_DIVISION),

    /* Not commutative: of +0 and -0, the order decides which comes out. */
    PURE(OP_Maximum, EXACT_BINARY, shape_of_arithmetic, eval_maximum, .floats = FLOAT_POSITIONAL,
         .neutral = NEUTRAL_LOWEST),
    PURE(OP_Minimum, EXACT_BINARY, shape_of_arithmetic, eval_minimum, .floats = FLOAT_POSITIONAL,
         .neutral = NEUTRAL_HIGHEST),
    PURE(OP_ClipByValue, TRAIT_EXACT | TRAIT_COPIES, shape_of_clip, eval_clip, .floats = FLOAT_POSITIONAL,
         .operations = one_for_each_input),

    PURE(OP_Floor, EXACT_UNARY | TRAIT_STEPWISE | TRAIT_XLA_AGREES | TRAIT_MONOTONIC | TRAIT_IDEMPOTENT,
         shape_like_first_input, eval_floor, .floats = FLOAT_POSITIONAL),
    PURE(OP_Ceil, EXACT_UNARY | TRAIT_STEPWISE | TRAIT_XLA_AGREES | TRAIT_MONOTONIC | TRAIT_IDEMPOTENT,
         shape_like_first_input, eval_ceil, .floats = FLOAT_POSITIONAL),
    PURE(OP_Round, EXACT_UNARY | TRAIT_STEPWISE | TRAIT_MONOTONIC | TRAIT_XLA_AGREES, shape_like_first_input,
         eval_round, .floats = FLOAT_POSITIONAL),
    PURE(OP_Rint, EXACT_UNARY | TRAIT_STEPWISE | TRAIT_MONOTONIC | TRAIT_XLA_AGREES, shape_like_first_input,
         eval_round, .floats = FLOAT_POSITIONAL),

    PURE(OP_Complex, EXACT_BINARY, shape_broadcast_inputs, eval_make_complex),
    PURE(OP_Real, EXACT_UNARY, shape_like_first_input, eval_real_part),
    PURE(OP_Imag, EXACT_UNARY, shape_like_first_input, eval_imaginary_part),
    PURE(OP_Conj, EXACT_UNARY | TRAIT_INVOLUTION, shape_like_first_input, eval_conjugate),
    PURE(OP_ComplexAbs, UNARY, shape_like_first_input, eval_magnitude, .weight = WEIGHT_SCALAR),
    PURE(OP_Angle, UNARY, shape_like_first_input, eval_angle, .weight = WEIGHT_SCALAR),
};

const OpGroup arithmetic_group = {"Arithmetic", rows, COUNT(rows)};
