/* Reductions, running totals along an axis, and sums of several tensors. */
#include <math.h>

#include "ops/accumulate.h"
#include "ops/exactness.h"
#include "ops/math/elementwise.h"
#include "ops/math/entrywise.h"
#include "ops/walk.h"

enum { LONGEST_HALF_TOTAL = 64 };

typedef uint32_t AxisSet;

static Status read_axes(Error *err, const Tensor *axes, int rank, AxisSet *set)
{
    *set = 0;
    for (int64_t i = 0; i < axes->count; i++) {
        int axis;
        TRY(resolve_axis(err, tensor_int(axes, i), rank, &axis));
        if (*set >> axis & 1) return fail(err, ST_INVALID, "axis %d is named twice", axis);
        *set |= 1U << axis;
    }
    return ST_OK;
}

static DimList reduced_dims(Shape shape, AxisSet axes, bool keep_dims)
{
    DimList dims = {0};
    for (int axis = 0; axis < shape.rank; axis++) {
        if (!(axes >> axis & 1))
            dims_push(&dims, shape.dims[axis]);
        else if (keep_dims)
            dims_push(&dims, 1);
    }
    return dims;
}

static void multiply_entries(ShapeCtx *c)
{
    const Fact *input = c->in[0];
    Element *product = input->elements && shape_count(c->out[0].shape) == 1 ? track_output(c, 0) : NULL;
    if (!product) return;
    *product = element_of_dim(1);
    for (int64_t i = 0; i < shape_count(input->shape); i++)
        *product = combine_entries(OP_Mul, input->dtype, *product, input->elements[i]);
}

static Status shape_of_reduction(ShapeCtx *c)
{
    Shape shape = c->in[0]->shape;
    if (shape.rank == RANK_UNKNOWN) return ST_OK;
    bool keep_dims = node_attr_bool(c->node, "keep_dims");
    if (!c->in[1]->value) {
        int64_t count = keep_dims || shape.rank == 0 ? 0 : shape_count(c->in[1]->shape);
        if (count >= 0 && count <= shape.rank)
            c->out[0].shape = shape_make(c->arena, shape.rank - (int)count, NULL);
        return ST_OK;
    }
    AxisSet axes;
    TRY(read_axes(c->err, c->in[1]->value, shape.rank, &axes));
    DimList dims = reduced_dims(shape, axes, keep_dims);
    c->out[0].shape = dims_shape(c->arena, &dims);
    if (node_is(c->node, OP_Prod)) multiply_entries(c);
    return ST_OK;
}

static Combiner combiner_of(const Node *node)
{
    switch (node->op->code) {
    case OP_Prod:
    case OP_Cumprod: return COMBINE_MULTIPLY;
    case OP_Min:
    case OP_All: return COMBINE_MIN;
    case OP_Max:
    case OP_Any: return COMBINE_MAX;
    case OP_CumulativeLogsumexp: return COMBINE_LOG_ADD_EXP;
    default: return COMBINE_ADD;
    }
}

/* Whether combining `terms` elements at a time gives the same bits in any order and at any width. */
static bool combines_exactly(Combiner combiner, const Tensor *input, int64_t terms)
{
    if (!dtype_is_float(input->dtype)) return !dtype_rounds(input->dtype);
    if (combiner == COMBINE_LOG_ADD_EXP) return false;
    if (terms <= 2 || combiner == COMBINE_MIN || combiner == COMBINE_MAX) return !has_odd_zeros(input);
    return combiner == COMBINE_ADD ? adds_exactly(input) : multiplies_exactly(input);
}

/* TensorFlow may keep a total in 16 bits, where a long one drifts far from ours. */
static Status finish_totals(EvalCtx *c, const Totals *totals, int64_t terms)
{
    bool compares = totals->combiner == COMBINE_MIN || totals->combiner == COMBINE_MAX;
    if (c->approximate && !compares && dtype_size(c->in[0]->dtype) == 2 && terms > LONGEST_HALF_TOTAL)
        return decline(c, "a long total of 16-bit floats depends on its order");
    return totals_finish(c, totals);
}

