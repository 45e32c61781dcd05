/* Lines for people. */
#include "cli/terminal.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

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

PRINTF_LIKE(3, 0)
static void say_labelled(const char *label, Color color, const char *format, va_list arguments)
{
    Arena arena = {0};
    const char *text = str_printable(&arena, str_vformat(&arena, format, arguments)).data;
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
