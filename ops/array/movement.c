/* What the ops that only move elements share. */
#include "ops/array/movement.h"

Status eval_view(EvalCtx *c, int port, const Tensor *source, const View *view, Shape shape)
{
    void *out;
    TRY(eval_output(c, port, &out));
    View dense = view_dense(shape);
    copy_view(out, &dense, source->data, view, shape, element_size(source));
    return ST_OK;
}

void track_view(ShapeCtx *c, int port, const Fact *source, const View *view, Shape shape)
{
    Element *entries = source->elements ? track_output(c, port) : NULL;
    if (!entries) return;
    View dense = view_dense(shape);
    copy_view(entries, &dense, source->elements, view, shape, sizeof *entries);
}

Status eval_inferred(EvalCtx *c)
{
    for (int port = 0; port < c->output_count; port++) {
        c->out[port] = c->inferred[port].value;
        if (!c->out[port]) return decline(c, "the result is not defined for these inputs");
    }
    return ST_OK;
}

Status eval_filled_output(EvalCtx *c, const Tensor *filler, void **elements)
{
    static const Complex zero;
    DType type = c->inferred[0].dtype;
    if (dtype_kind(type) == KIND_HANDLE) return eval_unsupported_type(c, type);
    TRY(eval_output(c, 0, elements));
    copy_run(*elements, 1, filler ? filler->data : &zero, 0, c->out[0]->count, element_size(c->out[0]));
    return ST_OK;
}

void place_block(void *target, Shape shape, const int64_t *corner, const Tensor *source)
{
    if (source->count == 0) return;
    View to = view_from_corner(shape, corner), from = view_dense(source->shape);
    copy_view(target, &to, source->data, &from, source->shape, element_size(source));
}

Status input_as_axis(ShapeCtx *c, int input, int rank, int *axis)
{
    TRY(require_one_element(c, input));
    if (c->in[input]->value && !dtype_is_integer(c->in[input]->dtype))
        return reject(c, "the axis is no integer");
    int64_t requested;
    *axis = -1;
    if (rank == RANK_UNKNOWN || !fact_int(c->in[input], &requested)) return ST_OK;
    return resolve_axis(c->err, requested, rank, axis);
}

Status merge_vector_length(ShapeCtx *c, int input, Dim *length)
{
    TRY(require_rank(c, input, 1, 1));
    return merge_dim(c, length, shape_dim(c->in[input]->shape, 0));
}

Shape shape_or_rank(Arena *arena, Shape shape, Dim rank)
{
    if (shape.rank != RANK_UNKNOWN || !dim_is_known(rank) || rank > MAX_RANK) return shape;
    return shape_make(arena, (int)rank, NULL);
}

void copy_elements(void *target, int64_t at, const Tensor *source, int64_t first, int64_t count)
{
    size_t size = element_size(source);
    copy_run(element_at(target, at, size), 1, const_element_at(source->data, first, size), 1, count, size);
}

View view_from_corner(Shape shape, const int64_t *corner)
{
    View view = view_dense(shape);
    for (int axis = 0; axis < shape.rank; axis++) view.offset += corner[axis] * view.strides[axis];
    return view;
}

void unravel_index(int64_t position, Shape shape, int64_t *index)
{
    for (int axis = shape.rank - 1; axis >= 0; position /= shape.dims[axis--])
        index[axis] = position % shape.dims[axis];
}

Status eval_output_rows(EvalCtx *c, int port, int64_t rows, void **elements)
{
    return eval_output_shaped(c, port, shape_with_dim(c->arena, c->inferred[port].shape, 0, rows), elements);
}

Status eval_output_ints(EvalCtx *c, int port, int64_t count, const int64_t *values)
{
    DType type = c->inferred[port].dtype;
    if (!dtype_is_integer(type)) return eval_unsupported_type(c, type);
    void *out;
    TRY(eval_output_shaped(c, port, (Shape){1, &count}, &out));
    convert_elements(type, out, DT_I64, values, count);
    return ST_OK;
}
