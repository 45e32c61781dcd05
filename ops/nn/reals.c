/* Moves tensors to and from doubles. */
#include "ops/nn/reals.h"

#include <math.h>

#include "ops/shape_rules.h"

Status input_reals(EvalCtx *c, int first, int count, const double **values)
{
    for (int i = 0; i < count; i++) {
        DType type = c->in[first + i]->dtype;
        if (!dtype_is_float(type) && !dtype_is_integer(type)) return eval_unsupported_type(c, type);
        TRY(eval_input_as(c, first + i, DT_F64, (const void **)&values[i]));
    }
    return ST_OK;
}

Status result_reals(EvalCtx *c, int port, double **values)
{
    int64_t count = shape_count(c->inferred[port].shape);
    if (count < 0) return decline(c, "the result is too large");
    return eval_scratch(c, count, sizeof(double), (void **)values);
}

Status output_reals(EvalCtx *c, int port, const double *values)
{
    DType type = c->inferred[port].dtype;
    return dtype_is_float(type) ? eval_output_from(c, port, DT_F64, values) : eval_unsupported_type(c, type);
}

Status require_finite(EvalCtx *c, int index)
{
    const Tensor *input = c->in[index];
    if (!dtype_rounds(input->dtype)) return ST_OK;
    int64_t parts = dtype_is_float(input->dtype) ? 1 : 2;
    for (int64_t first = 0; first < input->count; first += BLOCK_LENGTH) {
        Block spare;
        int64_t count = min_i64(BLOCK_LENGTH, input->count - first);
        const double *values =
            parts == 1 ? (const double *)spare.bytes : load_block(&spare, DT_C128, input, first, 1, count);
        if (parts == 1) tensor_read_doubles(input, first, count, (double *)spare.bytes);
        for (int64_t i = 0; i < count * parts; i++)
            if (!isfinite(values[i])) return decline(c, "input %d is not finite", index);
    }
    return ST_OK;
}

AxisSplit split_at_axis(const Tensor *tensor, int axis)
{
    Shape shape = tensor->shape;
    if (tensor->count == 0) return (AxisSplit){0};
    if (axis < 0) return (AxisSplit){1, 1, tensor->count};
    return (AxisSplit){dims_product(shape, 0, axis), shape.dims[axis],
                       dims_product(shape, axis + 1, shape.rank)};
}
