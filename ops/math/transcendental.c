/* Powers, logarithms, trigonometry and special functions. They are computed in double and rounded once, which
 * can differ from TensorFlow's polynomials in the last bits. */
#include <complex.h>
#include <math.h>

#include "ops/math/elementwise.h"

#define REAL_OR_COMPLEX(name) ELEMENTWISE(name, ON_DOUBLES(name(x)); ON_COMPLEX(c##name(x)))

REAL_OR_COMPLEX(exp)
REAL_OR_COMPLEX(sin)
REAL_OR_COMPLEX(cos)
REAL_OR_COMPLEX(tan)
REAL_OR_COMPLEX(sinh)
REAL_OR_COMPLEX(cosh)
REAL_OR_COMPLEX(tanh)

ELEMENTWISE(log, decline_denormals(p); ON_DOUBLES(log(x)); ON_COMPLEX(clog(x)))
ELEMENTWISE(asin, ON_DOUBLES(asin(x)))
ELEMENTWISE(acos, ON_DOUBLES(acos(x)))
ELEMENTWISE(atan, ON_DOUBLES(atan(x)))
ELEMENTWISE(asinh, ON_DOUBLES(asinh(x)))
ELEMENTWISE(acosh, ON_DOUBLES(acosh(x)))
ELEMENTWISE(atanh, ON_DOUBLES(atanh(x)))
ELEMENTWISE(atan2, decline_denormals(p); ON_DOUBLES(atan2(x, y)))
ELEMENTWISE(expm1, ON_DOUBLES(expm1(x)))
ELEMENTWISE(log1p, ON_DOUBLES(log1p(x)))
ELEMENTWISE(erf, ON_DOUBLES(erf(x)))
ELEMENTWISE(erfc, ON_DOUBLES(erfc(x)))
ELEMENTWISE(log_gamma, decline_denormals(p); ON_DOUBLES(lgamma_r(x, &(int){0})))
ELEMENTWISE(inverse_root, ON_DOUBLES(1 / sqrt(x)); ON_COMPLEX(1 / csqrt(x)))
ELEMENTWISE(x_log_y, decline_denormals(p); ON_DOUBLES(x == 0 ? 0 : x * log(y)))
ELEMENTWISE(x_log1p_y, ON_DOUBLES(x == 0 ? 0 : x * log1p(y)))

static uint64_t integer_power(Piece *p, uint64_t base, uint64_t exponent)
{
    if (p->type == DT_I64 && (int64_t)exponent < 0)
        p->status = reject(p->c, "an integer to a negative power");
    uint64_t power = 1;
    for (; exponent; exponent >>= 1, base *= base)
        if (exponent & 1) power *= base;
    return power;
}

ELEMENTWISE(power, decline_denormals(p); ON_DOUBLES(pow(x, y)); ON_INTEGERS(integer_power(p, x, y)))

static Status shape_of_beta(ShapeCtx *c)
{
    bool all_scalars = true;
    for (int i = 0; i < c->input_count; i++) {
        all_scalars &= c->in[i]->shape.rank == 0;
        if (c->in[i]->shape.rank > 0) TRY(merge_shape(c, &c->out[0].shape, c->in[i]->shape));
    }
    if (all_scalars) c->out[0].shape = SHAPE_SCALAR;
    return ST_OK;
}

/* Those that Eigen computes in vectors, and those for which it calls the C library or loops. */
#define VECTORIZED(code, traits, ...) \
    PURE(code, UNARY | (traits), shape_like_first_input, __VA_ARGS__, .weight = WEIGHT_POLYNOMIAL)
#define FUNCTION(code, ...) PURE(code, UNARY, shape_like_first_input, __VA_ARGS__, .weight = WEIGHT_SCALAR)
#define FUNCTION_OF_TWO(code, kernel) \
    PURE(code, BROADCASTING, shape_broadcast_inputs, kernel, .weight = WEIGHT_SCALAR)

