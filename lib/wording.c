/* Sizes, lists and lines as people read them. */
#include "lib/wording.h"

#include "base/checked.h"
#include "base/printable.h"

void output_line(Output *out, const char *format, ...)
{
    Arena arena = {0};
    va_list arguments;
    va_start(arguments, format);
    output_write(out, str_printable(&arena, str_vformat(&arena, format, arguments)));
    va_end(arguments);
    output_write(out, STR("\n"));
    arena_free(&arena);
}

const char *size_text(Arena *arena, size_t bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB"};
    if (bytes < 1024) return str_format(arena, "%zu B", bytes).data;
    double amount = (double)bytes / 1024;
    size_t unit = 0;
    for (; amount >= 1024 && unit + 1 < COUNT(units); unit++) amount /= 1024;
    return str_format(arena, "%.1f %s", amount, units[unit]).data;
}

const char *names_text(Arena *arena, StrList names, size_t limit)
{
    Buffer text = {.arena = arena};
    for (size_t i = 0; i < names.count && i < limit; i++)
        buffer_printf(&text, "%s%.*s", i ? ", " : "", STR_ARG(names.items[i]));
    if (names.count > limit) buffer_printf(&text, " and %zu more", names.count - limit);
    buffer_add_char(&text, '\0');
    return text.data;
}
