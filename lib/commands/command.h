/* What a command does and which options it takes. Each lives in a file of its own; cli/ has its help. */
#ifndef GRAPHOPT_LIB_COMMANDS_COMMAND_H
#define GRAPHOPT_LIB_COMMANDS_COMMAND_H

#include "lib/invocation.h"

enum { MAX_OPTION_GROUPS = 24 };

typedef struct Command {
    const char *name;
    size_t least_operands;
    const OptionGroup *groups[MAX_OPTION_GROUPS]; /* besides --quiet */
    /* The status is the exit status. A failure that the results explain leaves the message empty. */
    Status (*run)(const Invocation *call, Error *err);
} Command;

extern const Command command_optimize, command_batch, command_print, command_check, command_inspect,
    command_diff, command_run, command_verify, command_transform;

const Command *command_by_index(size_t index); /* NULL past the last */

/* Every option that the command takes, with its default. */
Settings command_settings(const Command *command, Arena *arena);

#endif
