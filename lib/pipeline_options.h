/* The options that choose passes and tune them. */
#ifndef GRAPHOPT_LIB_PIPELINE_OPTIONS_H
#define GRAPHOPT_LIB_PIPELINE_OPTIONS_H

#include "base/file.h"
#include "lib/options.h"
#include "passes/pipeline.h"

typedef struct PipelineOptions {
    int64_t level;
    StrList passes, skip;
    bool once, verify_each;
    int64_t max_rewrites; /* negative for no limit */
    const char *rules_path;
    const struct RuleSet *rules;
} PipelineOptions;

extern const OptionGroup pipeline_options, target_options;
extern const OptionGroup pass_options; /* fills a PassOptions, but for its level */

/* The reader of the result; NULL for TensorFlow. */
const struct Target *settings_target(const Settings *settings);

Pipeline pipeline_from_settings(const Settings *settings, const struct Target *target);

void write_pass_list(Output *out);

#endif
