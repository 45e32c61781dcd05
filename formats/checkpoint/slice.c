/* Slices as RestoreV2 spells them, as the index lists them, and as they are encoded in its keys. */
#include "formats/checkpoint/slice.h"

#include "base/buffer.h"
#include "base/checked.h"

enum { WHOLE_AXIS = -1 };

static bool set_extent(Slice *slice, int axis, Dim start, Dim length, Shape whole)
{
    Dim size = whole.dims[axis];
    slice->start[axis] = start;
    slice->length[axis] = length == WHOLE_AXIS ? size : length;
    return start >= 0 && slice->length[axis] >= 0 && slice->length[axis] <= size - start;
}

static bool parse_size(Str digits, Dim *size)
{
    *size = 0;
    for (size_t i = 0; i < digits.size; i++) {
        int digit = digits.data[i] - '0';
        if (digit < 0 || digit > 9 || !checked_mul(*size, 10, size) || !checked_add(*size, digit, size))
            return false;
    }
    return digits.size > 0;
}

bool slice_parse(Str text, Shape whole, Slice *slice)
{
    bool is_whole = text.size == 0;
    slice->rank = whole.rank;
    for (int axis = 0; axis < whole.rank && !is_whole; axis++) {
        Dim size = 0;
        if (!parse_size(str_split(&text, ' '), &size) || size != whole.dims[axis]) return false;
    }
    for (int axis = 0; axis < whole.rank; axis++) {
        Str extent = is_whole ? STR("-") : str_split(&text, ':');
        Dim start = 0, length = WHOLE_AXIS;
        if (!str_is(extent, "-") &&
            !(parse_size(str_split(&extent, ','), &start) && parse_size(extent, &length)))
            return false;
        if (!set_extent(slice, axis, start, length, whole)) return false;
    }
    return text.size == 0;
}

static Dim extent_length(const Tf__TensorSliceProto__Extent *extent)
{
    return extent->has_length_case ? extent->length : WHOLE_AXIS;
}

bool slice_from_proto(const Tf__TensorSliceProto *proto, Shape whole, Slice *slice)
{
    if (proto->n_extent != (size_t)whole.rank) return false;
    slice->rank = whole.rank;
    for (int axis = 0; axis < whole.rank; axis++)
        if (!set_extent(slice, axis, proto->extent[axis]->start, extent_length(proto->extent[axis]), whole))
            return false;
    return true;
}

/* Keys use encodings that sort as their values do. A count is its width, then its bytes. */
static void put_small_count(Buffer *key, size_t count)
{
    buffer_add_char(key, (char)(count > 0));
    if (count > 0) buffer_add_char(key, (char)count);
}

static void put_name(Buffer *key, Str name)
{
    for (size_t i = 0; i < name.size; i++) {
        buffer_add_char(key, name.data[i]);
        if (name.data[i] == '\0' || name.data[i] == '\xff') buffer_add_char(key, (char)~name.data[i]);
    }
    buffer_add(key, STR("\0\1"));
}

/* A signed number of n bytes is big-endian, with its first n bits inverted. */
static void put_signed(Buffer *key, int64_t value)
{
    uint64_t magnitude = (uint64_t)(value < 0 ? ~value : value);
    int width = 1;
    while (width < 10 && magnitude >> (7 * width - 1)) width++;
    for (int i = 0; i < width; i++) {
        int shift = 8 * (width - 1 - i), inverted = (int)min_i64(8, max_i64(0, width - 8 * i));
        uint64_t byte = shift < 64 ? magnitude >> shift : 0;
        buffer_add_char(key, (char)((value < 0 ? ~byte : byte) ^ (0xff00U >> inverted)));
    }
}

Str slice_key(Arena *arena, Str name, const Tf__TensorSliceProto *proto)
{
    Buffer key = {.arena = arena};
    put_small_count(&key, 0);
    put_name(&key, name);
    put_small_count(&key, proto->n_extent);
    for (size_t axis = 0; axis < proto->n_extent; axis++) {
        put_signed(&key, proto->extent[axis]->start);
        put_signed(&key, extent_length(proto->extent[axis]));
    }
    return buffer_str(&key);
}

Slice slice_intersect(const Slice *a, const Slice *b)
{
    Slice common = {.rank = a->rank};
    for (int axis = 0; axis < a->rank; axis++) {
        Dim end = min_i64(a->start[axis] + a->length[axis], b->start[axis] + b->length[axis]);
        common.start[axis] = max_i64(a->start[axis], b->start[axis]);
        common.length[axis] = max_i64(0, end - common.start[axis]);
    }
    return common;
}

int64_t slice_row_start(const Slice *inner, int64_t row, const Slice *outer)
{
    int64_t start = 0, stride = 1;
    for (int axis = inner->rank - 1; axis >= 0; axis--) {
        Dim index = inner->start[axis] - outer->start[axis];
        if (axis < inner->rank - 1) {
            index += row % inner->length[axis];
            row /= inner->length[axis];
        }
        start += index * stride;
        stride *= outer->length[axis];
    }
    return start;
}
