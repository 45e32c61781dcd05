/* A command's options: the library's, and then those of the program itself. */
#ifndef GRAPHOPT_CLI_OPTIONS_H
#define GRAPHOPT_CLI_OPTIONS_H

#include "cli/command.h"

enum { MAX_OPTIONS = 128 };

typedef struct Options {
    const graphopt_option *items[MAX_OPTIONS];
    size_t count;
} Options;

/* Also makes `command` the session's. */
graphopt_status options_of(graphopt_session *session, const Command *command, Options *options);

typedef struct Request {
    Operands operands; /* needs room for all the arguments */
    bool wants_help, wants_version;
} Request;

/* Reads options and operands, in any order, from argv[1] on, and sets the options in the session. */
graphopt_status parse_arguments(graphopt_session *session, const Command *command, int argc, char **argv,
                                Request *request);

#endif
