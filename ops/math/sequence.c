/* Evenly spaced numbers. */
#include <math.h>

#include "ops/exactness.h"
#include "ops/math/elementwise.h"

static Status count_integer_steps(ShapeCtx *c, Dim *length)
{
    Element start = fact_element(c->in[0], 0), limit = fact_element(c->in[1], 0),
            delta = fact_element(c->in[2], 0);
    if (element_is(start, 0) && element_is(delta, 1)) *length = element_as_dim(limit);
    if (!start.known || !limit.known || !delta.known) return ST_OK;
    if (delta.value == 0 || (delta.value > 0 ? start.value > limit.value : start.value < limit.value))
        return reject(c, "the step does not lead from the start to the limit");
    int64_t span;
    if (checked_sub(limit.value, start.value, &span) && span != INT64_MIN)
        *length = span / delta.value + (span % delta.value != 0);
    return ST_OK;
}

static Status count_float_steps(ShapeCtx *c, Dim *length)
{
    double values[3];
    for (int i = 0; i < 3; i++) {
        if (!c->in[i]->value) return ST_OK;
        values[i] = tensor_double(c->in[i]->value, 0);
        /* Tiny numbers may be flushed on the way. */
        if (!isfinite(values[i]) || (values[i] != 0 && fabs(values[i]) < 1e-18)) return ST_OK;
    }
    double start = values[0], limit = values[1], delta = values[2];
    if (delta == 0 || (delta > 0 ? start > limit : start < limit))
        return reject(c, "the step does not lead from the start to the limit");
    double steps =
        c->out[0].dtype == DT_F32 ? ((float)limit - (float)start) / (float)delta : (limit - start) / delta;
    if (start == limit || (steps > 1e-18 && steps < 0x1p62)) *length = (Dim)ceil(steps);
    return ST_OK;
}

static Status shape_of_range(ShapeCtx *c)
{
    for (int i = 0; i < 3; i++) TRY(require_one_element(c, i));
    DType type = c->out[0].dtype;
    Dim length = DIM_UNKNOWN;
    if (type == DT_I32 || type == DT_I64) TRY(count_integer_steps(c, &length));
    if (type == DT_F32 || type == DT_F64) TRY(count_float_steps(c, &length));
    c->out[0].shape = shape_vector(c->arena, length);
    return ST_OK;
}

/* Element i is start + i * step, with each operation rounded to the result's type. */
static void fill_floats(DType type, void *out, int64_t count, double start, double step)
{
    for (int64_t i = 0; i < count; i++) {
        if (type == DT_F32)
            ((float *)out)[i] = (float)start + (float)i * (float)step;
        else
            ((double *)out)[i] = start + (double)i * step;
    }
}

static Status eval_range(EvalCtx *c)
{
    if (!shape_is_known(c->inferred[0].shape)) return decline(c, "the length of this range is not certain");
    void *out;
    TRY(eval_output(c, 0, &out));
    const Tensor *result = c->out[0];
    if (dtype_is_float(result->dtype)) {
        fill_floats(result->dtype, out, result->count, tensor_double(c->in[0], 0),
                    tensor_double(c->in[2], 0));
        /* Versions of TensorFlow differ: some multiply and some keep adding. */
        c->approximate = !adds_exactly(result) || !adds_exactly(c->in[0]) || !adds_exactly(c->in[2]);
        return ST_OK;
    }
    uint64_t value = (uint64_t)tensor_int(c->in[0], 0), delta = (uint64_t)tensor_int(c->in[2], 0);
    for (int64_t i = 0; i < result->count; i++, value += delta) {
        if (result->dtype == DT_I32)
            ((int32_t *)out)[i] = (int32_t)value;
        else
            ((int64_t *)out)[i] = (int64_t)value;
    }
    return ST_OK;
}

static Status shape_of_lin_space(ShapeCtx *c)
{
    for (int i = 0; i < 3; i++) TRY(require_rank(c, i, 0, 0));
    Element count = fact_element(c->in[2], 0);
    if (count.known && count.value <= 0) return reject(c, "the number of points must be positive");
    c->out[0].shape = shape_vector(c->arena, count.value);
    return ST_OK;
}

static Status eval_lin_space(EvalCtx *c)
{
    DType type = c->inferred[0].dtype;
    if (type != DT_F32 && type != DT_F64) return eval_unsupported_type(c, type);
    void *out;
    TRY(eval_output(c, 0, &out));
    int64_t last = c->out[0]->count - 1;
    double start = tensor_double(c->in[0], 0), stop = tensor_double(c->in[1], 0);
    double step = type == DT_F32 ? ((float)stop - (float)start) / (float)last : (stop - start) / (double)last;
    fill_floats(type, out, last, start, step);
    tensor_read(c->in[1], 0, 1, (char *)out + last * (int64_t)dtype_size(type));
    tensor_read(c->in[0], 0, 1, out);
    return ST_OK;
}

static const OpDef rows[] = {
    PURE(OP_Range, TRAIT_COPIES | TRAIT_STEPWISE, shape_of_range, eval_range, .positive = INPUT_2,
         .import_form = "0 0 0"),
    PURE(OP_LinSpace, TRAIT_COPIES, shape_of_lin_space, eval_lin_space),
};

const OpGroup sequence_group = {"Sequences", rows, COUNT(rows)};
