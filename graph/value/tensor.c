#include "graph/value/tensor.h"

#include "base/checked.h"
#include "base/map.h"
#include "base/parallel.h"

enum { MAX_RESCALING_DEPTH = 8, BLOCK_BYTES = 1024, HASH_SAMPLES = 8, HASH_SAMPLE_ELEMENTS = 8 };

struct Rescaling {
    const Tensor *base;
    const float *scales;
    int64_t scale_count, run;
    int depth;
};

typedef union Scalar {
    int8_t i8;
    int16_t i16;
    int32_t i32;
    int64_t i64;
    uint8_t u8;
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
    float f32;
    double f64;
    Str string;
} Scalar;

typedef union Block {
    char bytes[BLOCK_BYTES];
    Str strings[BLOCK_BYTES / sizeof(Str)];
} Block;

Tensor *tensor_wrap(Arena *arena, DType dtype, Shape shape, const void *elements)
{
    Tensor *tensor = arena_alloc_raw(arena, 1, sizeof(Tensor));
    int64_t count = shape_count(shape);
    *tensor = (Tensor){dtype, shape_make(arena, shape.rank, shape.dims), count, count, elements, NULL, false};
    return tensor;
}

Tensor *tensor_splat(Arena *arena, DType dtype, Shape shape, const void *element)
{
    const void *copy = element ? arena_copy(arena, element, 1, dtype_size(dtype)) : NULL;
    Tensor *tensor = tensor_wrap(arena, dtype, shape, copy);
    tensor->stored = element && tensor->count > 0;
    return tensor;
}

static Scalar scalar_of_float(DType dtype, double value)
{
    switch (dtype) {
    case DT_F16: return (Scalar){.u16 = float_to_half((float)value)};
    case DT_BF16: return (Scalar){.u16 = float_to_bfloat16((float)value)};
    case DT_F32: return (Scalar){.f32 = (float)value};
    default: return (Scalar){.f64 = value};
    }
}

/* Little-endian, so the low bytes of an int64_t are the value at any narrower width. */
static Scalar scalar_of_int(DType dtype, int64_t value)
{
    if (dtype_is_float(dtype)) return scalar_of_float(dtype, (double)value);
    return (Scalar){.i64 = dtype == DT_BOOL ? value != 0 : value};
}

static int64_t truncate_to_int(double value)
{
    return value > -0x1p63 && value < 0x1p63 ? (int64_t)value : INT64_MIN;
}

static Tensor *tensor_of_numbers(Arena *arena, DType dtype, Shape shape, const int64_t *ints,
                                 const double *reals)
{
    size_t size = dtype_size(dtype);
    size_t count = (size_t)shape_count(shape);
    char *elements = arena_alloc(arena, count, size);
    DType part = dtype == DT_C64 ? DT_F32 : dtype == DT_C128 ? DT_F64 : dtype;
    for (size_t i = 0; i < count; i++) {
        Scalar scalar = ints                   ? scalar_of_int(part, ints[i])
                        : dtype_is_float(part) ? scalar_of_float(part, reals[i])
                                               : scalar_of_int(part, truncate_to_int(reals[i]));
        memcpy(elements + i * size, &scalar, dtype_size(part));
    }
    return tensor_wrap(arena, dtype, shape, elements);
}

Tensor *tensor_of_ints(Arena *arena, DType dtype, Shape shape, const int64_t *values)
{
    return tensor_of_numbers(arena, dtype, shape, values, NULL);
}

Tensor *tensor_of_doubles(Arena *arena, DType dtype, Shape shape, const double *values)
{
    return tensor_of_numbers(arena, dtype, shape, NULL, values);
}

Tensor *tensor_scalar_int(Arena *arena, DType dtype, int64_t value)
{
    return tensor_of_ints(arena, dtype, SHAPE_SCALAR, &value);
}

Tensor *tensor_reshaped(Arena *arena, const Tensor *tensor, Shape shape)
{
    Tensor *view = arena_copy(arena, tensor, 1, sizeof(Tensor));
    view->shape = shape_make(arena, shape.rank, shape.dims);
    return view;
}

Tensor *tensor_copy(Arena *arena, const Tensor *tensor)
{
    int64_t stored = tensor->rescaling ? tensor->count : tensor->stored;
    void *elements = arena_alloc_raw(arena, (size_t)stored, dtype_size(tensor->dtype));
    tensor_read(tensor, 0, stored, elements);
    if (tensor->dtype == DT_STRING)
        for (Str *string = elements; string < (Str *)elements + stored; string++)
            *string = str_copy(arena, *string);
    Tensor *copy = tensor_wrap(arena, tensor->dtype, tensor->shape, elements);
    copy->stored = stored;
    return copy;
}

