/* Optimizing one model as the options say. batch does this for each of its files. */
#ifndef GRAPHOPT_CLI_OPTIMIZE_H
#define GRAPHOPT_CLI_OPTIMIZE_H

#include "cli/command.h"
#include "cli/config.h"
#include "cli/verify.h"
#include "lib/pipeline_options.h"
#include "lib/report.h"

typedef struct FormatOptions {
    const char *format;
} FormatOptions;

extern const OptionGroup format_options, gate_options;

/* What optimize_model reads, for a command's list of groups. */
#define OPTIMIZING_OPTIONS \
    &format_options, &report_options, &role_options, &source_options, &freeze_options, &pipeline_options, \
        &pass_options, &gate_options, VERIFYING_OPTIONS

JobRequest job_request_from_settings(const Settings *settings, const char *input, const char *output);

/* From opening the input to saving the output. Close the job whether or not this succeeds. */
Status optimize_model(Job *job, const JobRequest *request, const Invocation *call, Error *err);

#endif
