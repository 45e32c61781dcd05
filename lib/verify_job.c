/* The result is verified once. Only if it is wrong does the pipeline run again, verifying after each pass. */
#include "lib/verify_job.h"

#include "lib/pipeline_options.h"
#include "lib/verification.h"

typedef struct Verifier {
    const Settings *settings;
    Pipeline pipeline;
    Promise promise;
    Job reference, unedited, replay;
    const Pass *culprit;
} Verifier;

static Status compare(Verifier *verifier, Model *candidate, VerificationSummary *summary, Error *err)
{
    bool was_edited = verifier->reference.journal.rewrites;
    Verification check = {&verifier->reference, was_edited ? &verifier->unedited : NULL, candidate,
                          verifier->settings, verifier->promise};
    return verify_models(&check, summary, err);
}

static Status compare_after_pass(void *context, const Pass *pass, Error *err)
{
    Verifier *verifier = context;
    VerificationSummary summary = {0};
    if (compare(verifier, verifier->replay.file.model, &summary, err) != ST_DIFFERENT) return ST_OK;
    verifier->culprit = pass;
    return ST_DIFFERENT;
}

/* Sets `culprit`, unless the difference does not show again. */
static Status replay(Verifier *verifier, const Job *job, Error *err)
{
    TRY(job_open_again(&verifier->replay, job, err));
    TRY(job_prepare(&verifier->replay, err));
    verifier->replay.journal.rewrite_limit = job->journal.rewrite_limit;
    verifier->pipeline.after_change = compare_after_pass;
    verifier->pipeline.context = verifier;
    return job_run(&verifier->replay, &verifier->pipeline, err);
}

static Status verify(Verifier *verifier, Job *job, Error *err)
{
    TRY(job_open_again(&verifier->reference, job, err));
    TRY(job_prepare(&verifier->reference, err));
    if (verifier->reference.journal.rewrites) TRY(job_open_again(&verifier->unedited, job, err));
    VerificationSummary summary = {0};
    Status status = compare(verifier, job->file.model, &summary, err);
    for (size_t i = 0; i < summary.outputs.count; i++)
        VEC_PUSH(&job->arena, &job->verification, str_copy(&job->arena, summary.outputs.items[i]));
    for (size_t i = 0; i < summary.remarks.count; i++)
        job_note(job, "--verify: %s", summary.remarks.items[i].data);
    if (status == ST_OK) return ST_OK;

    Error replay_error;
    if (status == ST_DIFFERENT && verifier->reference.journal.rewrites &&
        compare(verifier, verifier->reference.file.model, &summary, &replay_error) == ST_DIFFERENT)
        error_prefix(err, "the results change before any pass runs");
    else if (status == ST_DIFFERENT && replay(verifier, job, &replay_error) != ST_OK && verifier->culprit)
        error_prefix(err, "the results change with pass %s", verifier->culprit->name);
    return error_wrap(err, status, "%s: --verify", input_name(job->request.input));
}

Status verify_job(Job *job, const Settings *settings, Error *err)
{
    Verifier verifier = {.settings = settings, .pipeline = pipeline_from_settings(settings, job->reader)};
    int level = verifier.pipeline.options.level;
    verifier.promise = (Promise){level < 2, level < 3 && pipeline_keeps_extremes(&job->journal)};
    Status status = verify(&verifier, job, err);
    job_close(&verifier.replay);
    job_close(&verifier.unedited);
    job_close(&verifier.reference);
    return status;
}
