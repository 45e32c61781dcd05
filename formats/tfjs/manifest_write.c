/* TensorFlow.js computes in float32 and int32. Wider numbers are narrowed here, and narrower ones are stored
 * as they are, as quantized weights. */
#include <math.h>

#include "base/checked.h"
#include "formats/tfjs/parts.h"
#include "graph/value/tensor_proto.h"

enum { BLOCK = 1024 };

typedef struct Storage {
    DType type, stored;
    const char *name, *quantized_name;
} Storage;

static const Storage *storage_for(DType type)
{
    static const Storage all[] = {
        {DT_F32, DT_F32, "float32", NULL},      {DT_F64, DT_F32, "float32", NULL},
        {DT_F16, DT_F16, "float32", "float16"}, {DT_I32, DT_I32, "int32", NULL},
        {DT_I64, DT_I32, "int32", NULL},        {DT_U8, DT_U8, "int32", "uint8"},
        {DT_I8, DT_U8, "int32", "uint8"},       {DT_U16, DT_U16, "int32", "uint16"},
        {DT_I16, DT_U16, "int32", "uint16"},    {DT_BOOL, DT_BOOL, "bool", NULL},
        {DT_STRING, DT_STRING, "string", NULL}, {DT_C64, DT_C64, "complex64", NULL},
    };
    for (size_t i = 0; i < COUNT(all); i++)
        if (all[i].type == type) return &all[i];
    return NULL;
}

static bool is_finite_scalar(const Tensor *tensor)
{
    return tensor->shape.rank == 0 && isfinite(tensor_double(tensor, 0));
}

bool manifest_takes(StoredWeights weights)
{
    if (!weights.scale) return weights.levels->dtype == DT_F16;
    return is_finite_scalar(weights.scale) && (!weights.offset || is_finite_scalar(weights.offset));
}

/* The ends of the range stand for "no bound", as in a slice, and those of int32 do the same. */
static Status check_integers_fit(const Tensor *tensor, Error *err)
{
    for (int64_t i = 0; i < tensor->stored; i++) {
        int64_t value = tensor_int(tensor, i);
        if (value != (int32_t)value && value != INT64_MAX && value > -INT64_MAX)
            return fail(err, ST_INVALID, "it holds %lld, and TensorFlow.js has only 32-bit integers",
                        (long long)value);
    }
    return ST_OK;
}

/* INT64_MAX if it is past the limit. */
static int64_t stored_size(const Tensor *tensor, DType stored)
{
    if (tensor->count > MAX_TFJS_WEIGHT_BYTES) return INT64_MAX;
    if (stored != DT_STRING) return tensor->count * (int64_t)dtype_size(stored);
    int64_t size = 0;
    for (int64_t i = 0; i < tensor->count && size <= MAX_TFJS_WEIGHT_BYTES; i++) {
        Str string;
        tensor_read(tensor, i, 1, &string);
        size += (int64_t)(sizeof(uint32_t) + string.size);
    }
    return size;
}

static json_t *describe_quantization(const ShardEntry *weight, const char *stored, const char *original)
{
    json_t *description = json_pack("{s:s, s:s}", "dtype", stored, "original_dtype", original);
    if (weight->stored == DT_F16) return description;
    double scale = weight->parts.scale ? tensor_double(weight->parts.scale, 0) : 1;
    double offset = weight->parts.offset ? tensor_double(weight->parts.offset, 0) : 0;
    json_put(description, STR("min"), json_real(offset - (double)weight->shift * scale));
    json_put(description, STR("scale"), json_real(scale));
    return description;
}

Status manifest_add(Manifest *manifest, Str name, StoredWeights parts, Error *err)
{
    const Tensor *levels = parts.levels;
    const Storage *storage = storage_for(levels->dtype);
    if (!storage) return fail(err, ST_INVALID, "TensorFlow.js has no type %s", dtype_name(levels->dtype));
    if (levels->dtype == DT_I64) TRY(check_integers_fit(levels, err));
    if (!checked_add(manifest->bytes, stored_size(levels, storage->stored), &manifest->bytes) ||
        manifest->bytes > MAX_TFJS_WEIGHT_BYTES)
        return fail(err, ST_INVALID, "with it, the weights pass the limit of 2 GiB");

    ShardEntry weight = {parts, storage->stored,
                         levels->dtype == DT_I8    ? -INT8_MIN
                         : levels->dtype == DT_I16 ? -INT16_MIN
                                                   : 0};
    const char *type = parts.scale ? "float32" : storage->name;
    json_t *sizes = json_array();
    for (int i = 0; i < levels->shape.rank; i++)
        json_array_append_new(sizes, json_integer(levels->shape.dims[i]));
    json_t *entry = json_pack("{s:o, s:o, s:s}", "name", json_str(name), "shape", sizes, "dtype", type);
    if (storage->quantized_name)
        json_put(entry, STR("quantization"), describe_quantization(&weight, storage->quantized_name, type));
    json_array_append_new(manifest->entries, entry);
    VEC_PUSH(manifest->arena, &manifest->weights, weight);
    return ST_OK;
}

static void write_strings(const Tensor *tensor, Output *out)
{
    for (int64_t i = 0; i < tensor->count; i++) {
        Str string;
        tensor_read(tensor, i, 1, &string);
        uint32_t length = (uint32_t)string.size;
        output_write(out, (Str){(const char *)&length, sizeof length});
        output_write(out, string);
    }
}

static void write_converted(const ShardEntry *weight, Output *out, Arena *scratch)
{
    const Tensor *tensor = weight->parts.levels;
    double values[BLOCK];
    for (int64_t at = 0; at < tensor->count; at += BLOCK) {
        Dim count = min_i64(BLOCK, tensor->count - at);
        tensor_read_doubles(tensor, at, count, values);
        for (int64_t i = 0; i < count && weight->stored != DT_F32; i++)
            values[i] = fmax(fmin(values[i] + (double)weight->shift, INT32_MAX), INT32_MIN);
        arena_reset(scratch);
        tensor_write_elements(out, tensor_of_doubles(scratch, weight->stored, (Shape){1, &count}, values));
    }
}

void manifest_write_data(const Manifest *manifest, Output *out)
{
    Arena scratch = {0};
    for (size_t i = 0; i < manifest->weights.count; i++) {
        const ShardEntry *weight = &manifest->weights.items[i];
        if (weight->stored == DT_STRING)
            write_strings(weight->parts.levels, out);
        else if (weight->stored == weight->parts.levels->dtype)
            tensor_write_elements(out, weight->parts.levels);
        else
            write_converted(weight, out, &scratch);
    }
    arena_free(&scratch);
}
