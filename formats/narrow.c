#include "formats/narrow.h"

#include <inttypes.h>
#include <math.h>

static bool holds_integers(DType type)
{
    return dtype_is_integer(type) || dtype_kind(type) == KIND_QUANTIZED;
}

/* A long double holds every int64 and uint64. */
static long double element_at(const Tensor *tensor, int64_t index)
{
    if (dtype_is_float(tensor->dtype)) return tensor_double(tensor, index);
    int64_t bits = tensor_int(tensor, index);
    return tensor->dtype == DT_U64 ? (long double)(uint64_t)bits : (long double)bits;
}

static Status to_integers(Arena *arena, const Tensor **tensor, DType type, Error *err)
{
    size_t size = dtype_size(type);
    bool is_signed = dtype_kind(type) != KIND_UNSIGNED && type != DT_QU8 && type != DT_QU16;
    long double limit = ldexpl(1, 8 * (int)size - is_signed), least = is_signed ? -limit : 0;
    char *elements = arena_alloc_raw(arena, (size_t)(*tensor)->count, size);
    for (int64_t i = 0; i < (*tensor)->count; i++) {
        long double value = element_at(*tensor, i);
        if (!(value >= least && value < limit && value == floorl(value)))
            return fail(err, ST_USAGE, "element %" PRId64 " is %.20Lg, which does not fit in %s", i, value,
                        dtype_name(type));
        uint64_t bits = is_signed ? (uint64_t)(int64_t)value : (uint64_t)value;
        memcpy(elements + (size_t)i * size, &bits, size);
    }
    *tensor = tensor_wrap(arena, type, (*tensor)->shape, elements);
    return ST_OK;
}

static const Tensor *to_floats(Arena *arena, const Tensor *tensor, DType type)
{
    double *values = arena_alloc_raw(arena, (size_t)tensor->count, sizeof(double));
    tensor_read_doubles(tensor, 0, tensor->count, values);
    return tensor_of_doubles(arena, type, tensor->shape, values);
}

static const Tensor *to_complex64(Arena *arena, const Tensor *tensor)
{
    const double *parts = tensor_dense(arena, tensor)->data;
    float *narrow = NEW_ARRAY(arena, float, 2 * tensor->count);
    for (int64_t i = 0; i < 2 * tensor->count; i++) narrow[i] = (float)parts[i];
    return tensor_wrap(arena, DT_C64, tensor->shape, narrow);
}

Status tensor_narrow(Arena *arena, const Tensor **tensor, DType type, Error *err)
{
    DType given = (*tensor)->dtype;
    if (given == DT_C128 && type == DT_C64) *tensor = to_complex64(arena, *tensor);
    if (given == type || !(dtype_is_float(given) || dtype_is_integer(given))) return ST_OK;
    if (dtype_is_float(type)) *tensor = to_floats(arena, *tensor, type);
    return holds_integers(type) ? to_integers(arena, tensor, type, err) : ST_OK;
}
