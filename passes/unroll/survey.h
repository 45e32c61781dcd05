/* Decides whether a regular loop can be written out, and finds what that must keep. */
#ifndef GRAPHOPT_PASSES_UNROLL_SURVEY_H
#define GRAPHOPT_PASSES_UNROLL_SURVEY_H

#include "passes/pass.h"

/* What one Exit leads to through the back edges, but might not once the loop is written out. */
typedef struct ExitEffects {
    bool *updates;   /* for each variable: its update has an effect */
    NodeList enters; /* that follow an effect */
} ExitEffects;

typedef struct Survey {
    NodeList members;
    ExitEffects *effects; /* for each Exit */
} Survey;

/* NULL, or what stands in the way. */
const char *survey_loop(const Frame *frame, int64_t trips, Arena *arena, Survey *survey);

#endif
