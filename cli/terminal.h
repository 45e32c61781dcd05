/* Lines for people, on standard error. Every line is escaped, since it may quote a model. */
#ifndef GRAPHOPT_CLI_TERMINAL_H
#define GRAPHOPT_CLI_TERMINAL_H

#include "base/file.h"

typedef enum Color { COLOR_NONE, COLOR_BOLD, COLOR_RED, COLOR_GREEN, COLOR_YELLOW } Color;

/* Whether the descriptor is a terminal that understands escape sequences. */
bool is_interactive(int descriptor);

/* The sequence that switches to `color`, with COLOR_NONE to switch back. Empty where colour is unwanted. */
const char *color_code(int descriptor, Color color);

/* Each adds the newline. */
void say(const char *format, ...) PRINTF_LIKE(1, 2);
void say_in_color(Color color, const char *format, ...) PRINTF_LIKE(2, 3);
void say_warning(const char *format, ...) PRINTF_LIKE(1, 2);
void say_error(const char *format, ...) PRINTF_LIKE(1, 2);

/* The same for results, which go to an Output. */
void output_line(Output *out, const char *format, ...) PRINTF_LIKE(2, 3);

/* "812 B", "15.5 KiB", "97.7 MiB". */
const char *size_text(Arena *arena, size_t bytes);

/* "a, b, c and 4 more", with at most `limit` names. */
const char *names_text(Arena *arena, StrList names, size_t limit);

static inline const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

#endif
