/* Shows what the library says: results on standard output, and all else on standard error. */
#ifndef GRAPHOPT_CLI_TERMINAL_H
#define GRAPHOPT_CLI_TERMINAL_H

#include <stdbool.h>
#include <stdio.h>

#include "lib/graphopt.h"

/* Whoever meets a failure says why, so its callers only pass it on. */
#define TRY(call) \
    do { \
        graphopt_status try_status = (call); \
        if (try_status != GRAPHOPT_OK) return try_status; \
    } while (0)

typedef enum Color { COLOR_NONE, COLOR_BOLD, COLOR_RED, COLOR_GREEN, COLOR_YELLOW } Color;

/* Whether the descriptor is a terminal that understands escape sequences. */
bool is_interactive(int descriptor);

/* The sequence that switches to `color`, with COLOR_NONE to switch back. Empty where colour is unwanted. */
const char *color_code(int descriptor, Color color);

typedef struct Terminal {
    bool colors_signs; /* a line of results that starts with -, + or ~ is a difference */
    bool is_within_line;
    int write_error; /* the first errno */
} Terminal;

/* A graphopt_callback whose `user` is a Terminal. */
int terminal_show(void *terminal, graphopt_event event, const char *text, size_t size);

/* Yields `status`, unless what was printed could not be written. */
graphopt_status terminal_close(Terminal *terminal, graphopt_status status);

/* Says why a call failed, if it did, and yields its status. */
graphopt_status explained(const graphopt_session *session, graphopt_status status);

/* Says what is wrong with the command line, and yields GRAPHOPT_USAGE. */
graphopt_status refuse(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* False, with errno set, if not all could be written. */
bool write_fully(int descriptor, const void *bytes, size_t size);

#endif
