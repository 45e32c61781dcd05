#include "ops/kernel.h"

#include "base/parallel.h"

Status eval_charge(EvalCtx *c, int64_t count, int64_t cost_each)
{
    int64_t work = 0;
    if (count < 0 || !checked_mul(count, cost_each, &work) || work > c->budget->work)
        return budget_exceeded(c->budget, "it would take too much work", c->err);
    c->budget->work -= work;
    return ST_OK;
}

static Status reserve(EvalCtx *c, int64_t count, size_t size, void **memory)
{
    int64_t bytes = 0;
    if (count < 0 || !checked_mul(count, (int64_t)size, &bytes) || bytes > c->budget->bytes)
        return budget_exceeded(c->budget, "it would take too much memory", c->err);
    c->budget->bytes -= bytes;
    *memory = arena_alloc_raw(c->arena, (size_t)count, size);
    return ST_OK;
}

static void clear_share(const void *memory, int64_t first, int64_t limit)
{
    memset(*(char *const *)memory + first, 0, (size_t)(limit - first));
}

Status eval_scratch(EvalCtx *c, int64_t count, size_t size, void **memory)
{
    TRY(reserve(c, count, size, memory));
    char *bytes = *memory;
    parallel_for(count * (int64_t)size, 1, clear_share, (const void *)&bytes);
    return ST_OK;
}

Status eval_output_shaped(EvalCtx *c, int port, Shape shape, void **elements)
{
    DType type = c->inferred[port].dtype;
    if (dtype_size(type) == 0) return eval_unsupported_type(c, type);
    if (!shape_is_known(shape))
        return budget_exceeded(c->budget, "the shape of its result is past the limits", c->err);
    TRY(reserve(c, shape_count(shape), dtype_size(type), elements));
    TRY(eval_charge(c, shape_count(shape), 1));
    c->out[port] = tensor_wrap(c->arena, type, shape, *elements);
    return ST_OK;
}

Status eval_output(EvalCtx *c, int port, void **elements)
{
    return eval_output_shaped(c, port, c->inferred[port].shape, elements);
}

Status eval_unsupported_type(EvalCtx *c, DType type)
{
    return fail(c->err, ST_DECLINED, "%.*s is not implemented for %s", STR_ARG(c->node->op->name),
                dtype_name(type));
}

Status eval_same_elements(EvalCtx *c)
{
    Shape shape = c->inferred[0].shape;
    if (!shape_is_known(shape) || shape_count(shape) != c->in[0]->count)
        return budget_exceeded(c->budget, "the shape of its result is past the limits", c->err);
    c->out[0] = tensor_reshaped(c->arena, c->in[0], shape);
    c->approximate = false;
    return ST_OK;
}

Status shape_like_first_input(ShapeCtx *c)
{
    c->out[0].shape = c->in[0]->shape;
    return ST_OK;
}

Status shape_pass_through(ShapeCtx *c)
{
    DType type = c->out[0].dtype;
    c->out[0] = *c->in[0];
    c->out[0].dtype = type;
    return ST_OK;
}

Status shape_all_scalars(ShapeCtx *c)
{
    for (int i = 0; i < c->output_count; i++) c->out[i].shape = SHAPE_SCALAR;
    return ST_OK;
}
