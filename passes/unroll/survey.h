/* Decides whether a regular loop can be written out, and finds what that must keep. */
#ifndef GRAPHOPT_PASSES_UNROLL_SURVEY_H
#define GRAPHOPT_PASSES_UNROLL_SURVEY_H

#include "passes/pass.h"

/* What one Exit leads to through the back edges, but might not once the loop is written out. */
typedef struct ExitEffects {
    bool *updates;   /* for each variable: its update has an effect; or NULL if none has */
    NodeList enters; /* that follow an effect */
} ExitEffects;

typedef struct Survey {
    NodeList members;     /* only without a census */
    ExitEffects *effects; /* for each Exit */
} Survey;

typedef struct Census {
    NodeList nodes;  /* of the frame itself */
    bool has_hazard; /* here or in a loop within, a node has a name, an effect or state */
} Census;

/* One for each frame, by its number. */
const Census *take_census(Graph *graph, Arena *arena);

/* The trips of a regular loop that may be live, if they are known and at most `limit`; else 0. */
int64_t exact_trips(const Frame *frame, int64_t limit);

/* False, with a remark, if something stands in the way. A census, which may be NULL, spares the walk through
 * the loops within. */
bool survey_loop(PassCtx *ctx, const Frame *frame, int64_t trips, const Census *census, Survey *survey);

void remark_on_trips(PassCtx *ctx, const Frame *frame, int64_t trips, const char *obstacle);

#endif