/* Sets `terms` to the number of elements behind each total. */
static Status reduce(EvalCtx *c, const Tensor *input, Totals *totals, int64_t *terms)
{
    AxisSet axes;
    TRY(read_axes(c->err, c->in[1], input->shape.rank, &axes));
    TRY(totals_start(c, totals, combiner_of(c->node), input->dtype, shape_count(c->inferred[0].shape)));
    DimList kept = reduced_dims(input->shape, axes, true);
    const View views[] = {view_broadcast((Shape){kept.rank, kept.dims}, kept.rank), view_dense(input->shape)};
    for (Walk w = walk_over(input->shape, views, 2); walk_next(&w);)
        totals_add(totals, w.at[0], w.step[0], input, w.at[1], w.step[1], w.length);
    *terms = totals->count ? input->count / totals->count : 0;
    return ST_OK;
}

/* Over axes of size 1 TensorFlow copies, so -0 and denormals pass. */
static bool reduces_nothing(const EvalCtx *c)
{
    return c->in[0]->count > 0 && c->in[0]->count == shape_count(c->inferred[0].shape);
}

static Status eval_reduction(EvalCtx *c)
{
    if (reduces_nothing(c)) return eval_same_elements(c);
    Totals totals;
    int64_t terms;
    TRY(reduce(c, c->in[0], &totals, &terms));
    c->approximate = !combines_exactly(totals.combiner, c->in[0], terms);
    return finish_totals(c, &totals, terms);
}

static Status eval_mean(EvalCtx *c)
{
    if (reduces_nothing(c)) return eval_same_elements(c);
    const Tensor *input = c->in[0];
    Totals totals;
    int64_t terms;
    TRY(reduce(c, input, &totals, &terms));
    if (terms > 0 || dtype_is_float(input->dtype)) totals_divide(&totals, 0, totals.count, (double)terms);
    /* Only a whole sum is the same number here and in the narrower type that TensorFlow divides. */
    c->approximate = !adds_exactly(input) || (dtype_is_float(input->dtype) && terms > LONGEST_HALF_TOTAL);
    return finish_totals(c, &totals, terms);
}

static Status eval_euclidean_norm(EvalCtx *c)
{
    const Tensor *input = c->in[0];
    if (!dtype_is_float(input->dtype)) return eval_unsupported_type(c, input->dtype);
    void *memory;
    TRY(eval_scratch(c, input->count, sizeof(double), &memory));
    double *squares = memory;
    convert_elements(DT_F64, squares, input->dtype, input->data, input->count);
    for (int64_t i = 0; i < input->count; i++) squares[i] *= squares[i];

    Totals totals;
    int64_t terms;
    TRY(reduce(c, tensor_wrap(c->arena, DT_F64, input->shape, squares), &totals, &terms));
    double *sums = totals.values;
    for (int64_t i = 0; i < totals.count; i++) {
        if (input->dtype == DT_F16 && sums[i] > 65504 && isfinite(sums[i]))
            return decline(c, "the sum of squares may overflow");
        sums[i] = sqrt(sums[i]);
    }
    return finish_totals(c, &totals, terms);
}

/* Input 0 as a block of outer * length * inner elements, around the axis that input 1 names. */
typedef struct Lines {
    int64_t outer, length, inner;
} Lines;

static Status split_at_axis(EvalCtx *c, Lines *lines)
{
    Shape shape = c->in[0]->shape;
    int axis;
    TRY(resolve_axis(c->err, tensor_int(c->in[1], 0), shape.rank, &axis));
    *lines =
        (Lines){dims_product(shape, 0, axis), shape.dims[axis], dims_product(shape, axis + 1, shape.rank)};
    if (c->in[0]->count == 0) lines->outer = 0;
    return ST_OK;
}

