/* The weights of a model.json. Each group's files are joined, and its weights lie there one after another. */
#include <math.h>

#include "base/checked.h"
#include "base/path.h"
#include "formats/confine.h"
#include "formats/tfjs/parts.h"
#include "graph/ir/raw_edit.h"

static Status open_shard(TfjsSource source, Str name, Map *seen, InputFile *file, Error *err)
{
    if (!source.folder)
        return fail(err, ST_USAGE, "its weights are in files beside it, so it must be read from its folder");
    if (!name.size || path_escapes(name))
        return fail(err, ST_INVALID, "the shard '%.*s' lies outside the model's folder", STR_ARG(name));
    const char *path = path_join(seen->arena, source.folder, name.data);
    if (!path_exists(path)) return fail(err, ST_IO, "the shard %s is missing", path);
    struct stat info;
    TRY(stat_confined(source.follows_links ? NULL : source.folder, path, &info, err));
    const uint64_t identity[] = {info.st_dev, info.st_ino};
    void **slot = map_slot_copying(seen, (Str){(const char *)identity, sizeof identity});
    /* A cache of links may well hold two equal shards once. */
    if (*slot && !source.follows_links) return fail(err, ST_INVALID, "the shard %s is listed twice", path);
    *slot = seen;
    return file_open(file, seen->arena, path, err);
}

/* With NULL `data`, only adds up the sizes. Else `*size` is what that gave. */
static Status join_shards(const json_t *paths, TfjsSource source, Map *seen, char *data, size_t *size,
                          Error *err)
{
    size_t filled = 0;
    for (size_t i = 0; i < json_array_size(paths); i++) {
        InputFile file = {0};
        Str name = json_text_of(json_array_get(paths, i));
        Status status = open_shard(source, name, seen, &file, err);
        if (status == ST_OK) status = refuse_lfs_pointer(name.data, file.bytes, err);
        bool fits = !data || file.bytes.size <= *size - filled;
        if (data && fits && file.bytes.size) memcpy(data + filled, file.bytes.data, file.bytes.size);
        filled += file.bytes.size;
        file_close(&file);
        TRY(status);
        if (!fits) return fail(err, ST_IO, "the shard %s was changed while it was read", name.data);
    }
    *size = filled;
    return ST_OK;
}

static DType type_named(Str name)
{
    static const struct {
        const char *name;
        DType type;
    } types[] = {{"float32", DT_F32},   {"int32", DT_I32}, {"bool", DT_BOOL},  {"string", DT_STRING},
                 {"complex64", DT_C64}, {"uint8", DT_U8},  {"uint16", DT_U16}, {"float16", DT_F16}};
    for (size_t i = 0; i < COUNT(types); i++)
        if (str_is(name, types[i].name)) return types[i].type;
    return DT_INVALID;
}

static Status read_shape(const json_t *sizes, Arena *arena, Shape *shape, Error *err)
{
    Dim dims[MAX_RANK];
    size_t rank = json_array_size(sizes);
    if (!json_is_array(sizes) || rank > MAX_RANK)
        return fail(err, ST_INVALID, "its shape is no list of at most %d sizes", MAX_RANK);
    for (size_t i = 0; i < rank; i++) {
        const json_t *size = json_array_get(sizes, i);
        dims[i] = json_is_integer(size) ? max_i64(json_integer_value(size), DIM_UNKNOWN) : DIM_UNKNOWN;
    }
    *shape = shape_make(arena, (int)rank, dims);
    return shape_fits(*shape, sizeof(Str)) ? ST_OK : fail(err, ST_INVALID, "its shape is not valid");
}

static bool take_bytes(Str *data, uint64_t size, Str *taken)
{
    if (size > data->size) return false;
    *taken = (Str){data->data, size};
    *data = str_drop(*data, size);
    return true;
}

/* Each string follows its length. NULL if the data ends too soon. */
static const Tensor *take_tensor(Str *data, DType type, Shape shape, Arena *arena)
{
    uint64_t count = (uint64_t)shape_count(shape);
    Str bytes;
    if (type == DT_STRING) {
        if (count > data->size / sizeof(uint32_t)) return NULL;
        Str *strings = NEW_ARRAY(arena, Str, count);
        for (uint64_t i = 0; i < count; i++) {
            uint32_t length = 0;
            if (!take_bytes(data, sizeof length, &bytes)) return NULL;
            memcpy(&length, bytes.data, sizeof length);
            if (!take_bytes(data, length, &strings[i])) return NULL;
        }
        return tensor_wrap(arena, type, shape, strings);
    }
    if (!take_bytes(data, count * dtype_size(type), &bytes)) return NULL;
    for (size_t i = 0; type == DT_BOOL && i < bytes.size; i++)
        ((char *)bytes.data)[i] = (char)(bytes.data[i] != 0);
    return tensor_wrap(arena, type, shape, bytes.data);
}

static const Tensor *real_scalar(Arena *arena, const json_t *number)
{
    return tensor_of_doubles(arena, DT_F32, SHAPE_SCALAR, &(double){json_number_value(number)});
}

