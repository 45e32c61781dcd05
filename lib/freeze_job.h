/* --freeze: joins the checkpoint reader to the rewrite. For container_job.c. */
#ifndef GRAPHOPT_LIB_FREEZE_JOB_H
#define GRAPHOPT_LIB_FREEZE_JOB_H

#include "lib/container_job.h"
#include "passes/freeze.h"

const LoadPlan *freeze_job_plan(const ContainerJob *job, NodeList initializers);

/* Prunes the model, and leaves it without a variable. */
Status freeze_job_run(ContainerJob *job, const LoadPlan *plan, Journal *journal, Error *err);

#endif
