/* Runs passes over every graph of a model until nothing changes. */
#ifndef GRAPHOPT_PASSES_PIPELINE_H
#define GRAPHOPT_PASSES_PIPELINE_H

#include "base/str_list.h"
#include "passes/pass.h"

typedef VEC(const Pass *) PassList;

typedef struct Pipeline {
    PassList passes;
    PassOptions options;
    StrList named;    /* the passes that the user asked for */
    bool once;        /* one round, not a fixed point */
    bool verify_each; /* run the verifier after each pass that changes something, to name a culprit */
    /* If set, called after each pass that changed something. A failure stops the pipeline. */
    Status (*after_change)(void *context, const Pass *pass, Error *err);
    void *context;
} Pipeline;

/* Whether the level, the target or the user's rules call for the pass. */
bool pass_is_default(const Pass *pass, const PassOptions *options);
PassList default_passes(Arena *arena, const PassOptions *options);

/* False once a pass has put in nodes that leave only finite, normal numbers as they are. */
bool pipeline_keeps_extremes(const Journal *journal);

/* The model must have passed verify_structure, and the caller's roles must be marked. ST_BUG if the result
 * has a fault that the input did not have. */
Status pipeline_run(const Pipeline *pipeline, Model *model, Journal *journal, Error *err);

#endif
