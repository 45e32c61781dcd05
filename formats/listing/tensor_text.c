/* f32[2,2]{1, 2, 3, 4}, in and out. */
#include "formats/listing/tensor_text.h"

#include <inttypes.h>

#include "base/checked.h"
#include "graph/value/tensor_proto.h"
#include "proto/fields.h"
#include "proto/graph.pb-c.h"
#include "proto/real.h"
#include "proto/schema.h"

enum {
    MOST_REPEATS_SHOWN = 8,
    MOST_BRIEF_ELEMENTS = 16,
    ELEMENTS_BEFORE_CUT = 4,
    LONGEST_BRIEF_STRING = 200,
    LARGEST_EXPANSION = 1024, /* a few values never stand for more bytes than this in the file */
};

static uint64_t narrow_half(double value)
{
    return float_to_half((float)value);
}

static double widen_half(uint64_t bits)
{
    return half_to_float((uint16_t)bits);
}

static uint64_t narrow_bfloat(double value)
{
    return float_to_bfloat16((float)value);
}

static double widen_bfloat(uint64_t bits)
{
    return bfloat16_to_float((uint16_t)bits);
}

static const RealType *real_type(DType dtype)
{
    static const RealType half = {16, 3, narrow_half, widen_half};
    static const RealType bfloat = {16, 2, narrow_bfloat, widen_bfloat};
    if (dtype == DT_F16 || dtype == DT_BF16) return dtype == DT_F16 ? &half : &bfloat;
    return dtype == DT_F32 || dtype == DT_C64 ? &real_float : &real_double;
}

static bool is_unsigned(DType dtype)
{
    return dtype_kind(dtype) == KIND_UNSIGNED || dtype == DT_QU8 || dtype == DT_QU16;
}

/* An element of up to eight bytes, with its sign extended if it has one. */
static uint64_t element_bits(const Tensor *tensor, int64_t index)
{
    uint64_t bits = 0;
    tensor_read(tensor, index, 1, &bits);
    DTypeKind kind = dtype_kind(tensor->dtype);
    if (is_unsigned(tensor->dtype) || (kind != KIND_SIGNED && kind != KIND_QUANTIZED)) return bits;
    uint64_t sign = (uint64_t)1 << (8 * dtype_size(tensor->dtype) - 1);
    return (bits ^ sign) - sign;
}

bool dtype_has_literals(DType dtype)
{
    return dtype_kind(dtype) != KIND_OTHER && dtype_kind(dtype) != KIND_HANDLE;
}

static Status scan_complex(Scanner *in, DType dtype, Buffer *elements)
{
    uint64_t parts[2] = {0};
    bool is_pair = scan_accept(in, '(');
    TRY(scan_real(in, real_type(dtype), &parts[0]));
    if (is_pair) {
        TRY(scan_expect(in, ','));
        TRY(scan_real(in, real_type(dtype), &parts[1]));
        TRY(scan_expect(in, ')'));
    }
    for (int i = 0; i < 2; i++) buffer_add(elements, (Str){(const char *)&parts[i], dtype_size(dtype) / 2});
    return ST_OK;
}

Status scan_element(Scanner *in, DType dtype, Buffer *elements)
{
    uint64_t bits = 0;
    bool truth = false;
    Buffer text = {.arena = elements->arena};
    uint64_t largest = dtype_size(dtype) < 8 ? ((uint64_t)1 << 8 * dtype_size(dtype)) - 1 : UINT64_MAX;
    switch (dtype_kind(dtype)) {
    case KIND_COMPLEX: return scan_complex(in, dtype, elements);
    case KIND_FLOAT: TRY(scan_real(in, real_type(dtype), &bits)); break;
    case KIND_STRING:
        TRY(scan_string(in, &text));
        buffer_add(elements, (Str){(const char *)&(Str){text.data, text.size}, sizeof(Str)});
        return ST_OK;
    case KIND_BOOL:
        TRY(scan_bool(in, &truth));
        bits = truth;
        break;
    default:
        if (!is_unsigned(dtype)) largest /= 2;
        TRY(scan_integer(in, is_unsigned(dtype) ? 0 : -(int64_t)largest - 1, largest, &bits));
    }
    buffer_add(elements, (Str){(const char *)&bits, dtype_size(dtype)});
    return ST_OK;
}

Status scan_shape(Scanner *in, Arena *arena, Shape *shape)
{
    *shape = SHAPE_UNKNOWN;
    if (scan_accept(in, '?')) return ST_OK;
    Dim dims[MAX_RANK];
    int rank = 0;
    TRY(scan_expect(in, '['));
    while (!scan_accept(in, ']')) {
        if (rank && !scan_accept(in, ',')) return scan_expected(in, "',' or ']'");
        if (rank == MAX_RANK) return scan_fail(in, in->at, "a shape has at most %d dimensions", MAX_RANK);
        uint64_t size = (uint64_t)DIM_UNKNOWN;
        if (!scan_accept(in, '?')) TRY(scan_integer(in, DIM_UNKNOWN, INT64_MAX, &size));
        dims[rank++] = (Dim)size;
    }
    *shape = shape_make(arena, rank, dims);
    return ST_OK;
}

