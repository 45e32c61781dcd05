/* Escapes whatever is not plain UTF-8 text. */
#include "base/printable.h"

#include <stdio.h>

#include "base/encoding.h"

static bool is_printable(uint32_t code)
{
    bool is_control = code < 0x20 || (code >= 0x7f && code < 0xa0);
    bool breaks_or_reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return !is_control && !breaks_or_reorders;
}

/* Takes the next character, or one byte as its escape. */
static Str take_printable(Str *bytes, char escape[static 5])
{
    uint32_t code;
    Str character = {bytes->data, utf8_decode(*bytes, &code)};
    bool is_plain = character.size && is_printable(code);
    if (!is_plain) snprintf(escape, 5, "\\x%02x", (uint8_t)bytes->data[0]);
    *bytes = str_drop(*bytes, is_plain ? character.size : 1);
    return is_plain ? character : (Str){escape, 4};
}

Str str_printable(Arena *arena, Str bytes)
{
    Buffer text = {.arena = arena};
    for (char escape[5]; bytes.size;) buffer_add(&text, take_printable(&bytes, escape));
    buffer_add_char(&text, '\0');
    return (Str){text.data, text.size - 1};
}

void printable_copy(Str bytes, char *text, size_t room)
{
    size_t size = 0;
    for (char escape[5]; bytes.size;) {
        Str piece = take_printable(&bytes, escape);
        if (piece.size >= room - size) break;
        memcpy(text + size, piece.data, piece.size);
        size += piece.size;
    }
    text[size] = '\0';
}
