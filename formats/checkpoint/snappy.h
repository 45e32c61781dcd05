/* Snappy, in which a checkpoint's index may be compressed. libsnappy would bring in the C++ runtime. */
#ifndef GRAPHOPT_FORMATS_CHECKPOINT_SNAPPY_H
#define GRAPHOPT_FORMATS_CHECKPOINT_SNAPPY_H

#include "base/str.h"

/* False if `compressed` is malformed. */
bool snappy_expand(Arena *arena, Str compressed, Str *expanded);

#endif