static const Tensor *expand_integers(Arena *arena, const Tensor *levels, double scale, double least)
{
    int32_t *values = NEW_ARRAY(arena, int32_t, levels->count);
    for (int64_t i = 0; i < levels->count; i++) {
        double value = floor(tensor_double(levels, i) * scale + least + 0.5);
        values[i] = value >= INT32_MIN && value <= INT32_MAX ? (int32_t)value : 0;
    }
    return tensor_wrap(arena, DT_I32, levels->shape, values);
}

static Status read_weight(const json_t *entry, Str *data, StoredWeights *weight, Arena *arena, Error *err)
{
    const json_t *quantization = json_object_get(entry, "quantization");
    const json_t *scale = json_object_get(quantization, "scale"),
                 *least = json_object_get(quantization, "min");
    DType type = type_named(json_text_of(json_object_get(entry, "dtype")));
    DType stored = quantization ? type_named(json_text_of(json_object_get(quantization, "dtype"))) : type;
    bool is_affine = stored == DT_U8 || stored == DT_U16;
    bool is_known = is_affine
                        ? (type == DT_F32 || type == DT_I32) && json_is_number(scale) && json_is_number(least)
                    : stored == DT_F16 ? type == DT_F32
                                       : type != DT_INVALID && !quantization;
    if (!is_known) return fail(err, ST_INVALID, "TensorFlow.js has no such type or quantization");
    Shape shape;
    TRY(read_shape(json_object_get(entry, "shape"), arena, &shape, err));
    weight->levels = take_tensor(data, stored, shape, arena);
    if (!weight->levels) return fail(err, ST_INVALID, "the shards are cut off");
    if (is_affine && type == DT_I32) {
        weight->levels =
            expand_integers(arena, weight->levels, json_number_value(scale), json_number_value(least));
    } else if (is_affine) {
        weight->scale = real_scalar(arena, scale);
        weight->offset = json_number_value(least) == 0 ? NULL : real_scalar(arena, least);
    }
    return ST_OK;
}

static Status read_group(const json_t *group, TfjsSource source, size_t size, Map *weights, Error *err)
{
    Arena *arena = weights->arena;
    char *joined = arena_alloc_raw(arena, size, 1);
    TRY(join_shards(json_object_get(group, "paths"), source, &(Map){.arena = arena}, joined, &size, err));
    Str data = {joined, size};
    const json_t *entries = json_object_get(group, "weights");
    for (size_t i = 0; i < json_array_size(entries); i++) {
        Str name = json_text_of(json_object_get(json_array_get(entries, i), "name"));
        StoredWeights *weight = NEW(arena, StoredWeights);
        Status status = read_weight(json_array_get(entries, i), &data, weight, arena, err);
        if (status != ST_OK) return error_wrap(err, status, "the weight '%.*s'", STR_ARG(name));
        *map_slot_copying(weights, name) = weight;
    }
    return ST_OK;
}

Status manifest_read(const json_t *manifest, TfjsSource source, Map *weights, size_t *shard_bytes, Error *err)
{
    size_t count = json_array_size(manifest), *sizes = NEW_ARRAY(weights->arena, size_t, count);
    Map seen = {.arena = weights->arena};
    *shard_bytes = 0;
    for (size_t i = 0; i < count; i++) {
        TRY(join_shards(json_object_get(json_array_get(manifest, i), "paths"), source, &seen, NULL, &sizes[i],
                        err));
        *shard_bytes += sizes[i];
        if (*shard_bytes > MAX_TFJS_WEIGHT_BYTES)
            return fail(err, ST_INVALID, "the shards hold more than the limit of 2 GiB");
    }
    for (size_t i = 0; i < count; i++)
        TRY(read_group(json_array_get(manifest, i), source, sizes[i], weights, err));
    return ST_OK;
}

static const Tensor *converted(Arena *arena, const Tensor *tensor, DType type)
{
    Arena scratch = {0};
    double *values = NEW_ARRAY(&scratch, double, tensor->count);
    tensor_read_doubles(tensor, 0, tensor->count, values);
    const Tensor *result = tensor_of_doubles(arena, type, tensor->shape, values);
    arena_free(&scratch);
    return result;
}

static bool is_real(DType type)
{
    return dtype_is_float(type) || dtype_is_integer(type) || type == DT_BOOL;
}

Status install_weight(Node *constant, StoredWeights weight, Error *err)
{
    Arena *arena = constant->graph->arena;
    bool is_quantized = weight.scale || weight.levels->dtype == DT_F16;
    DType type = node_attr_type(constant, "dtype");
    if (type == DT_INVALID) type = is_quantized ? DT_F32 : weight.levels->dtype;
    if (is_quantized && type == DT_F32 && weight.levels->count >= LEAST_STORED_ELEMENTS) {
        stored_weights_install(constant, weight);
        return ST_OK;
    }
    const Tensor *value = is_quantized ? stored_weights_expand(arena, weight) : weight.levels;
    if (value->dtype != type && !(is_real(value->dtype) && is_real(type)))
        return fail(err, ST_INVALID, "it is %s, but its weight is %s", dtype_name(type),
                    dtype_name(value->dtype));
    if (value->dtype != type) value = converted(arena, value, type);
    AttrList attrs = attrs_with(arena, constant->attrs, attr_of_type(arena, "dtype", type));
    node_set_op(constant, constant->op, attrs_with(arena, attrs, attr_of_tensor(arena, "value", value)));
    return ST_OK;
}
