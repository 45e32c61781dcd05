/* Unicode, byte-order marks and line endings. */
#include "base/encoding.h"

#include <errno.h>
#include <iconv.h>

enum { SAMPLE_BYTES = 4096 };

/* iconv's name for the encoding if it is not UTF-8, else NULL. UTF-16 needs no mark if its start is ASCII. */
static const char *wide_encoding(Str bytes)
{
    if (str_starts_with(bytes, STR("\xff\xfe\0\0"))) return "UTF-32LE";
    if (str_starts_with(bytes, STR("\0\0\xfe\xff"))) return "UTF-32BE";
    if (str_starts_with(bytes, STR("\xff\xfe"))) return "UTF-16LE";
    if (str_starts_with(bytes, STR("\xfe\xff"))) return "UTF-16BE";
    if (bytes.size < 2) return NULL;
    size_t high = bytes.data[0] == 0 ? 0 : 1;
    for (size_t i = 0; i + 1 < bytes.size && i < 16; i += 2)
        if (bytes.data[i + high] != 0 || bytes.data[i + 1 - high] == 0) return NULL;
    return high ? "UTF-16LE" : "UTF-16BE";
}

static Status convert(Arena *arena, const char *encoding, Str *text, Error *err)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return fail(err, ST_IO, "cannot convert %.6s: %s", encoding, strerror(errno));
    size_t room = text->size / 2 * 3 + 1;
    char *start = arena_alloc_raw(arena, room, 1);
    char *to = start;
    char *from = (char *)text->data;
    size_t left = text->size;
    iconv(converter, &from, &left, &to, &room);
    iconv_close(converter);
    if (left)
        return fail(err, ST_INVALID, "byte %zu: the %.6s text is cut off or damaged", text->size - left,
                    encoding);
    *text = (Str){start, (size_t)(to - start)};
    return ST_OK;
}

static Str normalize_line_ends(Arena *arena, Str text)
{
    if (!text.size || !memchr(text.data, '\r', text.size)) return text;
    char *clean = arena_alloc_raw(arena, text.size, 1);
    size_t size = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] != '\r') {
            clean[size++] = text.data[i];
        } else if (i + 1 == text.size || (text.data[i + 1] != '\n' && text.data[i + 1] != '\r')) {
            clean[size++] = '\n';
        }
    }
    return (Str){clean, size};
}

Status utf8_from_bytes(Arena *arena, Str bytes, Str *text, Error *err)
{
    const char *encoding = wide_encoding(bytes);
    if (encoding) TRY(convert(arena, encoding, &bytes, err));
    *text = str_starts_with(bytes, STR("\xef\xbb\xbf")) ? str_drop(bytes, 3) : bytes;
    return ST_OK;
}

Status text_from_bytes(Arena *arena, Str bytes, Str *text, Error *err)
{
    TRY(utf8_from_bytes(arena, bytes, text, err));
    *text = normalize_line_ends(arena, *text);
    return ST_OK;
}

bool bytes_look_like_text(Str bytes)
{
    if (wide_encoding(bytes)) return true;
    for (size_t i = 0; i < bytes.size && i < SAMPLE_BYTES; i++) {
        unsigned char c = (unsigned char)bytes.data[i];
        if (c < ' ' && (c < '\t' || c > '\r')) return false;
    }
    return true;
}

size_t utf8_decode(Str text, uint32_t *code_point)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    if (!text.size) return 0;
    const unsigned char *bytes = (const unsigned char *)text.data;
    *code_point = bytes[0];
    if (bytes[0] < 0x80) return 1;
    size_t length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf7 || length > text.size) return 0;
    uint32_t value = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80) return 0;
        value = value << 6 | (bytes[i] & 0x3f);
    }
    if (value < smallest[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff)) return 0;
    *code_point = value;
    return length;
}

void buffer_add_utf8(Buffer *out, uint32_t code_point)
{
    static const unsigned char leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    int tail = (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
    buffer_add_char(out, (char)(leads[tail] | code_point >> 6 * tail));
    while (tail-- > 0) buffer_add_char(out, (char)(0x80 | (code_point >> 6 * tail & 0x3f)));
}
