/* Files that are made from the commands' tables, so that they cannot disagree with the program. */
#ifndef GRAPHOPT_CLI_GENERATE_H
#define GRAPHOPT_CLI_GENERATE_H

#include "cli/command.h"

void write_bash_completion(Output *out, Arena *arena);
void write_zsh_completion(Output *out, Arena *arena);
void write_man_page(Output *out, Arena *arena);
void write_config_schema(Output *out, Arena *arena);

#endif
