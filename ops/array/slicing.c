/* Resolves the specifications of slices, which may be partly known. */
#include "ops/array/slicing.h"

#include "ops/array/movement.h"

static AxisSlice whole_axis(Dim dim)
{
    return (AxisSlice){.length = dim, .is_known = true, .step = 1, .is_whole = true};
}

static AxisSlice known_slice(Dim dim, int64_t begin, int64_t step, Dim length)
{
    return (AxisSlice){length, true, begin, length > 1 ? step : 1,
                       length == dim && (length <= 1 || step == 1)};
}

static bool is_size(Element element, Dim dim)
{
    return dim_same(element_as_dim(element), dim);
}

/* The common length of the vectors in `spec`. */
static Status spec_length(const Fact *const *spec, int count, Dim *length, Error *err)
{
    for (int i = 0; i < count; i++) {
        Shape shape = spec[i]->shape;
        if (shape.rank != RANK_UNKNOWN && (shape.rank != 1 || !dim_unify(*length, shape.dims[0], length)))
            return fail(err, ST_INVALID, "a slice needs vectors of the right length");
    }
    return ST_OK;
}

static Status slice_axis(Dim dim, Element begin, Element size, AxisSlice *slice, Error *err)
{
    bool to_end = element_is(size, -1);
    int64_t first = begin.known ? begin.value : 0, least = size.known && !to_end ? size.value : 0;
    if (first < 0 || least < 0 || (dim_is_known(dim) && least > dim - first))
        return fail(err, ST_INVALID, "the slice is out of range");
    Dim length = !to_end ? size.value : begin.known && dim_is_known(dim) ? dim - first : DIM_UNKNOWN;
    if (element_is(begin, 0) && (to_end || is_size(size, dim)))
        *slice = whole_axis(dim);
    else
        *slice = (AxisSlice){.length = length, .is_known = begin.known, .begin = first, .step = 1};
    return ST_OK;
}

static Status resolve_plain(Shape input, const Fact *const spec[2], Slicing *slicing, Arena *arena,
                            Error *err)
{
    slicing->rank = RANK_UNKNOWN;
    slicing->result = SHAPE_UNKNOWN;
    Dim rank = rank_as_dim(input), dims[MAX_RANK];
    TRY(spec_length(spec, 2, &rank, err));
    if (!dim_is_known(rank) || rank > MAX_RANK) return ST_OK;
    for (int axis = 0; axis < rank; axis++) {
        AxisSlice *slice = &slicing->axes[axis];
        TRY(slice_axis(shape_dim(input, axis), fact_element(spec[0], axis), fact_element(spec[1], axis),
                       slice, err));
        dims[axis] = slice->length;
    }
    slicing->rank = (int)rank;
    slicing->result = shape_make(arena, slicing->rank, dims);
    return ST_OK;
}

/* One entry of a strided slice: begin:end:step, where a masked bound is left out. */
typedef struct Range {
    Element begin, end, step;
    bool from_start, to_end;
} Range;

static Status index_axis(Dim dim, Range range, AxisSlice *slice, Error *err)
{
    if (range.step.known && range.step.value <= 0)
        return fail(err, ST_INVALID, "an index needs a positive stride");
    *slice = (AxisSlice){.length = 1};
    if (!range.begin.known || !dim_is_known(dim)) return ST_OK;
    int64_t index = range.begin.value;
    if (index < -dim || index >= dim) return fail(err, ST_INVALID, "the index is out of range");
    *slice = known_slice(dim, index < 0 ? index + dim : index, 1, 1);
    return ST_OK;
}

static int64_t clamped_bound(int64_t bound, Dim dim, int64_t step)
{
    int64_t least = step > 0 ? 0 : -1;
    return min_i64(max_i64(bound < 0 ? bound + dim : bound, least), dim + least);
}

