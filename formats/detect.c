/* Binary or text, which message, and what to say about files that are often mistaken for a graph. */
#include "formats/detect.h"

#include "base/checked.h"
#include "base/encoding.h"
#include "formats/marks.h"
#include "formats/table.h"
#include "proto/scanner.h"

typedef struct Stranger {
    size_t offset;
    const char *magic;
    const char *verdict;
} Stranger;

static const Stranger strangers[] = {
    {0, "\x1f\x8b", "compressed with gzip; unpack it first"},
    {0, "BZh", "compressed with bzip2; unpack it first"},
    {0,
     "\xfd"
     "7zXZ",
     "compressed with xz; unpack it first"},
    {0, "\x28\xb5\x2f\xfd", "compressed with zstd; unpack it first"},
    {0, "\x04\x22\x4d\x18", "compressed with lz4; unpack it first"},
    {0, "7z\xbc\xaf", "a compressed 7-Zip archive; unpack it first"},
    {257, "ustar", "a tar archive; unpack it first"},
    {30, "metadata.json",
     "a .keras archive, which holds no graph; make a SavedModel with Keras's model.export()"},
    {0, "PK\x03\x04",
     "a compressed zip archive; unpack it first, or if it is a .keras file, export a SavedModel"},
    {0, "\x89HDF", "an HDF5 (.h5) file, which holds no graph; make a SavedModel with Keras's model.export()"},
    {4, "TFL3", "a TensorFlow Lite model; graphopt works on the graph before it is converted"},
    {0, "\x93NUMPY", "a NumPy array, not a model"},
    {0, "version https://git-lfs", "a Git LFS pointer; fetch the model itself with 'git lfs pull'"},
    {0, "<", "an HTML or XML page, not a model; did a download go wrong?"},
    {0, "{", "JSON, but no TensorFlow.js graph model"},
    {0, "\x1b[", "text with a terminal's colour codes; write it again with -o FILE"},
    {0, "model_checkpoint_path", "a list of checkpoints; the graph is in the .meta file beside it"},
};

static Status refuse_strangers(Str bytes, Error *err)
{
    for (size_t i = 0; i < COUNT(strangers); i++) {
        const Stranger *stranger = &strangers[i];
        if (bytes.size > stranger->offset &&
            str_starts_with(str_drop(bytes, stranger->offset), str_of(stranger->magic)))
            return fail(err, ST_INVALID, "this is %s", stranger->verdict);
    }
    if (str_ends_with(bytes, STR("\x57\xfb\x80\x8b\x24\x75\x47\xdb")))
        return fail(err, ST_INVALID,
                    "this is part of a checkpoint; the graph is in a .meta file or a SavedModel");
    return ST_OK;
}

/* Returns what is left from the first field that is not whole. */
static Str skip_whole_fields(Str bytes)
{
    for (WireField field; wire_next(&bytes, &field);) continue;
    return bytes;
}

static Status explain_broken_framing(Str bytes, Str rest, Error *err)
{
    size_t offset = bytes.size - rest.size;
    uint64_t tag = 0;
    uint64_t size = 0;
    bool is_plausible = wire_take_varint(&rest, &tag) && (tag & 7) == WIRE_BYTES && tag >= 8 && tag < 64;
    if (is_plausible && wire_take_varint(&rest, &size) && size <= MAX_MESSAGE_BYTES)
        return fail(err, ST_INVALID, "byte %zu: the file is cut off: a field of %zu bytes has only %zu",
                    offset, (size_t)size, rest.size);
    if ((is_plausible || tag == VERSION_TAG) && bytes.size - offset < MAX_VARINT_BYTES)
        return fail(err, ST_INVALID, "byte %zu: the file is cut off", offset);
    return fail(err, ST_INVALID, "byte %zu: malformed protobuf; this is not a model, or it is damaged",
                offset);
}

static Status check_binary(Str bytes, Format *format, Error *err)
{
    if (is_onnx(bytes))
        return fail(err, ST_INVALID, "this is an ONNX model; graphopt reads TensorFlow graphs");
    for (size_t i = FORMAT_COUNT; i-- > 0;) {
        *format = (Format)i;
        if (format_table[i].matches_binary && format_table[i].matches_binary(bytes)) return ST_OK;
    }
    return fail(err, ST_INVALID, "this is protobuf, but it has none of a GraphDef's fields");
}

static Format tell_text_format(Str text)
{
    for (size_t i = FORMAT_COUNT; i-- > 0;)
        if (format_table[i].matches_text && format_table[i].matches_text(text)) return (Format)i;
    return FORMAT_TEXT;
}

static Status decode_text(Arena *arena, Str bytes, Format *format, Str *message, Error *err)
{
    Str text;
    TRY(utf8_from_bytes(arena, bytes, &text, err));
    text = scan_unify_line_ends(arena, text);
    Scanner in = scanner_of(text, NULL);
    if (scan_peek(&in) == END_OF_TEXT)
        return fail(err, ST_INVALID, "the file is empty but for space and comments");
    *format = tell_text_format(text);
    return format_table[*format].parse(arena, text, message, err);
}

/* A short piece of a binary node may hold no byte that text lacks. */
static bool is_cut_off_node(Str bytes)
{
    return bytes.size > 2 && bytes.data[0] == '\n' && bytes.data[2] == '\n' && bytes.data[1] > ' ' &&
           (size_t)bytes.data[1] > bytes.size - 2;
}

static Status decode(Arena *arena, Str bytes, Format *format, Str *message, Error *err)
{
    if (!bytes.size) return fail(err, ST_INVALID, "the file is empty");
    /* Text can be whole fields by accident, but a node's op has a tag that no text holds. */
    bool is_text = bytes_look_like_text(bytes) && !opens_with_node(bytes) && !is_cut_off_node(bytes);
    Str broken = is_text ? bytes : skip_whole_fields(bytes);
    if (!broken.size) {
        *message = bytes;
        return check_binary(bytes, format, err);
    }
    /* Text may hold a control character in a string or a comment. A binary model opens with a tag. */
    bool may_be_text = is_text || (bytes.data[0] >= ' ' && bytes.data[0] <= '~');
    if (may_be_text && decode_text(arena, bytes, format, message, err) == ST_OK) return ST_OK;
    TRY(refuse_strangers(bytes, err));
    return is_text ? ST_INVALID : explain_broken_framing(bytes, broken, err);
}

Status detect_and_decode(Arena *arena, Str bytes, Format *format, Str *message, Error *err)
{
    TRY(decode(arena, bytes, format, message, err));
    if (message->size <= MAX_MESSAGE_BYTES) return ST_OK;
    return fail(err, ST_INVALID, "the model takes %zu bytes, and protobuf's limit is 2 GiB", message->size);
}