Tensor *tensor_rescaled(Arena *arena, const Tensor *base, const float *scales, int64_t scale_count,
                        int64_t run)
{
    if (base->rescaling && base->rescaling->depth == MAX_RESCALING_DEPTH) base = tensor_dense(arena, base);
    Rescaling *rescaling = NEW(arena, Rescaling);
    *rescaling =
        (Rescaling){base, scales, scale_count, run, base->rescaling ? base->rescaling->depth + 1 : 1};
    Tensor *tensor = tensor_wrap(arena, DT_F32, base->shape, NULL);
    tensor->rescaling = rescaling;
    return tensor;
}

static void read_stored(const Tensor *tensor, int64_t first, int64_t count, char *elements)
{
    size_t size = dtype_size(tensor->dtype);
    size_t total = (size_t)count * size;
    if (tensor->stored == 0) {
        memset(elements, 0, total);
        return;
    }
    /* Copy at least the last stored element, then double the repeated part until it fills the rest. */
    int64_t start = min_i64(first, tensor->stored - 1);
    size_t filled = (size_t)min_i64(count, tensor->stored - start) * size;
    memcpy(elements, (const char *)tensor->data + (size_t)start * size, filled);
    const char *repeated = elements + filled - size;
    while (filled < total) {
        size_t available = (size_t)(elements + filled - repeated);
        size_t step = available < total - filled ? available : total - filled;
        memcpy(elements + filled, repeated, step);
        filled += step;
    }
}

static inline float load_float(const char *floats, int64_t index)
{
    float value;
    memcpy(&value, floats + index * (int64_t)sizeof value, sizeof value);
    return value;
}

/* `source` may be misaligned, or be `elements` itself. */
static void rescale(const Rescaling *by, int64_t first, int64_t count, const char *source, float *elements)
{
    int64_t channel = first / by->run % by->scale_count;
    int64_t left = by->run == 1 ? by->scale_count - channel : by->run - first % by->run;
    for (int64_t done = 0, end = 0; done < count; done = end) {
        end = min_i64(count, done + left);
        if (by->run == 1) {
            const float *scales = by->scales + channel;
            for (int64_t i = done; i < end; i++) elements[i] = load_float(source, i) * scales[i - done];
            channel = 0;
            left = by->scale_count;
        } else {
            float scale = by->scales[channel];
            for (int64_t i = done; i < end; i++) elements[i] = load_float(source, i) * scale;
            channel = (channel + 1) % by->scale_count;
            left = by->run;
        }
    }
}

void tensor_read(const Tensor *tensor, int64_t first, int64_t count, void *elements)
{
    if (count <= 0) return;
    const Rescaling *pending[MAX_RESCALING_DEPTH];
    int depth = 0;
    for (; tensor->rescaling; tensor = tensor->rescaling->base) pending[depth++] = tensor->rescaling;
    if (depth > 0 && first + count <= tensor->stored)
        rescale(pending[--depth], first, count, (const char *)tensor->data + first * (int64_t)sizeof(float),
                elements);
    else
        read_stored(tensor, first, count, elements);
    while (depth > 0) rescale(pending[--depth], first, count, elements, elements);
}

typedef struct Reading {
    const Tensor *tensor;
    char *elements;
} Reading;

static void read_share(const void *context, int64_t first, int64_t limit)
{
    const Reading *reading = context;
    tensor_read(reading->tensor, first, limit - first,
                reading->elements + (size_t)first * dtype_size(reading->tensor->dtype));
}

const Tensor *tensor_dense(Arena *arena, const Tensor *tensor)
{
    size_t size = dtype_size(tensor->dtype);
    size_t alignment = size < 8 ? size : 8;
    if (tensor->data && tensor->stored == tensor->count && ((uintptr_t)tensor->data & (alignment - 1)) == 0)
        return tensor;
    void *elements = arena_alloc_raw(arena, (size_t)tensor->count, size);
    parallel_for(tensor->count, (int64_t)size, read_share, &(Reading){tensor, elements});
    return tensor_wrap(arena, tensor->dtype, tensor->shape, elements);
}

static Scalar scalar_at(const Tensor *tensor, int64_t index)
{
    Scalar scalar = {.string = {0}};
    tensor_read(tensor, index, 1, &scalar);
    return scalar;
}

static int64_t widen_int(DType dtype, Scalar scalar)
{
    switch (dtype) {
    case DT_I8:
    case DT_QI8: return scalar.i8;
    case DT_I16:
    case DT_QI16: return scalar.i16;
    case DT_I32:
    case DT_QI32: return scalar.i32;
    default: return scalar.i64; /* the unused bytes are zero */
    }
}

