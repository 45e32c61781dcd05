#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

void buffer_add_int(Buffer *buffer, int64_t value)
{
    char digits[20];
    size_t first = sizeof digits;
    uint64_t magnitude = value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
    do {
        digits[--first] = (char)('0' + magnitude % 10);
        magnitude /= 10;
    } while (magnitude);
    if (value < 0) buffer_add_char(buffer, '-');
    buffer_add(buffer, (Str){digits + first, sizeof digits - first});
}

void buffer_printf(Buffer *buffer, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    int length = vsnprintf(NULL, 0, format, args);
    va_end(args);
    if (length < 0) out_of_memory();

    char *room = buffer_extend(buffer, (size_t)length + 1);
    va_start(args, format);
    vsnprintf(room, (size_t)length + 1, format, args);
    va_end(args);
    buffer->size--;
}
