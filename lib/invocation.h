/* What a caller asked for, and the way back to it. */
#ifndef GRAPHOPT_LIB_INVOCATION_H
#define GRAPHOPT_LIB_INVOCATION_H

#include "base/file.h"
#include "lib/graphopt.h"
#include "lib/options.h"

typedef struct Invocation {
    Arena *arena;      /* lasts as long as the session */
    Settings settings; /* read a group's struct with settings_values */
    StrList operands;  /* each is terminated */
    Output *out;       /* for results, which reach the callback */
    graphopt_callback callback;
    void *user;
} Invocation;

extern const OptionGroup quiet_option;

static inline const char *operand(const Invocation *call, size_t index)
{
    return call->operands.items[index].data;
}

bool is_quiet(const Invocation *call);

/* Hands text to the callback as it is, and yields the answer. */
int notify(const Invocation *call, graphopt_event event, Str text);

/* Hands over a line, escaped since it may quote a model. */
void say(const Invocation *call, graphopt_event event, const char *format, ...) PRINTF_LIKE(3, 4);

#endif
