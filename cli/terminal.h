/* Lines for people, on standard error. Every line is escaped, since it may quote a model. */
#ifndef GRAPHOPT_CLI_TERMINAL_H
#define GRAPHOPT_CLI_TERMINAL_H

#include "lib/wording.h"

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

#endif
