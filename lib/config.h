/* --config: options from a JSON file. docs/config.md has the form. */
#ifndef GRAPHOPT_LIB_CONFIG_H
#define GRAPHOPT_LIB_CONFIG_H

#include "base/json.h"
#include "lib/commands/command.h"

#define PASS_OPTIONS_KEY "pass-options"

extern const OptionGroup config_options;

/* If --config was given, sets what the command line did not. */
Status config_apply(Settings *settings, Error *err);
Status config_parse(Settings *settings, Str text, Error *err);

/* What a config may set: the options of every command that takes one. */
Settings configurable_settings(Arena *arena);

json_t *config_schema(Arena *arena);

#endif
