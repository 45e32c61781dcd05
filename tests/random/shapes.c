/* Statements that move elements or compute with shapes. Many do nothing, or undo the one before. */
#include "builder.h"

enum { LARGEST_RANK = 3, LARGEST_COUNT = 48 };

static Shape with_axis(Generator *g, Shape shape, int axis, Dim size)
{
    DimList dims = {0};
    dims_append(&dims, shape_slice(shape, 0, axis));
    dims_push(&dims, size);
    dims_append(&dims, shape_from(shape, axis));
    return dims_shape(g->arena, &dims);
}

static Shape without_axis(Generator *g, Shape shape, int axis)
{
    DimList dims = {0};
    dims_append(&dims, shape_slice(shape, 0, axis));
    dims_append(&dims, shape_from(shape, axis + 1));
    return dims_shape(g->arena, &dims);
}

static bool may_grow(Shape shape)
{
    int64_t count = 1;
    for (int i = 0; i < shape.rank; i++) count *= shape.dims[i] < 0 ? 4 : shape.dims[i];
    return count <= LARGEST_COUNT / 2 && shape_same(shape, shape);
}

static Term *axis_constant(Block *b, int axis, int rank)
{
    return int_scalar(b, chance(b->g, 30) ? axis - rank : axis);
}

static Term *shape_of(Block *b, Term *x)
{
    return EMIT(b, "Shape", TERMS(x), .type = DT_I32, OF_SHAPE(SHAPE(b->g, x->shape.rank)));
}

static Term *size_along(Block *b, Term *x, int axis)
{
    Term *operands[] = {shape_of(b, x), INTS(b, axis), INTS(b, axis + 1), INTS(b, 1)};
    return EMIT(b, "StridedSlice", (Terms){operands, COUNT(operands)}, "shrink_axis_mask=1",
                OF_SHAPE(SHAPE_SCALAR));
}

static Term *measure(Block *b, Term *x)
{
    if (chance(b->g, 30)) return shape_of(b, x);
    if (x->shape.rank > 0 && chance(b->g, 50)) return size_along(b, x, roll(b->g, x->shape.rank));
    return EMIT(b, one_of(b->g, "Size Size Rank"), TERMS(x), .type = DT_I32, OF_SHAPE(SHAPE_SCALAR));
}

/* Reshapes to the same sizes in another order, each given as a constant, as -1 or as a slice of the shape. */
static Term *reshape(Block *b, Term *x)
{
    Generator *g = b->g;
    int rank = x->shape.rank;
    if (rank == 0 || chance(g, 25))
        return EMIT(b, "Reshape", TERMS(x, INTS(b, -1)),
                    OF_SHAPE(SHAPE(g, rank == 1 ? x->shape.dims[0] : shape_count(x->shape))));
    if (chance(g, 20)) return EMIT(b, "Reshape", TERMS(x, shape_of(b, pick_like(b, x))));
    Term *sizes[LARGEST_RANK + 1];
    DimList dims = {0};
    int rotation = roll(g, rank);
    int inferred = roll(g, 2 * rank);
    for (int i = 0; i < rank; i++) {
        int axis = (i + rotation) % rank;
        Dim size = x->shape.dims[axis];
        dims_push(&dims, size);
        sizes[i] = i == inferred                ? int_scalar(b, -1)
                   : size >= 0 && chance(g, 70) ? int_scalar(b, (int)size)
                                                : size_along(b, x, axis);
    }
    Term *target = EMIT(b, "Pack", (Terms){sizes, (size_t)rank});
    return EMIT(b, "Reshape", TERMS(x, target), OF_SHAPE(dims_shape(g->arena, &dims)),
                .placement = PLACE_GATED);
}

static Term *transpose(Block *b, Term *x)
{
    int64_t order[LARGEST_RANK + 1] = {0};
    DimList dims = {0};
    for (int i = 0; i < x->shape.rank; i++) {
        int other = roll(b->g, i + 1);
        order[i] = order[other];
        order[other] = i;
    }
    for (int i = 0; i < x->shape.rank; i++) dims_push(&dims, x->shape.dims[order[i]]);
    return EMIT(b, "Transpose", TERMS(x, int_vector(b, order, x->shape.rank)),
                OF_SHAPE(dims_shape(b->g->arena, &dims)));
}

