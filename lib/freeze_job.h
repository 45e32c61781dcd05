/* --freeze: joins the checkpoint reader to the rewrite. For container_job.c. */
#ifndef GRAPHOPT_LIB_FREEZE_JOB_H
#define GRAPHOPT_LIB_FREEZE_JOB_H

#include "lib/container_job.h"
#include "passes/freeze.h"

LoadPlan *freeze_job_plan(const ContainerJob *job, NodeList initializers);

/* Prunes the model, and leaves it no variable but those of --state=keep. `initializers` are the plan's. */
Status freeze_job_run(ContainerJob *job, LoadPlan *plan, NodeList initializers, Error *err);

Status freeze_job_drop_unused(const ContainerJob *job, Error *err);

/* `context` is the job. The checkpoint is opened on first use, so a model without variables needs none. */
Status freeze_job_read_saved(void *context, Str key, Str slice, const Tensor **tensor, Error *err);

#endif
