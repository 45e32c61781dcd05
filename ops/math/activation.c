/* Activation functions, and the gradients of elementwise functions. */
#include <math.h>

#include "ops/math/elementwise.h"
#include "ops/sigmoid.h"

#define SELU_SCALE 1.0507009873554804934
#define SELU_SCALED_ALPHA 1.7580993408473768599

static float leak(const Piece *p)
{
    return rounded(p, node_attr_float(p->c->node, "alpha"));
}

/* TensorFlow rounds the power before it subtracts, which in 16 bits leaves little of a small result. */
static double exp_less_one(const Piece *p, double x)
{
    return dtype_size(p->stored) == 2 ? rounded(p, (float)exp(x)) - 1 : expm1(x);
}

ELEMENTWISE(relu, inexact_for_odd_zeros(p); ON_FLOATS(x <= 0 ? 0 : x); ON_SIGNED(x < 0 ? 0 : x);
            ON_UNSIGNED(x))
ELEMENTWISE(relu6, inexact_for_odd_zeros(p); ON_ORDERED(x > 6 ? 6 : x <= 0 ? 0 : x))
ELEMENTWISE(leaky_relu, inexact_for_odd_zeros(p); float alpha = leak(p); ON_FLOATS(x > 0 ? x : x * alpha))
ELEMENTWISE(elu, ON_DOUBLES(x < 0 ? exp_less_one(p, x) : x))
ELEMENTWISE(selu, ON_DOUBLES(x < 0 ? SELU_SCALED_ALPHA * exp_less_one(p, x) : SELU_SCALE * x))
ELEMENTWISE(softplus, ON_DOUBLES(x > 0 ? x + log1p(exp(-x)) : log1p(exp(x))))
ELEMENTWISE(softsign, ON_DOUBLES(x / (fabs(x) + 1)))
ELEMENTWISE(sigmoid, ON_DOUBLES(sigmoid(x)))

/* Here x is the incoming gradient, and y the activation's input, or for Elu and Selu its output. */
ELEMENTWISE(relu_grad, inexact_for_odd_zeros(p); ON_ORDERED(x * (y > 0)))
ELEMENTWISE(relu6_grad, inexact_for_odd_zeros(p); ON_ORDERED(x * (y > 0 && y < 6)))
ELEMENTWISE(leaky_relu_grad, inexact_for_odd_zeros(p); float alpha = leak(p);
            ON_FLOATS(y > 0 ? x : x * alpha))
ELEMENTWISE(elu_grad, ON_DOUBLES(y < 0 ? (y + 1) * x : x))
ELEMENTWISE(selu_grad, ON_DOUBLES(y < 0 ? x * (y + SELU_SCALED_ALPHA) : x * SELU_SCALE))
ELEMENTWISE(softplus_grad, ON_DOUBLES(x / (exp(-y) + 1)))
ELEMENTWISE(softsign_grad, ON_DOUBLES(x / ((fabs(y) + 1) * (fabs(y) + 1))))

/* Here x is the function's output, and y the incoming gradient. */
ELEMENTWISE(tanh_grad, ON_FLOATS((1 - x * x) * y))
ELEMENTWISE(sigmoid_grad, ON_FLOATS((1 - x) * x * y))
ELEMENTWISE(sqrt_grad, ON_FLOATS(y / 2 / x))
ELEMENTWISE(rsqrt_grad, ON_FLOATS(y / -2 * x * x * x))
ELEMENTWISE(reciprocal_grad, ON_FLOATS(0 - x * x * y))

/* These gradients ask only for as many elements in each operand. */
static Status shape_of_flat_gradient(ShapeCtx *c)
{
    Dim count = shape_count(c->in[0]->shape);
    TRY(merge_dim(c, &count, shape_count(c->in[1]->shape)));
    return shape_like_first_input(c);
}

#define ACTIVATION(code, traits, ...) \
    PURE(code, UNARY | (traits), shape_like_first_input, __VA_ARGS__, .family = FAMILY_ACTIVATION)