static Status shape_of_arg_extreme(ShapeCtx *c)
{
    TRY(require_min_rank(c, 0, 1));
    TRY(require_rank(c, 1, 0, 0));
    Shape shape = c->in[0]->shape;
    int64_t requested;
    if (shape.rank == RANK_UNKNOWN) return ST_OK;
    if (!fact_int(c->in[1], &requested)) {
        c->out[0].shape = shape_make(c->arena, shape.rank - 1, NULL);
        return ST_OK;
    }
    int axis;
    TRY(resolve_axis(c->err, requested, shape.rank, &axis));
    if (shape.dims[axis] == 0) return reject(c, "axis %d is empty", axis);
    DimList dims = reduced_dims(shape, 1U << axis, false);
    c->out[0].shape = dims_shape(c->arena, &dims);
    return ST_OK;
}

/* Of equal elements, the first wins. */
static Status eval_arg_extreme(EvalCtx *c)
{
    DType type = working_type(c->in[0]->dtype);
    if (type == DT_C128) return eval_unsupported_type(c, c->in[0]->dtype);
    if (has_nan(c->in[0])) return decline(c, "the position of an extreme is unspecified with NaN");
    Lines lines;
    const void *values;
    int64_t *positions;
    TRY(split_at_axis(c, &lines));
    TRY(eval_input_as(c, 0, type, &values));
    TRY(eval_scratch_ints(c, lines.outer * lines.inner, &positions));
    bool wants_max = node_is(c->node, OP_ArgMax);
    size_t size = dtype_size(type);
    for (int64_t line = 0; line < lines.outer * lines.inner; line++) {
        int64_t first = line / lines.inner * lines.length * lines.inner + line % lines.inner;
        const void *best = const_element_at(values, first, size);
        for (int64_t i = 1; i < lines.length; i++) {
            const void *value = const_element_at(values, first + i * lines.inner, size);
            if (!working_less(type, wants_max ? best : value, wants_max ? value : best)) continue;
            best = value;
            positions[line] = i;
        }
    }
    return eval_output_from(c, 0, DT_I64, positions);
}

static Status shape_of_scan(ShapeCtx *c)
{
    TRY(require_rank(c, 1, 0, 0));
    return shape_like_first_input(c);
}

static Status eval_scan(EvalCtx *c)
{
    const Tensor *input = c->in[0];
    Lines lines;
    Totals totals;
    TRY(split_at_axis(c, &lines));
    TRY(totals_start(c, &totals, combiner_of(c->node), input->dtype, input->count));
    if (totals.combiner == COMBINE_LOG_ADD_EXP && has_nan(input))
        return decline(c, "NaN may or may not spread");
    bool exclusive = node_attr_bool(c->node, "exclusive"), reverse = node_attr_bool(c->node, "reverse");
    int64_t step = reverse ? -lines.inner : lines.inner;
    size_t size = dtype_size(totals.type);
    for (int64_t outer = 0; outer < lines.outer; outer++) {
        int64_t at = (outer * lines.length + (reverse ? lines.length - 1 : 0)) * lines.inner;
        for (int64_t i = 0; i < lines.length; i++, at += step) {
            if (i > 0)
                copy_run(element_at(totals.values, at, size), 1, element_at(totals.values, at - step, size),
                         1, lines.inner, size);
            if (i > 0 || !exclusive)
                totals_add(&totals, at, 1, input, exclusive ? at - step : at, 1, lines.inner);
        }
    }
    c->approximate = !combines_exactly(totals.combiner, input, lines.length);
    return finish_totals(c, &totals, lines.length);
}

