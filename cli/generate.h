/* Files that are made from the commands' tables, so that they cannot disagree with the program. */
#ifndef GRAPHOPT_CLI_GENERATE_H
#define GRAPHOPT_CLI_GENERATE_H

#include "cli/command.h"

graphopt_status print_bash_completion(graphopt_session *session);
graphopt_status print_zsh_completion(graphopt_session *session);
graphopt_status print_man_page(graphopt_session *session);

#endif
