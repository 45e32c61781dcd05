#include "graph/value/tensor_proto.h"

#include "base/checked.h"
#include "proto/fields.h"
#include "proto/wire.h"

enum { SHAPE_DIM = 2, SHAPE_UNKNOWN_RANK = 3, DIM_SIZE = 1 };

enum ValueListField {
    FLOAT_VAL = 5,
    DOUBLE_VAL = 6,
    INT_VAL = 7,
    STRING_VAL = 8,
    SCOMPLEX_VAL = 9,
    INT64_VAL = 10,
    BOOL_VAL = 11,
    DCOMPLEX_VAL = 12,
    HALF_VAL = 13,
    UINT32_VAL = 16,
    UINT64_VAL = 17,
};

/* Some readers expect every element, so a repeated one is written once only where that saves much. */
enum { SMALLEST_SPLAT_BYTES = 1024, STREAM_BYTES = 16 << 10 };

/* The typed list in which a TensorProto may hold its elements. */
typedef struct ValueList {
    uint32_t number;
    WireType type;
} ValueList;

static ValueList value_list(DType dtype)
{
    switch (dtype) {
    case DT_F32: return (ValueList){FLOAT_VAL, WIRE_FIXED32};
    case DT_F64: return (ValueList){DOUBLE_VAL, WIRE_FIXED64};
    case DT_C64: return (ValueList){SCOMPLEX_VAL, WIRE_FIXED32};
    case DT_C128: return (ValueList){DCOMPLEX_VAL, WIRE_FIXED64};
    case DT_STRING: return (ValueList){STRING_VAL, WIRE_BYTES};
    case DT_I64: return (ValueList){INT64_VAL, WIRE_VARINT};
    case DT_BOOL: return (ValueList){BOOL_VAL, WIRE_VARINT};
    case DT_U32: return (ValueList){UINT32_VAL, WIRE_VARINT};
    case DT_U64: return (ValueList){UINT64_VAL, WIRE_VARINT};
    case DT_F16:
    case DT_BF16: return (ValueList){HALF_VAL, WIRE_VARINT};
    default: return (ValueList){INT_VAL, WIRE_VARINT};
    }
}

uint32_t tensor_value_list_field(DType dtype)
{
    return value_list(dtype).number;
}

static bool is_field(const WireField *field, uint32_t number, WireType type)
{
    return field->number == number && field->type == type;
}

static bool decode_dim(Str encoded, Dim *dim)
{
    *dim = 0;
    for (WireField field; wire_next(&encoded, &field);)
        if (is_field(&field, DIM_SIZE, WIRE_VARINT)) *dim = (Dim)field.value;
    return encoded.size == 0 && *dim >= DIM_UNKNOWN;
}

static bool decode_dims(Str encoded, Dim dims[MAX_RANK], int *rank)
{
    bool unknown_rank = false;
    *rank = 0;
    for (WireField field; wire_next(&encoded, &field);) {
        if (is_field(&field, SHAPE_UNKNOWN_RANK, WIRE_VARINT)) unknown_rank = field.value != 0;
        if (!is_field(&field, SHAPE_DIM, WIRE_BYTES)) continue;
        if (*rank == MAX_RANK || !decode_dim(field.payload, &dims[(*rank)++])) return false;
    }
    if (unknown_rank && *rank > 0) return false;
    if (unknown_rank) *rank = RANK_UNKNOWN;
    return encoded.size == 0;
}

bool shape_decode(Arena *arena, Str encoded, Shape *shape)
{
    Dim dims[MAX_RANK];
    int rank = 0;
    if (!decode_dims(encoded, dims, &rank)) return false;
    *shape = shape_make(arena, rank, dims);
    return true;
}

void shape_encode(Buffer *out, Shape shape)
{
    if (shape.rank < 0) wire_put_int(out, SHAPE_UNKNOWN_RANK, 1);
    for (int i = 0; i < shape.rank; i++) {
        size_t dim = wire_open(out, SHAPE_DIM);
        if (shape.dims[i] != 0) wire_put_int(out, DIM_SIZE, (uint64_t)max_i64(shape.dims[i], DIM_UNKNOWN));
        wire_close(out, dim);
    }
}

/* All the lengths, then all the text. */
static bool decode_string_content(Arena *arena, Tensor *tensor, Str content)
{
    if ((uint64_t)tensor->count > content.size) return false;
    Str *strings = NEW_ARRAY(arena, Str, tensor->count);
    for (int64_t i = 0; i < tensor->count; i++) {
        uint64_t size = 0;
        if (!wire_take_varint(&content, &size) || size > content.size) return false;
        strings[i].size = (size_t)size;
    }
    for (int64_t i = 0; i < tensor->count; i++) {
        if (strings[i].size > content.size) return false;
        strings[i].data = content.data;
        content = str_drop(content, strings[i].size);
    }
    tensor->data = strings;
    return content.size == 0;
}

static bool decode_content(Arena *arena, Tensor *tensor, Str content)
{
    if (tensor->dtype == DT_STRING) return decode_string_content(arena, tensor, content);
    for (size_t i = 0; tensor->dtype == DT_BOOL && i < content.size; i++)
        if ((unsigned char)content.data[i] > 1) return false;
    tensor->data = content.data;
    return content.size == (uint64_t)tensor_bytes(tensor);
}

