/* The options of optimizing. A group that is listed here works from the command line, a config, a batch, the
 * library and Python. */
#ifndef GRAPHOPT_LIB_OPTIMIZE_OPTIONS_H
#define GRAPHOPT_LIB_OPTIMIZE_OPTIONS_H

#include "lib/naming.h"
#include "lib/pipeline_options.h"
#include "lib/report.h"
#include "lib/verification.h"
#include "lib/weights.h"

typedef struct OutputOptions {
    const char *path;
} OutputOptions;

typedef struct ExplainOptions {
    StrList nodes;
    bool estimate, print_changed;
} ExplainOptions;

typedef struct FormatOptions {
    const char *format;
} FormatOptions;

/* Checks that must pass before anything is written. */
typedef struct GateOptions {
    bool verify;
    StrList forbidden_ops;
} GateOptions;

extern const OptionGroup output_options, format_options, gate_options, explain_options;

/* In the order of --help. */
#define OPTIMIZING_OPTIONS \
    &format_options, &report_options, &role_options, &naming_options, &source_options, &freeze_options, \
        &fold_variables_option, &target_options, &pipeline_options, &pass_options, &weight_options, \
        &gate_options, VERIFYING_OPTIONS

JobRequest job_request_from_settings(const Settings *settings, const char *input, const char *output);

#endif
