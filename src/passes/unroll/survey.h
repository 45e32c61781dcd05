/* Decides whether a regular loop can be written out, and finds what that must keep. */
#ifndef GRAPHOPT_PASSES_UNROLL_SURVEY_H
#define GRAPHOPT_PASSES_UNROLL_SURVEY_H

#include "passes/pass.h"

typedef struct Survey {
    NodeList members;
    /* For each Exit and each variable: whether the Exit leads to that variable's update, and the update to
     * an effect. NULL for a loop without effects. */
    bool **effects_by_exit;
} Survey;

/* NULL, or what stands in the way. */
const char *survey_loop(const Frame *frame, int64_t trips, Arena *arena, Survey *survey);

#endif
