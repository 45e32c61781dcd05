/* The command line's words. */
#ifndef GRAPHOPT_CLI_OPTIONS_H
#define GRAPHOPT_CLI_OPTIONS_H

#include "lib/options.h"

/* Reads options and operands, in any order, from argv[1] on. */
Status settings_parse(Settings *settings, int argc, char **argv, Error *err);

#endif
