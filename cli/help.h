/* --help, made from a command's own description and options. */
#ifndef GRAPHOPT_CLI_HELP_H
#define GRAPHOPT_CLI_HELP_H

#include "cli/command.h"

typedef struct Phrase {
    char text[1024];
} Phrase;

Phrase usage_line(const Command *command);         /* "graphopt diff A B [OPTION]..." */
Phrase option_term(const graphopt_option *option); /* "-o, --out FILE" */
Phrase option_help(const graphopt_option *option); /* with its default */

typedef struct Span {
    const char *text;
    int size;
} Span;

/* The text before the first `separator`, or all of it. Leaves what follows in `rest`. */
Span take_until(Span *rest, char separator);
Span span_of(const char *text);

graphopt_status print_help(graphopt_session *session, const Command *command);

#endif