/* TensorFlow starts from whichever input it can overwrite, so three terms already have no fixed order. */
static Status eval_add_n(EvalCtx *c)
{
    if (c->input_count == 1) return eval_same_elements(c);
    Totals totals;
    TRY(totals_start(c, &totals, COMBINE_ADD, c->in[0]->dtype, c->in[0]->count));
    /* It starts from its first term, and only -0 leaves every term as it is. */
    int64_t parts = totals.type == DT_C128 ? 2 : totals.type == DT_F64;
    for (int64_t i = 0; i < parts * totals.count; i++) ((double *)totals.values)[i] = -0.0;
    for (int i = 0; i < c->input_count; i++) totals_add(&totals, 0, 1, c->in[i], 0, 1, totals.count);
    if (c->input_count == 2) c->approximate = false;
    doubt_odd_zeros(c);
    return totals_finish(c, &totals);
}

static const OpDef rows[] = {
    PURE(OP_Sum, TRAIT_LINEAR | TRAIT_XLA_AGREES, shape_of_reduction, eval_reduction,
         .family = FAMILY_REDUCTION, .names_axes = INPUT_1, .operations = one_for_each_input,
         .import_form = "_ <2"),
    PURE(OP_Prod, TRAIT_XLA_AGREES, shape_of_reduction, eval_reduction, .family = FAMILY_REDUCTION,
         .names_axes = INPUT_1, .operations = one_for_each_input, .import_form = "_ <2"),
    PURE(OP_Min, TRAIT_EXACT, shape_of_reduction, eval_reduction, .family = FAMILY_REDUCTION,
         .names_axes = INPUT_1, .operations = one_for_each_input, .import_form = "_ <2"),
    PURE(OP_Max, TRAIT_EXACT, shape_of_reduction, eval_reduction, .family = FAMILY_REDUCTION,
         .names_axes = INPUT_1, .operations = one_for_each_input, .import_form = "_ <2"),
    PURE(OP_All, TRAIT_EXACT | TRAIT_XLA_AGREES, shape_of_reduction, eval_reduction,
         .family = FAMILY_REDUCTION, .names_axes = INPUT_1, .operations = one_for_each_input,
         .import_form = "_ <2"),
    PURE(OP_Any, TRAIT_EXACT | TRAIT_XLA_AGREES, shape_of_reduction, eval_reduction,
         .family = FAMILY_REDUCTION, .names_axes = INPUT_1, .operations = one_for_each_input,
         .import_form = "_ <2"),
    PURE(OP_Mean, TRAIT_LINEAR | TRAIT_XLA_AGREES, shape_of_reduction, eval_mean, .family = FAMILY_REDUCTION,
         .names_axes = INPUT_1, .operations = one_for_each_input, .import_form = "_ <2"),
    PURE(OP_EuclideanNorm, 0, shape_of_reduction, eval_euclidean_norm, .names_axes = INPUT_1,
         .operations = one_for_each_input, .import_form = "_ <2"),
    PURE(OP_ArgMax, TRAIT_EXACT | TRAIT_COPIES, shape_of_arg_extreme, eval_arg_extreme,
         .family = FAMILY_CHOICE, .names_axes = INPUT_1, .operations = one_for_each_input),
    PURE(OP_ArgMin, TRAIT_EXACT | TRAIT_COPIES, shape_of_arg_extreme, eval_arg_extreme,
         .family = FAMILY_CHOICE, .names_axes = INPUT_1, .operations = one_for_each_input),
    PURE(OP_Cumsum, TRAIT_COPIES, shape_of_scan, eval_scan, .names_axes = INPUT_1,
         .operations = one_for_each_input),
    PURE(OP_Cumprod, TRAIT_COPIES, shape_of_scan, eval_scan, .names_axes = INPUT_1,
         .operations = one_for_each_input),
    PURE(OP_CumulativeLogsumexp, TRAIT_COPIES, shape_of_scan, eval_scan, .names_axes = INPUT_1),
    PURE(OP_AddN, TRAIT_ELEMENTWISE | TRAIT_XLA_AGREES, shape_equal_inputs, eval_add_n),
    PURE(OP_AccumulateNV2, TRAIT_ELEMENTWISE, shape_equal_inputs, NULL),
};

const OpGroup reduction_group = {"Reductions", rows, COUNT(rows)};
