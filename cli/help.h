/* --help, made from a command's own description and option tables. */
#ifndef GRAPHOPT_CLI_HELP_H
#define GRAPHOPT_CLI_HELP_H

#include "cli/command.h"

/* "graphopt diff A B [OPTION]..." */
const char *usage_text(const Command *command, Arena *arena);

/* "-o, --out FILE" */
Str option_term(const Option *option, Arena *arena);

/* An option's help, with its default if that is a number worth showing. */
const char *option_help_text(const Setting *setting, Arena *arena);

void help_write(Output *out, const Command *command, Arena *arena);

#endif
