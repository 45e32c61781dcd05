/* A Snappy block is its length, then literals and copies of earlier output. */
#include "formats/checkpoint/snappy.h"

#include "proto/wire.h"

enum { LITERAL, NEAR_COPY, COPY, FAR_COPY };
enum { LONGEST_SHORT_LITERAL = 60, MAX_EXPANSION = 22 /* three bytes can copy 64 */ };

static bool take_number(Str *rest, size_t width, size_t *number)
{
    if (rest->size < width) return false;
    *number = 0;
    for (size_t i = 0; i < width; i++) *number |= (size_t)(uint8_t)rest->data[i] << (8 * i);
    *rest = str_drop(*rest, width);
    return true;
}

static bool expand_literal(Str *rest, size_t tag, Buffer *out)
{
    size_t length = (tag >> 2) + 1;
    if (length > LONGEST_SHORT_LITERAL) {
        if (!take_number(rest, length - LONGEST_SHORT_LITERAL, &length)) return false;
        length++;
    }
    if (length > rest->size) return false;
    buffer_add(out, (Str){rest->data, length});
    *rest = str_drop(*rest, length);
    return true;
}

static bool expand_copy(Str *rest, size_t tag, Buffer *out)
{
    size_t kind = tag & 3, length = (tag >> 2) + 1, distance = 0;
    if (!take_number(rest, kind == FAR_COPY ? 4 : kind, &distance)) return false;
    if (kind == NEAR_COPY) {
        length = (tag >> 2 & 7) + 4;
        distance |= tag >> 5 << 8;
    }
    if (distance == 0 || distance > out->size) return false;
    char *to = buffer_extend(out, length);
    const char *from = to - distance;
    for (size_t i = 0; i < length; i++) to[i] = from[i]; /* the two may overlap, which repeats a pattern */
    return true;
}

bool snappy_expand(Arena *arena, Str compressed, Str *expanded)
{
    uint64_t size = 0;
    if (!wire_take_varint(&compressed, &size) || size / MAX_EXPANSION > compressed.size) return false;
    Buffer out = {.arena = arena};
    for (size_t tag = 0; out.size <= size && take_number(&compressed, 1, &tag);)
        if (!((tag & 3) == LITERAL ? expand_literal : expand_copy)(&compressed, tag, &out)) return false;
    *expanded = buffer_str(&out);
    return out.size == size;
}
