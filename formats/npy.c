/* A .npy file is a magic string, a Python dictionary that describes the array, and the raw elements. */
#include "formats/npy.h"

#include <inttypes.h>

#include "base/checked.h"
#include "base/encoding.h"
#include "graph/value/tensor_proto.h"
#include "proto/scanner.h"

#define MAGIC "\x93NUMPY"

enum { HEADER_ALIGNMENT = 64, UCS4_BYTES = 4 };

/* NumPy's letter for each kind of number. */
static const char kind_letters[KIND_HANDLE + 1] = {
    [KIND_FLOAT] = 'f', [KIND_SIGNED] = 'i', [KIND_UNSIGNED] = 'u', [KIND_BOOL] = 'b', [KIND_COMPLEX] = 'c'};

typedef struct Header {
    DType dtype;
    char letter;
    size_t item_size;
    bool is_big_endian, is_column_major;
    int rank;
    Dim dims[MAX_RANK];
} Header;

static bool read_type(Header *header, Str descr)
{
    if (descr.size && descr.data[0] && strchr("<>|=", descr.data[0])) {
        header->is_big_endian = descr.data[0] == '>';
        descr = str_drop(descr, 1);
    }
    int32_t size = 0;
    if (!descr.size || !descr.data[0] || !str_to_index(str_drop(descr, 1), &size) || !size) return false;
    header->letter = descr.data[0];
    header->item_size = (size_t)size * (header->letter == 'U' ? UCS4_BYTES : 1);
    header->dtype = header->letter == 'S' || header->letter == 'U' ? DT_STRING : DT_INVALID;
    for (DType type = DT_F32; type < DT_COUNT; type++)
        if (type != DT_BF16 && kind_letters[dtype_kind(type)] == header->letter &&
            dtype_size(type) == (size_t)size)
            header->dtype = type;
    return header->dtype != DT_INVALID;
}

static bool read_dims(Header *header, Scanner *in)
{
    if (!scan_accept(in, '(')) return false;
    for (header->rank = 0; !scan_accept(in, ')'); scan_accept(in, ',')) {
        Str digits = scan_word(in);
        digits.size -= str_ends_with(digits, STR("L")); /* Python 2 */
        int32_t size = 0;
        if (header->rank == MAX_RANK || !str_to_index(digits, &size)) return false;
        header->dims[header->rank++] = size;
    }
    return true;
}

static Status read_header(Header *header, Arena *arena, Str text, Error *err)
{
    Scanner in = scanner_of(text, NULL);
    *header = (Header){.rank = RANK_UNKNOWN};
    bool ok = scan_accept(&in, '{');
    for (; ok && !scan_accept(&in, '}'); scan_accept(&in, ',')) {
        Buffer key = {.arena = arena};
        Buffer descr = {.arena = arena};
        ok = scan_string(&in, &key) == ST_OK && scan_accept(&in, ':');
        if (ok && str_is(buffer_str(&key), "descr")) {
            if (scan_string(&in, &descr) != ST_OK || !read_type(header, buffer_str(&descr)))
                return fail(err, ST_INVALID,
                            "the array holds objects, records or another type ('%.*s') that no tensor has",
                            STR_ARG(buffer_str(&descr)));
        } else if (ok && str_is(buffer_str(&key), "shape")) {
            ok = read_dims(header, &in);
        } else {
            ok = ok && str_is(buffer_str(&key), "fortran_order") &&
                 scan_bool(&in, &header->is_column_major) == ST_OK;
        }
    }
    if (ok && header->dtype != DT_INVALID && header->rank >= 0) return ST_OK;
    return fail(err, ST_INVALID, "the .npy header is damaged, or has more than %d dimensions", MAX_RANK);
}

static char *to_row_major(Arena *arena, const Header *header, const char *items, size_t count)
{
    char *sorted = arena_alloc_raw(arena, count, header->item_size);
    for (size_t from = 0; from < count; from++) {
        size_t to = 0;
        size_t rest = from;
        for (int axis = 0; axis < header->rank; axis++) {
            size_t size = (size_t)header->dims[axis];
            to = to * size + rest % size;
            rest /= size;
        }
        memcpy(sorted + to * header->item_size, items + from * header->item_size, header->item_size);
    }
    return sorted;
}

static char *to_little_endian(Arena *arena, const Header *header, Str items)
{
    size_t word = header->letter == 'U' ? UCS4_BYTES : header->letter == 'S' ? 1 : header->item_size;
    if (header->letter == 'c') word /= 2;
    char *swapped = arena_alloc_raw(arena, items.size, 1);
    for (size_t i = 0; i < items.size; i++) swapped[i] = items.data[i ^ (word - 1)];
    return swapped;
}

/* Items are padded with zeros. */
static Str *to_strings(Arena *arena, const Header *header, const char *items, size_t count)
{
    Str *strings = NEW_ARRAY(arena, Str, count);
    for (size_t i = 0; i < count; i++) {
        Str item = {items + i * header->item_size, header->item_size};
        Buffer text = {.arena = arena};
        for (size_t at = 0; header->letter == 'U' && at < item.size; at += UCS4_BYTES) {
            uint32_t code_point = 0;
            memcpy(&code_point, item.data + at, UCS4_BYTES);
            buffer_add_utf8(&text, code_point > 0x10ffff ? 0xfffd : code_point);
        }
        strings[i] = header->letter == 'U' ? buffer_str(&text) : item;
        while (strings[i].size && !strings[i].data[strings[i].size - 1]) strings[i].size--;
    }
    return strings;
}

