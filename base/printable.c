/* Escapes whatever is not plain UTF-8 text. */
#include "base/printable.h"

#include "base/encoding.h"

static bool is_printable(uint32_t code)
{
    bool is_control = code < 0x20 || (code >= 0x7f && code < 0xa0);
    bool breaks_or_reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return !is_control && !breaks_or_reorders;
}

Str str_printable(Arena *arena, Str bytes)
{
    Buffer text = {.arena = arena};
    while (bytes.size) {
        uint32_t code;
        size_t length = utf8_decode(bytes, &code);
        if (length && is_printable(code)) {
            buffer_add(&text, (Str){bytes.data, length});
        } else {
            buffer_printf(&text, "\\x%02x", (uint8_t)bytes.data[0]);
            length = 1;
        }
        bytes = str_drop(bytes, length);
    }
    buffer_add_char(&text, '\0');
    return (Str){text.data, text.size - 1};
}
