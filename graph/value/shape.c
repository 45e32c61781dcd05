#include "graph/value/shape.h"

#include "base/buffer.h"
#include "base/checked.h"

Shape shape_make(Arena *arena, int rank, const Dim *dims)
{
    if (rank < 0 || rank > MAX_RANK) return SHAPE_UNKNOWN;
    if (rank == 0) return SHAPE_SCALAR;
    Dim *copy = arena_alloc_raw(arena, (size_t)rank, sizeof(Dim));
    for (int i = 0; i < rank; i++) copy[i] = dims ? dims[i] : DIM_UNKNOWN;
    return (Shape){rank, copy};
}

Shape shape_vector(Arena *arena, Dim length)
{
    return shape_make(arena, 1, &length);
}

bool shape_is_known(Shape shape)
{
    for (int i = 0; i < shape.rank; i++)
        if (!dim_is_known(shape.dims[i])) return false;
    return shape.rank >= 0;
}

bool shape_same(Shape a, Shape b)
{
    if (a.rank < 0 || a.rank != b.rank) return false;
    for (int i = 0; i < a.rank; i++)
        if (!dim_same(a.dims[i], b.dims[i])) return false;
    return true;
}

bool shape_identical(Shape a, Shape b)
{
    if (a.rank != b.rank) return false;
    for (int i = 0; i < a.rank; i++)
        if (a.dims[i] != b.dims[i]) return false;
    return true;
}

int64_t shape_count(Shape shape)
{
    int64_t count = 1;
    bool known = shape.rank >= 0;
    for (int i = 0; i < shape.rank; i++) {
        if (shape.dims[i] == 0) return 0;
        known = known && dim_is_known(shape.dims[i]) && checked_mul(count, shape.dims[i], &count);
    }
    return known ? count : DIM_UNKNOWN;
}

bool shape_fits(Shape shape, size_t element_size)
{
    int64_t bytes = (int64_t)element_size;
    for (int i = 0; i < shape.rank; i++)
        if (!checked_mul(bytes, max_i64(shape.dims[i], 1), &bytes)) return false;
    return shape_is_known(shape);
}

Dim shape_dim(Shape shape, int64_t axis)
{
    if (shape.rank < 0 || axis < -shape.rank || axis >= shape.rank) return DIM_UNKNOWN;
    return shape.dims[axis < 0 ? axis + shape.rank : axis];
}

/* Most results equal an operand, whose dimensions can then be shared. */
static Shape share_or_make(Arena *arena, Shape result, Shape a, Shape b)
{
    if (shape_identical(result, a)) return a;
    return shape_identical(result, b) ? b : shape_make(arena, result.rank, result.dims);
}

bool dim_unify(Dim a, Dim b, Dim *unified)
{
    if (dim_is_known(a) && dim_is_known(b) && a != b) return false;
    *unified = dim_is_known(b) || a == DIM_UNKNOWN ? b : a;
    return true;
}

bool shape_unify(Arena *arena, Shape a, Shape b, Shape *unified)
{
    if (a.rank < 0 || b.rank < 0) {
        *unified = a.rank < 0 ? b : a;
        return true;
    }
    if (a.rank != b.rank) return false;
    Dim dims[MAX_RANK];
    for (int i = 0; i < a.rank; i++)
        if (!dim_unify(a.dims[i], b.dims[i], &dims[i])) return false;
    *unified = share_or_make(arena, (Shape){a.rank, dims}, a, b);
    return true;
}

Shape shape_join(Arena *arena, Shape a, Shape b)
{
    if (a.rank < 0 || a.rank != b.rank) return SHAPE_UNKNOWN;
    Dim dims[MAX_RANK];
    for (int i = 0; i < a.rank; i++) dims[i] = a.dims[i] == b.dims[i] ? a.dims[i] : DIM_UNKNOWN;
    return share_or_make(arena, (Shape){a.rank, dims}, a, b);
}

/* Counts from the last axis, with ones before the first. */
static Dim trailing_dim(Shape shape, int from_end)
{
    return from_end < shape.rank ? shape.dims[shape.rank - 1 - from_end] : 1;
}

static bool dim_broadcast(Dim a, Dim b, Dim *result)
{
    if (a == 1 || b == 1 || a == b) {
        *result = a == 1 ? b : a;
        return true;
    }
    /* Either of two unknown sizes may be 1, so the result is neither's symbol. */
    *result = dim_is_known(a) ? a : dim_is_known(b) ? b : DIM_UNKNOWN;
    return !dim_is_known(a) || !dim_is_known(b);
}

bool shape_broadcast(Arena *arena, Shape a, Shape b, Shape *result)
{
    if (a.rank < 0 || b.rank < 0) {
        *result = SHAPE_UNKNOWN;
        return true;
    }
    int rank = a.rank > b.rank ? a.rank : b.rank;
    Dim dims[MAX_RANK];
    for (int i = 0; i < rank; i++)
        if (!dim_broadcast(trailing_dim(a, rank - 1 - i), trailing_dim(b, rank - 1 - i), &dims[i]))
            return false;
    *result = share_or_make(arena, (Shape){rank, dims}, a, b);
    return true;
}

bool shape_broadcasts_into(Shape operand, Shape target)
{
    if (operand.rank == 0) return true;
    if (operand.rank < 0 || operand.rank > target.rank) return false;
    for (int i = 0; i < operand.rank; i++) {
        Dim dim = trailing_dim(operand, i);
        if (dim != 1 && !dim_same(dim, trailing_dim(target, i))) return false;
    }
    return true;
}

const char *shape_text(Arena *arena, Shape shape)
{
    if (shape.rank < 0) return "?";
    Buffer text = {.arena = arena};
    buffer_add_char(&text, '[');
    for (int i = 0; i < shape.rank; i++) {
        if (i > 0) buffer_add_char(&text, ',');
        if (dim_is_known(shape.dims[i]))
            buffer_add_int(&text, shape.dims[i]);
        else
            buffer_add_char(&text, '?');
    }
    buffer_add_char(&text, ']');
    buffer_add_char(&text, '\0');
    return text.data;
}

Shape shape_without_symbols(Arena *arena, Shape shape)
{
    Dim dims[MAX_RANK];
    for (int i = 0; i < shape.rank; i++) dims[i] = max_i64(shape.dims[i], DIM_UNKNOWN);
    return shape.rank == RANK_UNKNOWN ? shape : shape_make(arena, shape.rank, dims);
}