static const void *to_elements(Arena *arena, const Header *header, Str items)
{
    size_t count = items.size / header->item_size;
    if (header->is_column_major) items.data = to_row_major(arena, header, items.data, count);
    if (header->is_big_endian) items.data = to_little_endian(arena, header, items);
    if (header->dtype == DT_STRING) return to_strings(arena, header, items.data, count);
    if (header->dtype != DT_BOOL) return items.data;
    bool *truths = NEW_ARRAY(arena, bool, count);
    for (size_t i = 0; i < count; i++) truths[i] = items.data[i] != 0;
    return truths;
}

Status npy_decode(Arena *arena, Str bytes, const Tensor **tensor, Error *err)
{
    if (!str_starts_with(bytes, STR(MAGIC)))
        return fail(err, ST_INVALID, "%s",
                    !bytes.size ? "the file is empty"
                    : str_starts_with(bytes, STR("PK"))
                        ? "this is a .npz archive; save one array with numpy.save"
                        : "this is not a .npy file");
    Str rest = str_drop(bytes, STR(MAGIC).size);
    size_t length_size = rest.size && rest.data[0] == 1 ? 2 : 4;
    uint32_t length = 0;
    if (rest.size >= 2 + length_size) memcpy(&length, rest.data + 2, length_size);
    if (rest.size < 2 + length_size + (uint64_t)length)
        return fail(err, ST_INVALID, "the file is cut off in its header");
    rest = str_drop(rest, 2 + length_size);

    Header header;
    TRY(read_header(&header, arena, (Str){rest.data, length}, err));
    rest = str_drop(rest, length);
    int64_t most =
        (int64_t)(header.item_size + sizeof(Str)); /* an empty array's other sizes must multiply too */
    for (int i = 0; i < header.rank; i++)
        if (!checked_mul(most, max_i64(header.dims[i], 1), &most))
            return fail(err, ST_INVALID, "the shape is too large");
    Shape shape = {header.rank, header.dims};
    uint64_t size = (uint64_t)shape_count(shape) * header.item_size;
    if (size > rest.size)
        return fail(err, ST_INVALID, "the file is cut off: it has %zu of the array's %" PRIu64 " bytes",
                    rest.size, size);
    *tensor =
        tensor_wrap(arena, header.dtype, shape, to_elements(arena, &header, (Str){rest.data, (size_t)size}));
    return ST_OK;
}

static void write_header(Output *out, char letter, size_t item_size, Shape shape)
{
    Arena scratch = {0};
    Buffer text = {.arena = &scratch};
    buffer_printf(&text, "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (",
                  item_size == 1 || letter == 'S' ? '|' : '<', letter, item_size);
    for (int i = 0; i < shape.rank; i++) buffer_printf(&text, "%s%" PRId64, i ? ", " : "", shape.dims[i]);
    buffer_add(&text, shape.rank == 1 ? STR(",), }") : STR("), }"));
    Str opening = STR(MAGIC "\1\0");
    while ((opening.size + sizeof(uint16_t) + text.size + 1) % HEADER_ALIGNMENT) buffer_add_char(&text, ' ');
    buffer_add_char(&text, '\n');
    uint16_t length = (uint16_t)text.size;
    output_write(out, opening);
    output_write(out, (Str){(const char *)&length, sizeof length});
    output_write(out, buffer_str(&text));
    arena_free(&scratch);
}

static void write_strings(Output *out, const Tensor *tensor)
{
    size_t longest = 1;
    Str string;
    for (int64_t i = 0; i < tensor->stored; i++) {
        tensor_read(tensor, i, 1, &string);
        if (string.size > longest) longest = string.size;
    }
    write_header(out, 'S', longest, tensor->shape);
    for (int64_t i = 0; i < tensor->count; i++) {
        tensor_read(tensor, i, 1, &string);
        output_write(out, string);
        for (size_t at = string.size; at < longest; at++) output_write(out, STR("\0"));
    }
}

static void write_bfloats(Output *out, const Tensor *tensor)
{
    write_header(out, 'f', sizeof(float), tensor->shape);
    for (int64_t i = 0; i < tensor->count; i++) {
        uint16_t halves[2] = {0};
        tensor_read(tensor, i, 1, &halves[1]);
        output_write(out, (Str){(const char *)halves, sizeof halves});
    }
}

Status npy_encode(Output *out, const Tensor *tensor, Error *err)
{
    DType dtype = tensor->dtype;
    char letter = kind_letters[dtype_kind(dtype)];
    if (dtype_kind(dtype) == KIND_QUANTIZED) letter = dtype == DT_QU8 || dtype == DT_QU16 ? 'u' : 'i';
    if (dtype == DT_STRING) {
        write_strings(out, tensor);
    } else if (dtype == DT_BF16) {
        write_bfloats(out, tensor);
    } else if (letter) {
        write_header(out, letter, dtype_size(dtype), tensor->shape);
        tensor_write_elements(out, tensor);
    } else {
        return fail(err, ST_USAGE, "a tensor of type %s cannot be saved as .npy", dtype_name(dtype));
    }
    return ST_OK;
}

Status npy_load(Arena *arena, const char *path, const Tensor **tensor, Error *err)
{
    InputFile file;
    TRY(file_open(&file, arena, path, err));
    Status status = npy_decode(arena, file.bytes, tensor, err);
    if (status == ST_OK && file.mapped) *tensor = tensor_copy(arena, *tensor);
    file_close(&file);
    return status == ST_OK ? ST_OK : error_wrap(err, status, "%s", input_name(path));
}

Status npy_save(const char *path, const Tensor *tensor, Error *err)
{
    Arena scratch = {0};
    Output *out = NULL;
    Status status = output_open(&out, &scratch, path, err);
    if (status == ST_OK) status = output_finish(out, npy_encode(out, tensor, err), err);
    arena_free(&scratch);
    return status;
}