static bool append_varints(Buffer *values, DType dtype, Str payload)
{
    size_t size = dtype_size(dtype);
    for (uint64_t value = 0; wire_take_varint(&payload, &value);) {
        if (dtype == DT_BOOL) value = value != 0;
        memcpy(buffer_extend(values, size), &value, size);
    }
    return payload.size == 0;
}

/* The list may be packed, unpacked or in pieces. One packed piece of floats is borrowed as it lies. */
static bool decode_value_list(Arena *arena, Tensor *tensor, Str encoded)
{
    ValueList list = value_list(tensor->dtype);
    Buffer values = {.arena = arena};
    Str borrowed = {0};
    for (WireField field; wire_next(&encoded, &field);) {
        if (field.number != list.number || (field.type != WIRE_BYTES && field.type != list.type)) continue;
        if (list.type == WIRE_BYTES) {
            buffer_add(&values, (Str){(const char *)&field.payload, sizeof(Str)});
        } else if (list.type == WIRE_VARINT) {
            if (!append_varints(&values, tensor->dtype, field.payload)) return false;
        } else if (!borrowed.size && !values.size) {
            borrowed = field.payload;
        } else {
            buffer_add(&values, borrowed);
            buffer_add(&values, field.payload);
            borrowed = (Str){0};
        }
    }
    Str elements = borrowed.size ? borrowed : buffer_str(&values);
    size_t size = dtype_size(tensor->dtype);
    tensor->data = elements.data;
    tensor->stored = min_i64(tensor->count, (int64_t)(elements.size / size));
    return elements.size % size == 0;
}

const Tensor *tensor_decode(Arena *arena, Str encoded)
{
    uint64_t type = DT_INVALID;
    Dim dims[MAX_RANK];
    Shape shape = {0, dims};
    int shape_fields = 0;
    Str content = {0};
    Str rest = encoded;
    for (WireField field; wire_next(&rest, &field);) {
        if (is_field(&field, TENSOR_PROTO_DTYPE, WIRE_VARINT)) type = field.value;
        if (is_field(&field, TENSOR_PROTO_CONTENT, WIRE_BYTES)) content = field.payload;
        if (!is_field(&field, TENSOR_PROTO_SHAPE, WIRE_BYTES)) continue;
        if (shape_fields++ || !decode_dims(field.payload, dims, &shape.rank)) return NULL;
    }
    if (rest.size || type == DT_INVALID || type >= DT_COUNT || dtype_kind((DType)type) == KIND_HANDLE)
        return NULL;

    if (!shape_fits(shape, dtype_size((DType)type))) return NULL;

    Tensor *tensor = tensor_wrap(arena, (DType)type, shape, NULL);
    bool sound =
        content.size ? decode_content(arena, tensor, content) : decode_value_list(arena, tensor, encoded);
    return sound ? tensor : NULL;
}

static void encode_strings(Buffer *out, const Tensor *tensor, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        Str string;
        tensor_read(tensor, i, 1, &string);
        wire_put_bytes(out, STRING_VAL, string);
    }
}

static void encode_first_element(Buffer *out, const Tensor *tensor)
{
    ValueList list = value_list(tensor->dtype);
    uint64_t element[2] = {0};
    tensor_read(tensor, 0, 1, element);
    size_t packed = wire_open(out, list.number);
    if (list.type != WIRE_VARINT)
        buffer_add(out, (Str){(const char *)element, dtype_size(tensor->dtype)});
    else
        wire_put_varint(out, list.number == HALF_VAL ? element[0] : (uint64_t)tensor_int(tensor, 0));
    wire_close(out, packed);
}

bool tensor_is_written_once(const Tensor *tensor)
{
    return tensor->count == 1 || (tensor_bytes(tensor) > SMALLEST_SPLAT_BYTES && !tensor->is_spelt_out &&
                                  tensor_is_uniform(tensor));
}

TensorEncoding tensor_encode(Arena *arena, const Tensor *tensor)
{
    Buffer head = {.arena = arena};
    wire_put_int(&head, TENSOR_PROTO_DTYPE, tensor->dtype);
    size_t shape = wire_open(&head, TENSOR_PROTO_SHAPE);
    shape_encode(&head, tensor->shape);
    wire_close(&head, shape);

    size_t bytes = (size_t)tensor_bytes(tensor);
    bool written_once = tensor_is_written_once(tensor);
    if (tensor->dtype == DT_STRING) {
        encode_strings(&head, tensor, written_once ? 1 : min_i64(tensor->count, max_i64(tensor->stored, 1)));
    } else if (written_once) {
        encode_first_element(&head, tensor);
    } else if (bytes > 0) {
        wire_put_header(&head, TENSOR_PROTO_CONTENT, bytes);
        return (TensorEncoding){buffer_str(&head), tensor, head.size + bytes};
    }
    return (TensorEncoding){buffer_str(&head), NULL, head.size};
}

void tensor_write_elements(Output *out, const Tensor *tensor)
{
    if (tensor->data && tensor->stored == tensor->count) {
        output_write(out, (Str){tensor->data, (size_t)tensor_bytes(tensor)});
        return;
    }
    _Alignas(32) char block[STREAM_BYTES];
    size_t size = dtype_size(tensor->dtype);
    for (int64_t at = 0, step = 0; at < tensor->count; at += step) {
        step = min_i64(tensor->count - at, (int64_t)(sizeof block / size));
        tensor_read(tensor, at, step, block);
        output_write(out, (Str){block, (size_t)step * size});
    }
}