bool scan_sees_tensor(Scanner in)
{
    return dtype_has_literals(dtype_from_name(scan_word(&in))) && scan_current(&in) == '[';
}

static bool is_countable(DType dtype, Shape shape)
{
    int64_t bytes = (int64_t)dtype_size(dtype);
    for (int i = 0; i < shape.rank; i++)
        if (!checked_mul(bytes, max_i64(shape.dims[i], 1), &bytes)) return false;
    return shape_is_known(shape);
}

static Status scan_elements(Scanner *in, Arena *arena, Tensor *tensor)
{
    Buffer elements = {.arena = arena};
    TRY(scan_expect(in, '{'));
    for (tensor->stored = 0; !scan_accept(in, '}'); tensor->stored++) {
        if (tensor->stored && !scan_accept(in, ',')) return scan_expected(in, "',' or '}'");
        scan_peek(in);
        if (str_starts_with((Str){in->at, (size_t)(in->end - in->at)}, STR("...")))
            return scan_fail(in, in->at, "this constant was cut short; only a full listing can be read");
        if (tensor->stored == tensor->count)
            return scan_fail(in, in->at, "the shape has room for only %" PRId64 " values", tensor->count);
        TRY(scan_element(in, tensor->dtype, &elements));
    }
    tensor->data = elements.data;
    return ST_OK;
}

Status scan_tensor(Scanner *in, Arena *arena, const Tensor **tensor, TensorLayout *layout)
{
    Str type = scan_word(in);
    DType dtype = dtype_from_name(type);
    if (!dtype_has_literals(dtype))
        return scan_fail(in, type.data, "expected a tensor, such as f32[2]{1, 2}");
    Shape shape;
    TRY(scan_shape(in, arena, &shape));
    if (!is_countable(dtype, shape))
        return scan_fail(in, type.data, "a tensor's shape must be known, and small enough to count");
    *layout = scan_accept_word(in, "raw")    ? LAYOUT_RAW
              : scan_accept_word(in, "list") ? LAYOUT_LIST
                                             : LAYOUT_USUAL;
    Tensor *read = tensor_wrap(arena, dtype, shape, NULL);
    TRY(scan_elements(in, arena, read));
    if (*layout == LAYOUT_RAW && (read->stored < read->count || dtype == DT_STRING))
        return scan_fail(in, type.data, "a raw tensor needs all its values, and they cannot be strings");
    *tensor = read;
    return ST_OK;
}

static const FieldType *value_list_field(DType dtype)
{
    return protobuf_c_message_descriptor_get_field(&tf__tensor_proto__descriptor,
                                                   tensor_value_list_field(dtype));
}

static void encode_value_list(Buffer *out, const Tensor *tensor)
{
    const FieldType *list = value_list_field(tensor->dtype);
    WireType framing = field_wire_type(list);
    if (framing == WIRE_BYTES) {
        for (int64_t i = 0; i < tensor->stored; i++) {
            Str string;
            tensor_read(tensor, i, 1, &string);
            wire_put_bytes(out, list->id, string);
        }
    } else if (tensor->stored && framing != WIRE_VARINT) {
        wire_put_bytes(out, list->id,
                       (Str){tensor->data, (size_t)tensor->stored * dtype_size(tensor->dtype)});
    } else if (tensor->stored) {
        size_t opened = wire_open(out, list->id);
        for (int64_t i = 0; i < tensor->stored; i++) wire_put_varint(out, element_bits(tensor, i));
        wire_close(out, opened);
    }
}

void encode_tensor_as(Buffer *out, Arena *scratch, const Tensor *tensor, TensorLayout layout)
{
    if (layout == LAYOUT_USUAL &&
        (tensor->stored == tensor->count || tensor_bytes(tensor) <= LARGEST_EXPANSION)) {
        TensorEncoding usual = tensor_encode(scratch, tensor);
        buffer_add(out, usual.head);
        if (usual.payload) tensor_write_elements(output_to_buffer(out), usual.payload);
        return;
    }
    wire_put_int(out, TENSOR_PROTO_DTYPE, tensor->dtype);
    size_t opened = wire_open(out, TENSOR_PROTO_SHAPE);
    shape_encode(out, tensor->shape);
    wire_close(out, opened);
    if (layout == LAYOUT_RAW) {
        wire_put_bytes(out, TENSOR_PROTO_CONTENT, (Str){tensor->data, (size_t)tensor_bytes(tensor)});
    } else {
        encode_value_list(out, tensor);
    }
}

