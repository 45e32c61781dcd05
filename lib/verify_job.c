/* The result is verified once. Only if it is wrong does the pipeline run again, verifying after each pass. */
#include "lib/verify_job.h"

#include "lib/pipeline_options.h"
#include "lib/verification.h"

typedef struct Verifier {
    const Settings *settings;
    Pipeline pipeline;
    Job reference, replay;
    const Pass *culprit;
} Verifier;

static Status compare(Verifier *verifier, Model *candidate, StrList *summary, Error *err)
{
    bool is_exact = verifier->pipeline.options.level < 2;
    return verify_models(&verifier->reference, candidate, verifier->settings, is_exact, summary, err);
}

static Status compare_after_pass(void *context, const Pass *pass, Error *err)
{
    Verifier *verifier = context;
    StrList summary = {0};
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
    StrList summary = {0};
    Status status = compare(verifier, job->file.model, &summary, err);
    for (size_t i = 0; i < summary.count; i++)
        VEC_PUSH(&job->arena, &job->verification, str_copy(&job->arena, summary.items[i]));
    if (status == ST_OK) return ST_OK;

    Error replay_error;
    if (status == ST_DIFFERENT && replay(verifier, job, &replay_error) != ST_OK && verifier->culprit)
        error_prefix(err, "the results change with pass %s", verifier->culprit->name);
    return error_wrap(err, status, "%s: --verify", input_name(job->request.input));
}

Status verify_job(Job *job, const Settings *settings, Error *err)
{
    Verifier verifier = {.settings = settings, .pipeline = pipeline_from_settings(settings)};
    Status status = verify(&verifier, job, err);
    job_close(&verifier.replay);
    job_close(&verifier.reference);
    return status;
}
