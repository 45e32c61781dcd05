/* Brings tensors to the type that a product works in, and its result back. */
#include "ops/nn/contract.h"

#include "ops/convert.h"
#include "ops/shape_rules.h"

static DType product_type(DType type)
{
    return dtype_is_integer(type) ? DT_U64 : working_type(type); /* unsigned, so that overflow wraps */
}

static Status load_operand(EvalCtx *c, int input, DType type, const void **elements)
{
    if (input == CONSTANT_ONE) {
        Complex *one = NEW(c->arena, Complex);
        convert_elements(type, one, DT_I32, &(int32_t){1}, 1);
        *elements = one;
        return ST_OK;
    }
    if (product_type(c->in[input]->dtype) != type) return eval_unsupported_type(c, c->in[input]->dtype);
    return eval_input_as(c, input, type, elements);
}

Status contract_begin(EvalCtx *c, int left, int right, Product *product)
{
    const Fact *output = &c->inferred[0];
    *product = (Product){.type = product_type(output->dtype)};
    if (product->type == DT_INVALID || output->dtype == DT_BOOL)
        return eval_unsupported_type(c, output->dtype);
    TRY(load_operand(c, left, product->type, &product->left));
    TRY(load_operand(c, right, product->type, &product->right));
    int64_t count = shape_count(output->shape);
    if (count < 0) return decline(c, "the result is too large");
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
    return eval_output_from(c, 0, product->type, product->result);
}

Status contract_zeros(EvalCtx *c)
{
    void *elements;
    TRY(eval_output(c, 0, &elements));
    memset(elements, 0, (size_t)tensor_bytes(c->out[0]));
    return ST_OK;
}