#define GRADIENT(code, traits, ...) PURE(code, TRAIT_ELEMENTWISE | TRAIT_COPIES | (traits), __VA_ARGS__)

static const OpDef rows[] = {
    ACTIVATION(OP_Relu,
               TRAIT_FUSES_AFTER_BIAS | TRAIT_SCALES_IF_POSITIVE | TRAIT_EXACT | TRAIT_IDEMPOTENT |
                   TRAIT_XLA_AGREES,
               eval_relu, .floats = FLOAT_FLUSHES | FLOAT_POSITIONAL),
    ACTIVATION(OP_Relu6, TRAIT_FUSES_AFTER_BIAS | TRAIT_EXACT | TRAIT_IDEMPOTENT, eval_relu6,
               .floats = FLOAT_FLUSHES | FLOAT_POSITIONAL),
    ACTIVATION(OP_LeakyRelu,
               TRAIT_FUSES_AFTER_BIAS | TRAIT_SCALES_IF_POSITIVE | TRAIT_EXACT | TRAIT_XLA_AGREES,
               eval_leaky_relu, .floats = FLOAT_POSITIONAL),
    ACTIVATION(OP_Elu, TRAIT_FUSES_AFTER_BIAS | TRAIT_XLA_AGREES, eval_elu, .weight = WEIGHT_POLYNOMIAL),
    ACTIVATION(OP_Selu, TRAIT_XLA_AGREES, eval_selu, .weight = WEIGHT_POLYNOMIAL),
    ACTIVATION(OP_Softplus, TRAIT_XLA_AGREES, eval_softplus, .weight = WEIGHT_POLYNOMIAL),
    ACTIVATION(OP_Softsign, TRAIT_XLA_AGREES, eval_softsign, .weight = WEIGHT_DIVISION),
    ACTIVATION(OP_Sigmoid, TRAIT_XLA_AGREES, eval_sigmoid,
               .floats = FLOAT_FLUSHES | FLOAT_IGNORES_ZERO_SIGN | FLOAT_NEVER_NEGATIVE_ZERO,
               .weight = WEIGHT_POLYNOMIAL),

    GRADIENT(OP_ReluGrad, TRAIT_EXACT | TRAIT_STEPWISE, shape_equal_inputs, eval_relu_grad,
             .floats = FLOAT_POSITIONAL),
    GRADIENT(OP_Relu6Grad, TRAIT_EXACT | TRAIT_STEPWISE, shape_equal_inputs, eval_relu6_grad,
             .floats = FLOAT_POSITIONAL),
    GRADIENT(OP_LeakyReluGrad, TRAIT_EXACT | TRAIT_STEPWISE, shape_equal_inputs, eval_leaky_relu_grad,
             .floats = FLOAT_POSITIONAL),
    GRADIENT(OP_EluGrad, 0, shape_equal_inputs, eval_elu_grad),
    GRADIENT(OP_SeluGrad, TRAIT_STEPWISE, shape_equal_inputs, eval_selu_grad),
    GRADIENT(OP_SoftplusGrad, 0, shape_equal_inputs, eval_softplus_grad),
    GRADIENT(OP_SoftsignGrad, 0, shape_equal_inputs, eval_softsign_grad),
    GRADIENT(OP_TanhGrad, 0, shape_of_flat_gradient, eval_tanh_grad),
    GRADIENT(OP_SigmoidGrad, 0, shape_of_flat_gradient, eval_sigmoid_grad),
    GRADIENT(OP_SqrtGrad, 0, shape_of_flat_gradient, eval_sqrt_grad),
    GRADIENT(OP_RsqrtGrad, 0, shape_of_flat_gradient, eval_rsqrt_grad),
    GRADIENT(OP_ReciprocalGrad, 0, shape_of_flat_gradient, eval_reciprocal_grad),
    GRADIENT(OP_InvGrad, 0, shape_of_flat_gradient, eval_reciprocal_grad),
};

const OpGroup activation_group = {"Activations and gradients", rows, COUNT(rows)};