static Term *add_axis(Block *b, Term *x)
{
    Generator *g = b->g;
    int axis = roll(g, x->shape.rank + 1);
    if (x->shape.rank >= LARGEST_RANK || !may_grow(x->shape)) return x;
    if (chance(g, 50))
        return EMIT(b, "ExpandDims", TERMS(x, axis_constant(b, axis, x->shape.rank + 1)),
                    OF_SHAPE(with_axis(g, x->shape, axis, 1)));
    Term *parts[] = {x, pick_like(b, x)};
    int count = 1 + roll(g, 2);
    return EMIT(b, "Pack", (Terms){parts, (size_t)count}, TEXT(g, "axis=%d", axis),
                OF_SHAPE(with_axis(g, x->shape, axis, count)));
}

static Term *drop_axis(Block *b, Term *x, int axis)
{
    Generator *g = b->g;
    Dim size = x->shape.dims[axis];
    Shape rest = without_axis(g, x->shape, axis);
    if (size < 1) return x;
    if (size == 1 && chance(g, 60))
        return EMIT(b, "Squeeze", TERMS(x), TEXT(g, "squeeze_dims=[%d]", axis), OF_SHAPE(rest));
    if (chance(g, 40)) {
        Term *index = int_scalar(b, roll(g, (int)size));
        return EMIT(b, "GatherV2", TERMS(x, index, int_scalar(b, axis)), OF_SHAPE(rest));
    }
    Term *parts = EMIT(b, "Unpack", TERMS(x), TEXT(g, "num=%d axis=%d", (int)size, axis), OF_SHAPE(rest));
    if (size != 2 || chance(g, 50)) return term_port(parts, roll(g, (int)size));
    int first = chance(g, 25);
    return EMIT(b, "Pack", TERMS(term_port(parts, first), term_port(parts, 1 - first)),
                TEXT(g, "axis=%d", axis), .like = x);
}

static Term *concatenate(Block *b, Term *x, int axis)
{
    Generator *g = b->g;
    Dim size = x->shape.dims[axis];
    if (!may_grow(x->shape)) return x;
    Shape empty = shape_with_dim(g->arena, x->shape, axis, 0);
    bool adds_nothing = shape_is_known(empty) && chance(g, 25);
    Term *other = adds_nothing ? constant(b, x->type, empty, NULL) : pick_like(b, x);
    return EMIT(b, "ConcatV2", TERMS(x, other, axis_constant(b, axis, x->shape.rank)),
                OF_SHAPE(shape_with_dim(g->arena, x->shape, axis, adds_nothing ? size : dim_mul(size, 2))));
}

static Term *split(Block *b, Term *x, int axis)
{
    Generator *g = b->g;
    Dim size = x->shape.dims[axis];
    int count = size > 0 && size % 2 == 0 ? 2 : 1;
    Term *parts = EMIT(b, "Split", TERMS(int_scalar(b, axis), x), TEXT(g, "num_split=%d", count), .like = x,
                       OF_SHAPE(shape_with_dim(g->arena, x->shape, axis, count == 1 ? size : size / 2)));
    if (count == 1 || chance(g, 50)) return term_port(parts, roll(g, count));
    int first = chance(g, 25);
    return EMIT(b, "ConcatV2",
                TERMS(term_port(parts, first), term_port(parts, 1 - first), int_scalar(b, axis)), .like = x);
}

