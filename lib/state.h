/* The variables that a frozen model has all the same: those of --state, and those that hold large weights. */
#ifndef GRAPHOPT_LIB_STATE_H
#define GRAPHOPT_LIB_STATE_H

#include "base/json.h"
#include "lib/container_job.h"

/* Before anything is edited. ST_USAGE for options that do not fit the model or the output. */
Status state_check_options(const ContainerJob *job, Error *err);

/* Once the other variables are frozen: gives `job->state` its initializers, or its inputs and outputs. */
Status state_apply(ContainerJob *job, Error *err);

/* Once all names are given. */
void state_summarize(ContainerJob *job);

/* After the passes, for a frozen container. A SavedModel gets a checkpoint with its state, and with its
 * weights if that is asked for or the graph cannot hold them. Whatever else must run first joins the init op.
 */
void state_finish(ContainerJob *job);

json_t *state_report(const ContainerJob *job);

#endif