static Status stride_axis(Dim dim, Range range, AxisSlice *slice, Error *err)
{
    *slice = (AxisSlice){.length = DIM_UNKNOWN};
    int64_t step = range.step.value;
    if (!range.step.known) return ST_OK;
    if (step == 0) return fail(err, ST_INVALID, "a stride is zero");
    if (step == 1 && (range.from_start || element_is(range.begin, 0)) &&
        (range.to_end || is_size(range.end, dim))) {
        *slice = whole_axis(dim);
        return ST_OK;
    }
    if (step == -1 && range.from_start && range.to_end) slice->length = dim;
    if (!dim_is_known(dim) || !(range.from_start || range.begin.known) || !(range.to_end || range.end.known))
        return ST_OK;
    int64_t begin = clamped_bound(!range.from_start ? range.begin.value
                                  : step > 0        ? 0
                                                    : INT64_MAX,
                                  dim, step);
    int64_t end = clamped_bound(!range.to_end ? range.end.value
                                : step > 0    ? INT64_MAX
                                              : INT64_MIN,
                                dim, step);
    int64_t span = end - begin;
    *slice = known_slice(dim, begin, step, (span < 0) != (step < 0) ? 0 : span / step + (span % step != 0));
    return ST_OK;
}

typedef struct Masks {
    uint32_t begin, end, ellipsis, new_axis, shrink;
} Masks;

enum { MAX_ENTRIES = 31 };

/* Reads the masks of `count` entries. Without an ellipsis, one is added as entry `count`. */
static Status read_masks(const Node *node, int count, Masks *masks, Error *err)
{
    uint32_t ellipsis = (uint32_t)node_attr_int(node, "ellipsis_mask"), used = (1U << count) - 1;
    if (ellipsis & (ellipsis - 1)) return fail(err, ST_INVALID, "a slice may have only one ellipsis");
    *masks = (Masks){.begin = (uint32_t)node_attr_int(node, "begin_mask"),
                     .end = (uint32_t)node_attr_int(node, "end_mask"),
                     .ellipsis = ellipsis & used ? ellipsis : 1U << count,
                     .new_axis = (uint32_t)node_attr_int(node, "new_axis_mask") & used & ~ellipsis,
                     .shrink = (uint32_t)node_attr_int(node, "shrink_axis_mask")};
    return ST_OK;
}

static Status resolve_strided(const Node *node, Shape input, const Fact *const spec[3], Slicing *slicing,
                              Arena *arena, Error *err)
{
    slicing->rank = RANK_UNKNOWN;
    slicing->result = SHAPE_UNKNOWN;
    Dim count = DIM_UNKNOWN;
    TRY(spec_length(spec, 3, &count, err));
    if (input.rank == RANK_UNKNOWN || !dim_is_known(count) || count > MAX_ENTRIES) return ST_OK;
    Masks masks;
    TRY(read_masks(node, (int)count, &masks, err));
    int entries = (int)count + (masks.ellipsis >> count == 1);
    int skipped = input.rank - (entries - 1 - __builtin_popcount(masks.new_axis));
    if (skipped < 0) return fail(err, ST_INVALID, "the slice has more indices than the input has axes");

    DimList result = {0};
    for (int i = 0, axis = 0; i < entries; i++) {
        if (masks.new_axis >> i & 1) {
            dims_push(&result, 1);
        } else if (masks.ellipsis >> i & 1) {
            dims_append(&result, shape_slice(input, axis, axis + skipped));
            for (int end = axis + skipped; axis < end; axis++)
                slicing->axes[axis] = whole_axis(input.dims[axis]);
        } else {
            Range range = {fact_element(spec[0], i), fact_element(spec[1], i), fact_element(spec[2], i),
                           masks.begin >> i & 1, masks.end >> i & 1};
            bool shrinks = masks.shrink >> i & 1;
            TRY((shrinks ? index_axis : stride_axis)(input.dims[axis], range, &slicing->axes[axis], err));
            if (!shrinks) dims_push(&result, slicing->axes[axis].length);
            axis++;
        }
    }
    slicing->rank = input.rank;
    slicing->result = dims_shape(arena, &result);
    return ST_OK;
}

Status resolve_slice(const Node *node, Shape input, const Fact *const *spec, Slicing *slicing, Arena *arena,
                     Error *err)
{
    return node_is(node, OP_Slice) ? resolve_plain(input, spec, slicing, arena, err)
                                   : resolve_strided(node, input, spec, slicing, arena, err);
}
