/* Runs of a job's model on the caller's feeds, with made-up ones for the other inputs. */
#ifndef GRAPHOPT_LIB_TRIALS_H
#define GRAPHOPT_LIB_TRIALS_H

#include "eval/compare.h"
#include "eval/feeds.h"
#include "lib/evaluation.h"

typedef struct ComparisonOptions {
    int64_t trials, seed;
    double tolerance; /* TOLERANCE_BY_TYPE unless it was given */
} ComparisonOptions;

extern const OptionGroup comparison_options;

typedef struct GeneratedInput {
    Port port;
    Usage usage;
} GeneratedInput;

typedef struct Trials {
    Graph *graph;
    Scenario scenario; /* with the feeds of the last trial */
    FeedList given;
    VEC(GeneratedInput) generated;
    int64_t count;
    Error first_refusal;
} Trials;

/* `job` is prepared. ST_USAGE for a feed that does not fit. */
Status trials_prepare(Trials *trials, Job *job, const Settings *settings, Error *err);

/* Empties `scratch`, and leaves the feeds and the outcome there. ST_INVALID if the model fails on each set of
 * feeds that is tried, so that this trial does not count. */
Status trials_play(Trials *trials, int trial, Outcome *outcome, Arena *scratch, Error *err);

#endif
