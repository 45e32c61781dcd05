/* The pieces that shape functions are made of. */
#include "ops/shape_rules.h"

#include <inttypes.h>
#include <limits.h>

Dim dim_add(Dim a, Dim b)
{
    if (a == 0) return b;
    if (b == 0) return a;
    Dim sum;
    return dim_is_known(a) && dim_is_known(b) && checked_add(a, b, &sum) ? sum : DIM_UNKNOWN;
}

Dim dim_mul(Dim a, Dim b)
{
    if (a == 1 || b == 0) return b;
    if (b == 1 || a == 0) return a;
    Dim product;
    return dim_is_known(a) && dim_is_known(b) && checked_mul(a, b, &product) ? product : DIM_UNKNOWN;
}

Dim dims_product(Shape shape, int first, int end)
{
    if (shape.rank == RANK_UNKNOWN) return DIM_UNKNOWN;
    Dim product = 1;
    for (int axis = first; axis < end; axis++) product = dim_mul(product, shape.dims[axis]);
    return product;
}

void dims_push(DimList *list, Dim dim)
{
    if (list->rank == MAX_RANK)
        list->is_unknown = true;
    else
        list->dims[list->rank++] = dim;
}

void dims_append(DimList *list, Shape shape)
{
    if (shape.rank == RANK_UNKNOWN) list->is_unknown = true;
    for (int axis = 0; axis < shape.rank; axis++) dims_push(list, shape.dims[axis]);
}

Shape dims_shape(Arena *arena, const DimList *list)
{
    return list->is_unknown ? SHAPE_UNKNOWN : shape_make(arena, list->rank, list->dims);
}

Shape shape_slice(Shape shape, int first, int end)
{
    if (shape.rank == RANK_UNKNOWN) return shape;
    return first < end ? (Shape){end - first, shape.dims + first} : SHAPE_SCALAR;
}

Shape shape_from(Shape shape, int first)
{
    return shape_slice(shape, first, shape.rank);
}

Shape shape_with_dim(Arena *arena, Shape shape, int axis, Dim dim)
{
    if (shape.rank == RANK_UNKNOWN || shape.dims[axis] == dim) return shape;
    Dim *dims = arena_copy(arena, shape.dims, (size_t)shape.rank, sizeof *dims);
    dims[axis] = dim;
    return (Shape){shape.rank, dims};
}

Status require_rank(ShapeCtx *c, int input, int least, int most)
{
    int rank = c->in[input]->shape.rank;
    if (rank == RANK_UNKNOWN || (rank >= least && rank <= most)) return ST_OK;
    const char *bound = least == most ? "" : rank < least ? "at least " : "at most ";
    return reject(c, "input %d has rank %d, but needs %s%d", input, rank, bound, rank < least ? least : most);
}

Status require_min_rank(ShapeCtx *c, int input, int least)
{
    return require_rank(c, input, least, INT_MAX);
}

Status require_one_element(ShapeCtx *c, int input)
{
    Shape shape = c->in[input]->shape;
    int64_t count = shape_count(shape);
    if (count == 1 || count == DIM_UNKNOWN) return ST_OK;
    return reject(c, "input %d has shape %s, but needs one element", input, shape_text(c->arena, shape));
}

Status merge_dim(ShapeCtx *c, Dim *dim, Dim other)
{
    Dim own = *dim;
    if (dim_unify(own, other, dim)) return ST_OK;
    return reject(c, "sizes %" PRId64 " and %" PRId64 " must be equal", own, other);
}

Status merge_shape(ShapeCtx *c, Shape *shape, Shape other)
{
    Shape own = *shape;
    if (shape_unify(c->arena, own, other, shape)) return ST_OK;
    return reject(c, "shapes %s and %s must be equal", shape_text(c->arena, own),
                  shape_text(c->arena, other));
}

Status broadcast_shape(ShapeCtx *c, Shape *shape, Shape other)
{
    Shape own = *shape;
    if (shape_broadcast(c->arena, own, other, shape)) return ST_OK;
    return reject(c, "cannot broadcast %s with %s", shape_text(c->arena, own), shape_text(c->arena, other));
}

Status resolve_axis(Error *err, int64_t axis, int rank, int *resolved)
{
    if (axis < -rank || axis >= rank)
        return fail(err, ST_INVALID, "axis %" PRId64 " is out of range for rank %d", axis, rank);
    *resolved = (int)(axis < 0 ? axis + rank : axis);
    return ST_OK;
}

Status input_as_shape(ShapeCtx *c, int input, Shape *shape)
{
    const Fact *sizes = c->in[input];
    int64_t count = shape_count(sizes->shape);
    DimList list = {.is_unknown = count == DIM_UNKNOWN};
    for (int64_t i = 0; i < count && !list.is_unknown; i++) {
        Element size = fact_element(sizes, i);
        if (size.known && size.value < 0) return reject(c, "size %" PRId64 " is negative", size.value);
        dims_push(&list, size.value);
    }
    *shape = dims_shape(c->arena, &list);
    return ST_OK;
}

static bool inputs_are_values(const ShapeCtx *c)
{
    for (int i = 0; i < c->input_count; i++)
        if (!c->in[i]->value) return false;
    return true;
}

Element *track_output(ShapeCtx *c, int port)
{
    Fact *out = &c->out[port];
    if (out->dtype != DT_I32 && out->dtype != DT_I64) return NULL;
    int64_t count = shape_count(out->shape);
    if (count <= 0 || count > MAX_TRACKED_ELEMENTS || inputs_are_values(c)) return NULL;
    Element *elements = arena_alloc_raw(c->arena, (size_t)count, sizeof *elements);
    for (int64_t i = 0; i < count; i++) elements[i] = ELEMENT_UNKNOWN;
    out->elements = elements;
    return elements;
}

void set_uniform_output(ShapeCtx *c, int port, const void *element)
{
    Fact *out = &c->out[port];
    int64_t count = shape_count(out->shape), size = (int64_t)dtype_size(out->dtype), bytes;
    if (!shape_is_known(out->shape) || count == DIM_UNKNOWN || size == 0 ||
        dtype_kind(out->dtype) == KIND_HANDLE)
        return;
    if (checked_mul(count, size, &bytes))
        out->value = tensor_splat(c->arena, out->dtype, out->shape, element);
}

Status shape_per_index(ShapeCtx *c, Shape indices, Shape data, Shape *item)
{
    *item = SHAPE_UNKNOWN;
    if (indices.rank == RANK_UNKNOWN || data.rank == RANK_UNKNOWN) return ST_OK;
    TRY(merge_shape(c, &indices, shape_slice(data, 0, (int)min_i64(indices.rank, data.rank))));
    *item = shape_from(data, indices.rank);
    return ST_OK;
}

Shape shape_inserting(Arena *arena, Shape shape, int axis, Dim dim)
{
    DimList dims = {0};
    dims_append(&dims, shape_slice(shape, 0, axis));
    dims_push(&dims, dim);
    dims_append(&dims, shape_from(shape, axis));
    return dims_shape(arena, &dims);
}
