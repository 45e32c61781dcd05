/* What a command is. Each lives in a file of its own, and commands.c lists them. */
#ifndef GRAPHOPT_CLI_COMMAND_H
#define GRAPHOPT_CLI_COMMAND_H

#include "base/file.h"
#include "cli/options.h"

typedef struct Invocation {
    Arena *arena;      /* lasts until the process ends */
    Settings settings; /* read a group's struct with settings_values */
    Output *out;       /* standard output; committed when the command returns */
    bool quiet;
} Invocation;

enum { MAX_OPTION_GROUPS = 24, ANY_NUMBER = -1 };

typedef struct Command {
    const char *name;
    const char *usage;       /* what follows the name, such as "A B" */
    const char *summary;     /* one line, in lower case */
    const char *description; /* sentences; --help wraps them, and a newline starts a paragraph */
    const char
        *examples; /* whole command lines, one a line. A test runs them among the files of testdata/. */
    int least_operands, most_operands;
    const OptionGroup *groups[MAX_OPTION_GROUPS]; /* besides --help, --version and --quiet */
    /* The status is the exit status. On a failure the message is printed, unless it was left empty. */
    Status (*run)(const Invocation *call, Error *err);
} Command;

extern const Command command_optimize, command_batch, command_print, command_check, command_inspect,
    command_diff, command_run, command_verify, command_transform, command_generate;

const Command *command_at(size_t index); /* NULL past the last */

/* Every option that the command takes, with its default. */
Settings command_settings(const Command *command, Arena *arena);

/* Runs a whole command line. */
Status command_line_run(int argc, char **argv, Arena *arena, Error *err);

static inline const char *operand(const Invocation *call, size_t index)
{
    return call->settings.operands.items[index].data;
}

#endif