static const OpDef rows[] = {
    VECTORIZED(OP_Exp, TRAIT_XLA_AGREES, eval_exp, .floats = FLOAT_IGNORES_ZERO_SIGN),
    VECTORIZED(OP_Expm1, TRAIT_XLA_AGREES, eval_expm1),
    VECTORIZED(OP_Log, TRAIT_XLA_AGREES, eval_log, .positive = INPUT_0),
    VECTORIZED(OP_Log1p, TRAIT_XLA_AGREES, eval_log1p),
    PURE(OP_Rsqrt, UNARY | TRAIT_XLA_AGREES, shape_like_first_input, eval_inverse_root, .positive = INPUT_0,
         .weight = WEIGHT_DIVISION),
    VECTORIZED(OP_Sin, TRAIT_XLA_AGREES, eval_sin),
    VECTORIZED(OP_Cos, TRAIT_XLA_AGREES, eval_cos),
    FUNCTION(OP_Tan, eval_tan),
    FUNCTION(OP_Asin, eval_asin),
    FUNCTION(OP_Acos, eval_acos),
    FUNCTION(OP_Atan, eval_atan),
    FUNCTION(OP_Sinh, eval_sinh),
    FUNCTION(OP_Cosh, eval_cosh),
    VECTORIZED(OP_Tanh, TRAIT_XLA_AGREES, eval_tanh, .floats = FLOAT_ADDS_NO_DENORMALS),
    FUNCTION(OP_Asinh, eval_asinh),
    FUNCTION(OP_Acosh, eval_acosh),
    FUNCTION(OP_Atanh, eval_atanh),
    VECTORIZED(OP_Erf, TRAIT_XLA_AGREES, eval_erf),
    PURE(OP_Erfc, UNARY | TRAIT_XLA_AGREES, shape_like_first_input, eval_erfc, .weight = WEIGHT_SCALAR),
    FUNCTION(OP_Lgamma, eval_log_gamma),
    FUNCTION_OF_TWO(OP_Atan2, eval_atan2),
    FUNCTION_OF_TWO(OP_Xlogy, eval_x_log_y),
    FUNCTION_OF_TWO(OP_Xlog1py, eval_x_log1p_y),
    PURE(OP_Pow, BROADCASTING | TRAIT_FAILS_ON_INTEGERS | TRAIT_XLA_AGREES, shape_broadcast_inputs,
         eval_power, .positive = INPUT_0, .weight = WEIGHT_SCALAR),

    FUNCTION(OP_Digamma, NULL),
    FUNCTION(OP_Erfinv, NULL),
    FUNCTION(OP_Ndtri, NULL),
    FUNCTION(OP_Dawsn, NULL),
    FUNCTION(OP_Expint, NULL),
    FUNCTION(OP_Spence, NULL),
    FUNCTION(OP_FresnelCos, NULL),
    FUNCTION(OP_FresnelSin, NULL),
    FUNCTION(OP_BesselI0, NULL),
    FUNCTION(OP_BesselI0e, NULL),
    FUNCTION(OP_BesselI1, NULL),
    FUNCTION(OP_BesselI1e, NULL),
    FUNCTION(OP_BesselJ0, NULL),
    FUNCTION(OP_BesselJ1, NULL),
    FUNCTION(OP_BesselK0, NULL),
    FUNCTION(OP_BesselK0e, NULL),
    FUNCTION(OP_BesselK1, NULL),
    FUNCTION(OP_BesselK1e, NULL),
    FUNCTION(OP_BesselY0, NULL),
    FUNCTION(OP_BesselY1, NULL),
    FUNCTION_OF_TWO(OP_Igamma, NULL),
    FUNCTION_OF_TWO(OP_Igammac, NULL),
    FUNCTION_OF_TWO(OP_IgammaGradA, NULL),
    FUNCTION_OF_TWO(OP_Polygamma, NULL),
    FUNCTION_OF_TWO(OP_Zeta, NULL),
    FUNCTION_OF_TWO(OP_NextAfter, NULL),
    PURE(OP_Betainc, TRAIT_COPIES, shape_of_beta, NULL),
};

const OpGroup transcendental_group = {"Transcendental functions", rows, COUNT(rows)};
