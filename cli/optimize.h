/* Optimizing one model as the options say. batch does this for each of its files. */
#ifndef GRAPHOPT_CLI_OPTIMIZE_H
#define GRAPHOPT_CLI_OPTIMIZE_H

#include "cli/command.h"
#include "cli/config.h"
#include "lib/optimize_options.h"

/* From opening the input to saving the output. Close the job whether or not this succeeds. */
Status optimize_model(Job *job, const JobRequest *request, const Invocation *call, Error *err);

#endif
