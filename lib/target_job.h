/* --target: what the named reader would refuse, for the summary, the report and `check`. */
#ifndef GRAPHOPT_LIB_TARGET_JOB_H
#define GRAPHOPT_LIB_TARGET_JOB_H

#include "base/json.h"
#include "lib/job.h"
#include "passes/targets/refusals.h"

typedef struct TargetOutcome {
    const Target *target;
    RefusalList refusals;
    StrList contract_changes;
} TargetOutcome;

/* After the last pass. Sets `job->target`, and adds the notes and warnings. */
void target_review(Job *job, const Settings *settings);

/* Sets `job->reader`. A format that has the name of a target implies it. */
Status target_choose(Job *job, const Settings *settings, Error *err);

/* For a job that is open, and not yet prepared. It edits the model. */
Status target_check(Job *job, const Target *target, RefusalList *refusals, Error *err);

/* "Einsum: 2 nodes, such as 'a/b'. The reader lacks this op. Try --target=tflite." */
const char *refusal_text(Arena *arena, const Refusal *refusal);

json_t *target_report(const TargetOutcome *outcome);

#endif
