#include "base/str.h"

#include <stdio.h>

int str_compare(Str a, Str b)
{
    size_t shared = a.size < b.size ? a.size : b.size;
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

bool str_starts_with(Str s, Str prefix)
{
    return s.size >= prefix.size && str_equal((Str){s.data, prefix.size}, prefix);
}

bool str_ends_with(Str s, Str suffix)
{
    return s.size >= suffix.size && str_equal(str_drop(s, s.size - suffix.size), suffix);
}

Str str_split(Str *rest, char separator)
{
    const char *found = rest->size ? memchr(rest->data, separator, rest->size) : NULL;
    Str head = {rest->data, found ? (size_t)(found - rest->data) : rest->size};
    *rest = str_drop(*rest, head.size + (found != NULL));
    return head;
}

bool str_to_index(Str digits, int32_t *index)
{
    int64_t value = 0;
    for (size_t i = 0; i < digits.size; i++) {
        if (digits.data[i] < '0' || digits.data[i] > '9') return false;
        value = value * 10 + (digits.data[i] - '0');
        if (value > INT32_MAX) return false;
    }
    *index = (int32_t)value;
    return digits.size > 0;
}

Str str_copy(Arena *arena, Str s)
{
    char *copy = arena_alloc_raw(arena, s.size + 1, 1);
    if (s.size) memcpy(copy, s.data, s.size);
    copy[s.size] = '\0';
    return (Str){copy, s.size};
}

Str str_vformat(Arena *arena, const char *format, va_list arguments)
{
    va_list measured;
    va_copy(measured, arguments);
    int length = vsnprintf(NULL, 0, format, measured);
    va_end(measured);
    if (length < 0) out_of_memory();

    char *text = arena_alloc_raw(arena, (size_t)length + 1, 1);
    vsnprintf(text, (size_t)length + 1, format, arguments);
    return (Str){text, (size_t)length};
}

Str str_format(Arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    Str text = str_vformat(arena, format, arguments);
    va_end(arguments);
    return text;
}
