/* Lines for people. */
#include "cli/terminal.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/checked.h"
#include "base/printable.h"

bool is_interactive(int descriptor)
{
    const char *terminal = getenv("TERM");
    return isatty(descriptor) && !(terminal && strcmp(terminal, "dumb") == 0);
}

const char *color_code(int descriptor, Color color)
{
    static const char *const codes[] = {
        [COLOR_NONE] = "\033[0m",   [COLOR_BOLD] = "\033[1m",    [COLOR_RED] = "\033[31m",
        [COLOR_GREEN] = "\033[32m", [COLOR_YELLOW] = "\033[33m",
    };
    const char *refusal = getenv("NO_COLOR");
    return (refusal && *refusal) || !is_interactive(descriptor) ? "" : codes[color];
}

PRINTF_LIKE(2, 0) static Str format_printable(Arena *arena, const char *format, va_list arguments)
{
    char *raw;
    int size = vasprintf(&raw, format, arguments);
    if (size < 0) out_of_memory();
    Str text = str_printable(arena, (Str){raw, (size_t)size});
    free(raw);
    return text;
}

PRINTF_LIKE(3, 0)
static void say_labelled(const char *label, Color color, const char *format, va_list arguments)
{
    Arena arena = {0};
    const char *text = format_printable(&arena, format, arguments).data;
    if (label)
        fprintf(stderr, "graphopt: %s%s:%s %s\n", color_code(STDERR_FILENO, color), label,
                color_code(STDERR_FILENO, COLOR_NONE), text);
    else if (color != COLOR_NONE)
        fprintf(stderr, "%s%s%s\n", color_code(STDERR_FILENO, color), text,
                color_code(STDERR_FILENO, COLOR_NONE));
    else
        fprintf(stderr, "%s\n", text);
    arena_free(&arena);
}

void say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say_labelled(NULL, COLOR_NONE, format, arguments);
    va_end(arguments);
}

void say_in_color(Color color, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say_labelled(NULL, color, format, arguments);
    va_end(arguments);
}

void say_warning(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say_labelled("warning", COLOR_YELLOW, format, arguments);
    va_end(arguments);
}

void say_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say_labelled("error", COLOR_RED, format, arguments);
    va_end(arguments);
}

void output_line(Output *out, const char *format, ...)
{
    Arena arena = {0};
    va_list arguments;
    va_start(arguments, format);
    output_write(out, format_printable(&arena, format, arguments));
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