/* Each of these leaves the tensor as it is about half the time. */
static Term *resize_first_axis(Block *b, Term *x)
{
    Generator *g = b->g;
    int rank = x->shape.rank;
    int64_t change = may_grow(x->shape) && chance(g, 50);
    Dim size = x->shape.dims[0];
    if (chance(g, 30)) {
        Term *multiples = int_vector(b, (int64_t[]){1 + change, 1, 1, 1}, rank);
        return EMIT(b, "Tile", TERMS(x, multiples),
                    OF_SHAPE(shape_with_dim(g->arena, x->shape, 0, dim_mul(size, 1 + change))));
    }
    if (chance(g, 30)) {
        Term *paddings = constant(b, DT_I32, SHAPE(g, rank, 2), change ? "1, 0" : "0");
        return EMIT(b, "Pad", TERMS(x, paddings),
                    OF_SHAPE(shape_with_dim(g->arena, x->shape, 0, dim_add(size, change))));
    }
    Shape shorter = shape_with_dim(g->arena, x->shape, 0, !change ? size : size > 0 ? size - 1 : DIM_UNKNOWN);
    if (size > 0 && chance(g, 50)) {
        Term *begin = int_vector(b, (int64_t[]){change, 0, 0, 0}, rank);
        return EMIT(b, "Slice", TERMS(x, begin, constant(b, DT_I32, SHAPE(g, rank), "-1")),
                    OF_SHAPE(shorter));
    }
    int64_t stride = !change && chance(g, 40) ? -1 : 1;
    Term *operands[] = {x, INTS(b, change), INTS(b, 0), INTS(b, stride)};
    return EMIT(b, "StridedSlice", (Terms){operands, COUNT(operands)},
                change ? "end_mask=1" : "begin_mask=1 end_mask=1", OF_SHAPE(shorter));
}

/* Only floats along an axis of one element, where no order of summation can matter. */
static Term *reduce(Block *b, Term *x, int axis)
{
    Generator *g = b->g;
    if (dtype_is_float(x->type) && x->shape.dims[axis] != 1) return x;
    const char *op = one_of(g, x->type == DT_BOOL ? "All Any" : "Sum Prod Max Min");
    if (chance(g, 10)) return EMIT(b, op, TERMS(x, int_vector(b, NULL, 0)));
    bool keeps = chance(g, 40);
    return EMIT(
        b, op, TERMS(x, axis_constant(b, axis, x->shape.rank)), keeps ? "keep_dims=true" : NULL,
        OF_SHAPE(keeps ? shape_with_dim(g->arena, x->shape, axis, 1) : without_axis(g, x->shape, axis)));
}

static Term *fill(Block *b, Term *x)
{
    Term *element = chance(b->g, 50) ? pick_scalar(b, x->type) : constant(b, x->type, SHAPE_SCALAR, NULL);
    if (chance(b->g, 50)) return EMIT(b, "Fill", TERMS(shape_of(b, x), element), .like = x);
    return EMIT(b, "BroadcastTo", TERMS(chance(b->g, 50) ? element : pick_like(b, x), shape_of(b, x)),
                .like = x);
}

/* The axes that a gradient sums over, which depend on sizes that may or may not be 1. */
static Term *gradient_axes(Block *b, Term *x)
{
    Term *other = chance(b->g, 50) ? pick_like(b, x) : pick_scalar(b, x->type);
    Term *first = shape_of(b, x);
    Term *axes = EMIT(b, "BroadcastGradientArgs", TERMS(first, shape_of(b, other)),
                      OF_SHAPE(SHAPE(b->g, DIM_UNKNOWN)));
    return term_port(axes, roll(b->g, 2));
}

static Term *rearrange(Block *b, Term *x)
{
    Generator *g = b->g;
    int axis = x->shape.rank ? roll(g, x->shape.rank) : 0;
    switch (roll(g, x->shape.rank ? 15 : 5)) {
    case 0: return measure(b, x);
    case 1:
    case 5: return reshape(b, x);
    case 2:
    case 3: return add_axis(b, x);
    case 4: return fill(b, x);
    case 6:
    case 7: return transpose(b, x);
    case 8: return drop_axis(b, x, axis);
    case 9: return concatenate(b, x, axis);
    case 10: return split(b, x, axis);
    case 11: return resize_first_axis(b, x);
    case 12: return reduce(b, x, axis);
    case 13: return EMIT(b, "ReverseV2", TERMS(x, INTS(b, axis)));
    default: return chance(g, 40) ? gradient_axes(b, x) : measure(b, x);
    }
}

void add_rearrangement(Block *b)
{
    Term *x = pick_plain(b);
    do {
        Term *result = rearrange(b, x);
        if (result != x) x = offer(b, result);
    } while (chance(b->g, 50));
}
