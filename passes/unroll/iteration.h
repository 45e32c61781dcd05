/* Copies of a regular loop's iterations, with an Identity for each of the loop's own control-flow nodes. */
#ifndef GRAPHOPT_PASSES_UNROLL_ITERATION_H
#define GRAPHOPT_PASSES_UNROLL_ITERATION_H

#include "passes/unroll/survey.h"

typedef struct Unroller {
    PassCtx *ctx;
    const Frame *frame;
    bool keeps_enters;  /* each stands for itself, since it is about to become an Identity */
    Map enters;         /* else the stand-in of each, for all iterations */
    Map current;        /* of the Merges, the Switches and the LoopCond, in this iteration */
    Copier copier;      /* of this iteration */
    NodeList *advances; /* for each variable: the stand-in of its NextIteration on every trip */
} Unroller;

Unroller unroller_new(PassCtx *ctx, const Frame *frame);

/* Trips are copied in their order. */
void copy_trip(Unroller *unroller, int64_t trip);

/* Copies the header once more, and makes each Exit an Identity of what it then gives. The Exit still leads to
 * every effect that it led to through the back edges. */
void copy_last_test(Unroller *unroller, int64_t trips, const Survey *survey);

#endif
