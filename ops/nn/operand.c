/* Shape rules for operands of a fixed rank. */
#include "ops/nn/operand.h"

Status operand_dims(ShapeCtx *c, int index, int rank, Dim *dims)
{
    TRY(require_rank(c, index, rank, rank));
    for (int axis = 0; dims && axis < rank; axis++) dims[axis] = shape_dim(c->in[index]->shape, axis);
    return ST_OK;
}

Status operand_match(ShapeCtx *c, int index, int rank, Dim *dims)
{
    Shape shape = {rank, dims};
    TRY(merge_shape(c, &shape, c->in[index]->shape));
    for (int axis = 0; axis < rank; axis++) dims[axis] = shape.dims[axis];
    return ST_OK;
}

Status operand_vectors(ShapeCtx *c, int first, int limit, Dim *length)
{
    for (int i = first; i < limit; i++) TRY(operand_match(c, i, 1, length));
    return ST_OK;
}

Status operand_scalars(ShapeCtx *c, int first, int limit)
{
    for (int i = first; i < limit; i++) TRY(operand_dims(c, i, 0, NULL));
    return ST_OK;
}

Shape shape_with_tail(Arena *arena, Shape shape, int dropped, const Dim *tail, int count)
{
    DimList dims = {0};
    dims_append(&dims, shape_slice(shape, 0, shape.rank - dropped));
    dims_append(&dims, (Shape){count, tail});
    return dims_shape(arena, &dims);
}

Dim class_count(const Node *node)
{
    return shape_dim(input_fact(node, 0)->shape, 1);
}
