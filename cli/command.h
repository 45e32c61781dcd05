/* A command as the user sees it, and the way from a command line to one. */
#ifndef GRAPHOPT_CLI_COMMAND_H
#define GRAPHOPT_CLI_COMMAND_H

#include <stdbool.h>

#include "lib/graphopt.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

enum { ANY_NUMBER = -1 };

typedef struct Operands {
    const char **words;
    size_t count;
} Operands;

typedef struct Command {
    const char *name;
    const char *usage;       /* what follows the name, such as "A B" */
    const char *summary;     /* one line, in lower case */
    const char *description; /* sentences; --help wraps them, and a newline starts a paragraph */
    const char *examples;    /* command lines, one a line. A test runs them among the files of testdata/. */
    int least_operands, most_operands;
    bool is_built_in; /* the library has no such command */
    /* NULL for graphopt_execute. It says why it failed. */
    graphopt_status (*run)(graphopt_session *session, Operands operands);
} Command;

/* The first is the default. NULL past the last, or for an unknown name. */
const Command *command_at(size_t index);
const Command *command_find(const char *name);

graphopt_status run_batch(graphopt_session *session, Operands operands);
graphopt_status run_generate(graphopt_session *session, Operands operands);

/* Runs a whole command line, and yields the exit status. */
int command_line_run(graphopt_session *session, int argc, char **argv);

#endif