void print_shape(Buffer *out, Shape shape)
{
    buffer_add_char(out, shape.rank < 0 ? '?' : '[');
    for (int i = 0; i < shape.rank; i++) {
        if (i) buffer_add_char(out, ',');
        if (dim_is_known(shape.dims[i])) buffer_add_int(out, shape.dims[i]);
        if (!dim_is_known(shape.dims[i])) buffer_add_char(out, '?');
    }
    if (shape.rank >= 0) buffer_add_char(out, ']');
}

void print_string_briefly(Buffer *out, Str string)
{
    bool is_cut = string.size > LONGEST_BRIEF_STRING;
    print_quoted(out, (Str){string.data, is_cut ? LONGEST_BRIEF_STRING / 4 : string.size});
    if (is_cut) buffer_add(out, STR("..."));
}

static void print_complex(Buffer *out, const Tensor *tensor, int64_t index)
{
    uint64_t parts[2] = {0};
    tensor_read(tensor, index, 1, parts);
    bool is_narrow = tensor->dtype == DT_C64;
    buffer_add_char(out, '(');
    print_real(out, real_type(tensor->dtype), is_narrow ? (uint32_t)parts[0] : parts[0], true);
    buffer_add(out, STR(", "));
    print_real(out, real_type(tensor->dtype), is_narrow ? parts[0] >> 32 : parts[1], true);
    buffer_add_char(out, ')');
}

static void print_element(Buffer *out, const Tensor *tensor, int64_t index, bool briefly)
{
    Str string;
    switch (dtype_kind(tensor->dtype)) {
    case KIND_COMPLEX: print_complex(out, tensor, index); break;
    case KIND_FLOAT: print_real(out, real_type(tensor->dtype), element_bits(tensor, index), true); break;
    case KIND_BOOL: buffer_add(out, element_bits(tensor, index) ? STR("true") : STR("false")); break;
    case KIND_UNSIGNED: print_unsigned(out, element_bits(tensor, index)); break;
    case KIND_STRING:
        tensor_read(tensor, index, 1, &string);
        (briefly ? print_string_briefly : print_quoted)(out, string);
        break;
    default: buffer_add_int(out, (int64_t)element_bits(tensor, index));
    }
}

/* All but the closing brace. */
static void print_opening(Buffer *out, const Tensor *tensor, TensorLayout layout, int64_t count, bool briefly)
{
    buffer_add(out, str_of(dtype_name(tensor->dtype)));
    print_shape(out, tensor->shape);
    buffer_add(out, layout == LAYOUT_RAW ? STR("raw{") : layout == LAYOUT_LIST ? STR("list{") : STR("{"));
    for (int64_t i = 0; i < count; i++) {
        if (i) buffer_add(out, STR(", "));
        print_element(out, tensor, i, briefly);
    }
}

void print_tensor(Buffer *out, const Tensor *tensor, TensorLayout layout)
{
    print_opening(out, tensor, layout, tensor->stored, false);
    buffer_add_char(out, '}');
}

static bool is_shown_once(const Tensor *tensor)
{
    return tensor->count > MOST_REPEATS_SHOWN && tensor_is_uniform(tensor);
}

void print_tensor_briefly(Buffer *out, const Tensor *tensor)
{
    int64_t count = !dtype_has_literals(tensor->dtype) ? 0 : is_shown_once(tensor) ? 1 : tensor->count;
    bool is_cut = count > MOST_BRIEF_ELEMENTS;
    print_opening(out, tensor, LAYOUT_USUAL, is_cut ? ELEMENTS_BEFORE_CUT : count, true);
    buffer_add(out, is_cut ? STR(", ...}") : STR("}"));
}

static bool print_if_exact(Buffer *out, Arena *scratch, const Tensor *tensor, TensorLayout layout,
                           Str encoded)
{
    Buffer again = {.arena = scratch};
    encode_tensor_as(&again, scratch, tensor, layout);
    if (!str_equal(buffer_str(&again), encoded)) return false;
    print_tensor(out, tensor, layout);
    return true;
}

bool print_tensor_exactly(Buffer *out, Arena *scratch, const Tensor *tensor, Str encoded)
{
    Tensor once = *tensor;
    once.stored = min_i64(tensor->stored, 1);
    bool can_be_raw = tensor->stored == tensor->count && tensor->dtype != DT_STRING;
    return (is_shown_once(tensor) && print_if_exact(out, scratch, &once, LAYOUT_USUAL, encoded)) ||
           print_if_exact(out, scratch, tensor, LAYOUT_USUAL, encoded) ||
           print_if_exact(out, scratch, tensor, LAYOUT_LIST, encoded) ||
           (can_be_raw && print_if_exact(out, scratch, tensor, LAYOUT_RAW, encoded));
}
