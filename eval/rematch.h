/* Decides whether a second graph does what the first one did in a scenario. */
#ifndef GRAPHOPT_EVAL_REMATCH_H
#define GRAPHOPT_EVAL_REMATCH_H

#include "eval/compare.h"
#include "eval/transcript.h"

/* Set the first group of fields. */
typedef struct Rematch {
    const Scenario *scenario;
    const Subject *reference, *candidate;
    const Outcome *expected; /* of the reference */
    double tolerance;
    Arena *arena;
    bool has_plain_feeds; /* then a NaN that only the candidate makes counts, even past a kernel that declines
                             it */

    Follower follower;       /* the candidate's */
    Difference *differences; /* one for each output; NULL if the candidate failed */
    Port differing;          /* the output that is at fault, if one is */
    bool was_unsteady;       /* a difference passed only because rounding moves the reference as far */
} Rematch;

/* ST_DIFFERENT says what differs. ST_DECLINED if the candidate cannot be evaluated, or if made-up outputs may
 * be the cause. With TOLERANCE_BY_TYPE, a difference that the reference's own rounding explains is none. */
Status rematch_play(Rematch *match, Error *err);

/* Raises each of `noise`, which has one for each output and a last one for the variables, to how far that
 * moves when the reference is run with other rounding. Choices follow the transcript, if there is one. */
void measure_noise(const Rematch *match, uint64_t seed, double *noise);

/* After a difference in an output: the earliest node of the candidate that differs from its namesake, and
 * that leads to the output by way of no node that agrees. NULL if none is found. */
const Node *first_divergence(const Rematch *match);

#endif
