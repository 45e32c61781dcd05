/* The options of --freeze. */
#ifndef GRAPHOPT_LIB_FREEZE_OPTIONS_H
#define GRAPHOPT_LIB_FREEZE_OPTIONS_H

#include "lib/options.h"

typedef struct FreezeOptions {
    bool freeze;
    const char *checkpoint;
    const char *state;
    bool fold_variables;
} FreezeOptions;

extern const OptionGroup freeze_options;
extern const OptionGroup
    fold_variables_option; /* fills a bool; only a command that writes a model takes it */

typedef enum StateMode { STATE_REFUSED, STATE_KEEP, STATE_EXPLICIT } StateMode;

StateMode state_mode(const FreezeOptions *options);

static inline bool asks_to_freeze(const FreezeOptions *options)
{
    return options->freeze || options->state || options->fold_variables;
}

#endif
