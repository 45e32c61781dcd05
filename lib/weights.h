/* --weights: large float constants in fewer bits, and what that costs. */
#ifndef GRAPHOPT_LIB_WEIGHTS_H
#define GRAPHOPT_LIB_WEIGHTS_H

#include "base/json.h"
#include "lib/job.h"

extern const OptionGroup weight_options;

typedef struct WeightsOutcome WeightsOutcome;

/* Before the passes: weights that are stored in another size than the one asked for become float32. */
void weights_expand_others(Job *job);

/* After the passes. Sets `job->weights`, and adds to the summary. ST_DECLINED if --tolerance was given and
 * the model cannot be run. */
Status weights_store(Job *job, const Settings *settings, Error *err);

json_t *weights_report(const WeightsOutcome *outcome);

#endif
