/* What `run`, `verify` and --verify share: feeds, limits, and opening a model so that it can run. */
#ifndef GRAPHOPT_LIB_EVALUATION_H
#define GRAPHOPT_LIB_EVALUATION_H

#include "eval/interpreter.h"
#include "lib/job.h"

typedef struct EvaluationOptions {
    StrList feeds; /* each item is NAME=VALUE */
    const char *archive;
    int64_t max_steps, max_memory;
} EvaluationOptions;

extern const OptionGroup evaluation_options;

/* Reads --feed and --feeds. ST_USAGE for a value that does not fit its tensor. */
Status feeds_from_options(const EvaluationOptions *options, const Graph *graph, FeedList *feeds, Arena *arena,
                          Error *err);

Budget evaluation_budget(const EvaluationOptions *options);

/* job_open with the command's options. A SavedModel, or a model given --checkpoint, is set to be frozen,
 * which is how its variables get their values. */
Status evaluation_open(Job *job, const Settings *settings, LoadedModel *model, Error *err);

/* What a loader runs to fill the container's tables. */
NodeList evaluation_loaders(Job *job);

/* The outputs, with those that were guessed and lie inside a loop turned into targets. */
PortList evaluation_outputs(Job *job);

#endif
