/* Brings tensors to the type that a product works in, and its result back. */
#include "ops/nn/contract.h"

static DType working_type(DType type)
{
    switch (dtype_kind(type)) {
    case KIND_FLOAT: return type == DT_F64 ? DT_F64 : DT_F32;
    case KIND_SIGNED:
    case KIND_UNSIGNED: return DT_U64;
    case KIND_COMPLEX: return DT_C128;
    default: return DT_INVALID;
    }
}

static Status widen(EvalCtx *c, const Tensor *tensor, DType type, const void **elements)
{
    *elements = tensor->data;
    if (tensor->dtype == type) return ST_OK;
    if (working_type(tensor->dtype) != type) return eval_unsupported_type(c, tensor->dtype);
    void *wide;
    TRY(eval_scratch(c, tensor->count, dtype_size(type), &wide));
    for (int64_t i = 0; i < tensor->count; i++) {
        if (type == DT_F32) ((float *)wide)[i] = (float)tensor_double(tensor, i);
        if (type == DT_U64) ((int64_t *)wide)[i] = tensor_int(tensor, i);
        if (type == DT_C128) ((double _Complex *)wide)[i] = ((const float _Complex *)tensor->data)[i];
    }
    *elements = wide;
    return ST_OK;
}

Status contract_begin(EvalCtx *c, const Tensor *left, const Tensor *right, Product *product)
{
    const Fact *output = &c->inferred[0];
    *product = (Product){.type = working_type(output->dtype)};
    if (product->type == DT_INVALID) return eval_unsupported_type(c, output->dtype);
    TRY(widen(c, left, product->type, &product->left));
    TRY(widen(c, right, product->type, &product->right));
    int64_t count = shape_count(output->shape);
    if (count < 0) return fail(c->err, ST_DECLINED, "the result is too large");
    return eval_scratch(c, count, dtype_size(product->type), &product->result);
}

Status contract_accumulate(EvalCtx *c, const Product *product)
{
    TRY(eval_charge(c, product_cost(product), 1));
    product_accumulate(product);
    return ST_OK;
}

Status contract_finish(EvalCtx *c, const Product *product)
{
    const Fact *output = &c->inferred[0];
    if (output->dtype == product->type) {
        c->out[0] = tensor_wrap(c->arena, output->dtype, output->shape, product->result);
        return ST_OK;
    }
    if (product->type == DT_U64) {
        c->out[0] = tensor_of_ints(c->arena, output->dtype, output->shape, product->result);
        return ST_OK;
    }
    void *narrow;
    TRY(eval_output(c, 0, &narrow));
    const float *floats = product->result;
    for (int64_t i = 0; i < c->out[0]->count; i++) {
        if (output->dtype == DT_F16) ((uint16_t *)narrow)[i] = float_to_half(floats[i]);
        if (output->dtype == DT_BF16) ((uint16_t *)narrow)[i] = float_to_bfloat16(floats[i]);
        if (output->dtype == DT_C64)
            ((float _Complex *)narrow)[i] = (float _Complex)((const double _Complex *)product->result)[i];
    }
    return ST_OK;
}

Status contract_zeros(EvalCtx *c)
{
    void *elements;
    TRY(eval_output(c, 0, &elements));
    memset(elements, 0, (size_t)tensor_bytes(c->out[0]));
    return ST_OK;
}

void dense_steps(Shape shape, int64_t *steps)
{
    int64_t step = 1;
    for (int axis = shape.rank - 1; axis >= 0; axis--) {
        steps[axis] = shape.dims[axis] == 1 ? 0 : step;
        step *= shape.dims[axis];
    }
}
