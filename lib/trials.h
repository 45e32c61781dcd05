/* Runs of a job's model on the caller's feeds, with made-up ones for the other inputs. */
#ifndef GRAPHOPT_LIB_TRIALS_H
#define GRAPHOPT_LIB_TRIALS_H

#include "eval/trials.h"
#include "lib/evaluation.h"

typedef struct ComparisonOptions {
    int64_t trials, seed;
    double tolerance; /* TOLERANCE_BY_TYPE unless it was given */
} ComparisonOptions;

extern const OptionGroup comparison_options;

/* `job` is prepared. ST_USAGE for a feed that does not fit. */
Status trials_prepare(Trials *trials, Job *job, const Settings *settings, Error *err);

/* Has the trials run `unedited`, a job on the same input that is not prepared, so that they check what
 * preparing `job` did too. */
void trials_use_unedited(Trials *trials, Job *job, Job *unedited);

#endif