int64_t tensor_int(const Tensor *tensor, int64_t index)
{
    if (dtype_is_float(tensor->dtype)) return truncate_to_int(tensor_double(tensor, index));
    return widen_int(tensor->dtype, scalar_at(tensor, index));
}

double tensor_double(const Tensor *tensor, int64_t index)
{
    if (tensor->dtype == DT_F32 && !tensor->rescaling && index < tensor->stored)
        return load_float(tensor->data, index);
    Scalar scalar = scalar_at(tensor, index);
    switch (tensor->dtype) {
    case DT_F16: return half_to_float(scalar.u16);
    case DT_BF16: return bfloat16_to_float(scalar.u16);
    case DT_F32: return scalar.f32;
    case DT_F64: return scalar.f64;
    case DT_U64: return (double)scalar.u64;
    default: return (double)widen_int(tensor->dtype, scalar);
    }
}

void tensor_read_doubles(const Tensor *tensor, int64_t first, int64_t count, double *values)
{
    if (tensor->dtype != DT_F32) {
        for (int64_t i = 0; i < count; i++) values[i] = tensor_double(tensor, first + i);
        return;
    }
    float block[BLOCK_BYTES / sizeof(float)];
    for (int64_t at = 0, step = 0; at < count; at += step) {
        step = min_i64(count - at, COUNT(block));
        tensor_read(tensor, first + at, step, block);
        for (int64_t i = 0; i < step; i++) values[at + i] = block[i];
    }
}

int64_t tensor_bytes(const Tensor *tensor)
{
    return tensor->count * (int64_t)dtype_size(tensor->dtype);
}

/* Every element past this many equals the last of them. */
static int64_t distinct_prefix(const Tensor *tensor)
{
    return tensor->rescaling ? tensor->count : min_i64(tensor->count, max_i64(tensor->stored, 1));
}

/* Compares a[0, count) with b[offset, offset + count). Short blocks first, since most tensors differ at once.
 */
static bool ranges_equal(const Tensor *a, const Tensor *b, int64_t offset, int64_t count)
{
    size_t size = dtype_size(a->dtype);
    Block left;
    Block right;
    for (int64_t at = 0, step = 0; at < count; at += step) {
        step = min_i64(count - at, at == 0 ? 4 : (int64_t)(BLOCK_BYTES / size));
        tensor_read(a, at, step, &left);
        tensor_read(b, offset + at, step, &right);
        if (a->dtype != DT_STRING && memcmp(left.bytes, right.bytes, (size_t)step * size) != 0) return false;
        for (int64_t i = 0; a->dtype == DT_STRING && i < step; i++)
            if (!str_equal(left.strings[i], right.strings[i])) return false;
    }
    return true;
}

bool tensor_is_uniform(const Tensor *tensor)
{
    return tensor->count > 0 && ranges_equal(tensor, tensor, 1, distinct_prefix(tensor) - 1);
}

bool tensor_equal(const Tensor *a, const Tensor *b)
{
    if (a == b) return true;
    if (a->dtype != b->dtype || !shape_identical(a->shape, b->shape)) return false;
    if (a->data == b->data && a->stored == b->stored && a->rescaling == b->rescaling) return true;
    return ranges_equal(a, b, 0, max_i64(distinct_prefix(a), distinct_prefix(b)));
}

static uint64_t hash_range(const Tensor *tensor, int64_t first, int64_t count)
{
    Block block = {{0}};
    tensor_read(tensor, first, count, &block);
    if (tensor->dtype != DT_STRING)
        return hash_bytes((Str){block.bytes, (size_t)count * dtype_size(tensor->dtype)});
    uint64_t hash = 0;
    for (int64_t i = 0; i < count; i++) hash = hash * 31 + hash_bytes(block.strings[i]);
    return hash;
}

uint64_t tensor_hash(const Tensor *tensor)
{
    uint64_t hash =
        hash_bytes((Str){(const char *)tensor->shape.dims, (size_t)tensor->shape.rank * sizeof(Dim)});
    hash += tensor->dtype;
    if (tensor->count <= (int64_t)HASH_SAMPLES * HASH_SAMPLE_ELEMENTS)
        return hash * 31 + hash_range(tensor, 0, tensor->count);
    /* Each sample of a mapped tensor may cost a page fault. The two ends lie on pages that loading touched.
     */
    int64_t samples = tensor->count > 1024 ? 2 : HASH_SAMPLES;
    int64_t length = (int64_t)HASH_SAMPLES * HASH_SAMPLE_ELEMENTS / samples;
    int64_t stride = (tensor->count - length) / (samples - 1);
    for (int64_t i = 0; i < samples; i++) hash = hash * 31 + hash_range(tensor, i * stride, length);
    return hash;
}
