/* Checks on the operands of a shape function. */
#include "ops/nn/operand.h"

Status operand_dims(ShapeCtx *c, int index, int rank, Dim *dims)
{
    Shape shape = c->in[index]->shape;
    if (shape.rank != RANK_UNKNOWN && shape.rank != rank)
        return fail(c->err, ST_INVALID, "input %d must have rank %d, not shape %s", index, rank,
                    shape_text(c->arena, shape));
    for (int axis = 0; dims && axis < rank; axis++) dims[axis] = shape_dim(shape, axis);
    return ST_OK;
}

Status operand_min_rank(ShapeCtx *c, int index, int rank)
{
    Shape shape = c->in[index]->shape;
    if (shape.rank == RANK_UNKNOWN || shape.rank >= rank) return ST_OK;
    return fail(c->err, ST_INVALID, "input %d must have rank %d or more, not shape %s", index, rank,
                shape_text(c->arena, shape));
}

Status operand_match(ShapeCtx *c, int index, int rank, Dim *dims)
{
    Shape unified, expected = {rank, dims}, actual = c->in[index]->shape;
    if (!shape_unify(c->arena, expected, actual, &unified))
        return fail(c->err, ST_INVALID, "input %d must have shape %s, not %s", index,
                    shape_text(c->arena, expected), shape_text(c->arena, actual));
    for (int axis = 0; axis < rank; axis++) dims[axis] = unified.dims[axis];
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

Status dims_agree(ShapeCtx *c, Dim *dim, Dim other, const char *what)
{
    Dim unified;
    if (!dim_unify(*dim, other, &unified))
        return fail(c->err, ST_INVALID, "the %s differ: %lld and %lld", what, (long long)*dim,
                    (long long)other);
    *dim = unified;
    return ST_OK;
}

Dim dim_times(Dim a, Dim b)
{
    if (a == 1 || b == 0) return b;
    if (b == 1 || a == 0) return a;
    Dim product;
    return dim_is_known(a) && dim_is_known(b) && checked_mul(a, b, &product) ? product : DIM_UNKNOWN;
}

Shape shape_with_dim(Arena *arena, Shape shape, int axis, Dim dim)
{
    if (shape.rank == RANK_UNKNOWN) return shape;
    Dim *dims = arena_copy(arena, shape.dims, (size_t)shape.rank, sizeof(Dim));
    dims[axis < 0 ? axis + shape.rank : axis] = dim;
    return (Shape){shape.rank, dims};
}

Shape shape_with_tail(Arena *arena, Shape shape, int dropped, const Dim *tail, int count)
{
    int kept = shape.rank - dropped;
    if (shape.rank == RANK_UNKNOWN || kept + count > MAX_RANK) return SHAPE_UNKNOWN;
    Dim dims[MAX_RANK];
    for (int axis = 0; axis < kept + count; axis++)
        dims[axis] = axis < kept ? shape.dims[axis] : tail[axis - kept];
    return shape_make(arena, kept + count, dims);
}
