/* Softmax and losses. */
#include <math.h>

#include "ops/nn/groups.h"
#include "ops/nn/operand.h"
#include "ops/nn/reals.h"
#include "ops/walk.h"

/* Subtracting the largest logit first keeps the exponentials from overflowing. */
static void log_softmax(const double *logits, int64_t step, int64_t classes, double *result)
{
    double largest = -INFINITY, sum = 0;
    for (int64_t k = 0; k < classes; k++) largest = logits[k * step] > largest ? logits[k * step] : largest;
    for (int64_t k = 0; k < classes; k++) {
        result[k] = logits[k * step] - largest;
        sum += exp(result[k]);
    }
    double log_sum = log(sum);
    for (int64_t k = 0; k < classes; k++) result[k] -= log_sum;
}

static Status shape_softmax(ShapeCtx *c)
{
    TRY(require_min_rank(c, 0, 1));
    return shape_like_first_input(c);
}

static Status eval_softmax(EvalCtx *c)
{
    const double *logits;
    double *result;
    TRY(input_reals(c, 0, 1, &logits));
    TRY(result_reals(c, 0, &result));
    int64_t count = c->in[0]->count, classes = shape_dim(c->in[0]->shape, -1);
    for (int64_t row = 0; row < count; row += classes) log_softmax(logits + row, 1, classes, result + row);
    if (node_is(c->node, OP_Softmax))
        for (int64_t i = 0; i < count; i++) result[i] = exp(result[i]);
    return output_reals(c, 0, result);
}

static bool has_sparse_labels(const Node *node)
{
    return node_is(node, OP_SparseSoftmaxCrossEntropyWithLogits);
}

static Status shape_cross_entropy(ShapeCtx *c)
{
    Shape logits = c->in[0]->shape, matrix = shape_make(c->arena, 2, NULL);
    if (!has_sparse_labels(c->node)) TRY(broadcast_shape(c, &logits, c->in[1]->shape));
    TRY(merge_shape(c, &matrix, logits));
    Dim batch = matrix.dims[0];
    if (has_sparse_labels(c->node)) TRY(operand_match(c, 1, 1, &batch));
    c->out[0].shape = shape_vector(c->arena, batch);
    c->out[1].shape = shape_with_dim(c->arena, matrix, 0, batch);
    return ST_OK;
}

/* Both turn a row of log probabilities into its gradient, and return its loss. */
static double dense_loss(double *row, int64_t classes, const double *labels, int64_t step)
{
    double loss = 0;
    for (int64_t k = 0; k < classes; k++) {
        loss -= labels[k * step] * row[k];
        row[k] = exp(row[k]) - labels[k * step];
    }
    return loss;
}

static double sparse_loss(double *row, int64_t classes, int64_t label)
{
    double loss = -row[label];
    for (int64_t k = 0; k < classes; k++) row[k] = exp(row[k]) - (k == label);
    return loss;
}

static Status eval_cross_entropy(EvalCtx *c)
{
    int64_t batch = c->inferred[1].shape.dims[0], classes = c->inferred[1].shape.dims[1];
    if (classes == 0) return decline(c, "there are no classes");
    const double *in[2];
    double *losses, *gradient;
    TRY(input_reals(c, 0, 2, in));
    TRY(result_reals(c, 0, &losses));
    TRY(result_reals(c, 1, &gradient));
    View logits = view_broadcast(c->in[0]->shape, 2), labels = view_broadcast(c->in[1]->shape, 2);
    for (int64_t i = 0; i < batch; i++) {
        double *row = gradient + i * classes;
        log_softmax(in[0] + i * logits.strides[0], logits.strides[1], classes, row);
        if (!has_sparse_labels(c->node))
            losses[i] = dense_loss(row, classes, in[1] + i * labels.strides[0], labels.strides[1]);
        else if (in[1][i] >= 0 && in[1][i] < (double)classes)
            losses[i] = sparse_loss(row, classes, (int64_t)in[1][i]);
        else
            return reject(c, "label %.0f is not one of %lld classes", in[1][i], (long long)classes);
    }
    TRY(output_reals(c, 0, losses));
    return output_reals(c, 1, gradient);
}

static Status eval_l2_loss(EvalCtx *c)
{
    const double *x;
    double *loss;
    TRY(input_reals(c, 0, 1, &x));
    TRY(result_reals(c, 0, &loss));
    for (int64_t i = 0; i < c->in[0]->count; i++) *loss += x[i] * x[i] / 2;
    return output_reals(c, 0, loss);
}

static const OpDef rows[] = {
    PURE(OP_Softmax, TRAIT_COPIES | TRAIT_XLA_AGREES | TRAIT_SAME_SHAPE, shape_softmax, eval_softmax,
         .family = FAMILY_SOFTMAX, .floats = FLOAT_FLUSHES | FLOAT_IGNORES_ZERO_SIGN, .axes = AXES_VECTOR,
         .weight = WEIGHT_POLYNOMIAL, .operations = one_for_each_input),
    PURE(OP_LogSoftmax, TRAIT_COPIES | TRAIT_XLA_AGREES | TRAIT_SAME_SHAPE, shape_softmax, eval_softmax,
         .family = FAMILY_SOFTMAX, .axes = AXES_VECTOR, .weight = WEIGHT_POLYNOMIAL,
         .operations = one_for_each_input),
    PURE(OP_SoftmaxCrossEntropyWithLogits, 0, shape_cross_entropy, eval_cross_entropy),
    PURE(OP_SparseSoftmaxCrossEntropyWithLogits, 0, shape_cross_entropy, eval_cross_entropy,
         .indices = INPUT_1, .index_bound = class_count),
    PURE(OP_L2Loss, 0, shape_all_scalars, eval_l2_loss),
};

const OpGroup softmax_group = {"softmax", rows, COUNT(rows)};
