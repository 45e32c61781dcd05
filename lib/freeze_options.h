/* The options of --freeze. */
#ifndef GRAPHOPT_LIB_FREEZE_OPTIONS_H
#define GRAPHOPT_LIB_FREEZE_OPTIONS_H

#include "lib/options.h"

typedef struct FreezeOptions {
    bool freeze;
    const char *checkpoint;
} FreezeOptions;

extern const OptionGroup freeze_options;

#endif
