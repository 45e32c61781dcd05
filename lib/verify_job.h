/* --verify: checks an optimized job against its own input. */
#ifndef GRAPHOPT_LIB_VERIFY_JOB_H
#define GRAPHOPT_LIB_VERIFY_JOB_H

#include "lib/job.h"

/* Fills `job->verification`. ST_DIFFERENT names the pass after which the results first differ. */
Status verify_job(Job *job, const Settings *settings, Error *err);

#endif
