#include "lib/optimization.h"

#include "base/path.h"
#include "lib/changes.h"
#include "lib/explain.h"
#include "lib/target_job.h"
#include "lib/verify_job.h"

static Status run_passes(Job *job, const Invocation *call, Error *err)
{
    const Settings *settings = &call->settings;
    const PipelineOptions *options = settings_values(settings, &pipeline_options);
    const ExplainOptions *explain = settings_values(settings, &explain_options);
    /* What preparing did is not the passes' work. */
    if (options->max_rewrites >= 0)
        job->journal.rewrite_limit = job->journal.rewrites + options->max_rewrites;

    Pipeline pipeline = pipeline_from_settings(settings, job->reader);
    ChangePrinter printer = {0};
    if (explain->print_changed) change_printer_attach(&printer, &pipeline, job->file.model, call);
    if (explain->estimate || options->level >= 3) {
        job->file.model->allows_approximation = options->level >= 2;
        job->costs = NEW_ARRAY(&job->arena, ModelCost, 2);
        job->costs[0] = estimate_request(&job->file, job->roles.outputs, &job->arena);
    }
    Status status = job_run(job, &pipeline, err);
    if (job->costs && status == ST_OK)
        job->costs[1] = estimate_request(&job->file, job->roles.outputs, &job->arena);
    change_printer_free(&printer);
    return status;
}

/* Explanations are results, and go to standard output unless the model or the report does. */
static Status explain(Job *job, Questions questions, const Invocation *call, Error *err)
{
    const ReportOptions *report = settings_values(&call->settings, &report_options);
    if (!is_standard_stream(job->request.output) && !is_standard_stream(report->path))
        return explain_write(call->out, job, questions, err);

    Buffer text = {.arena = &job->arena};
    Output *out = output_to_buffer(&text);
    TRY(explain_write(out, job, questions, err));
    TRY(output_commit(out, err));
    for (Str rest = buffer_str(&text); rest.size;) {
        Str line = str_split(&rest, '\n');
        say(call, GRAPHOPT_NOTE, "%.*s", (int)line.size, line.data);
    }
    return ST_OK;
}

Status optimize_model(Job *job, const JobRequest *request, const Invocation *call, Error *err)
{
    const GateOptions *gates = settings_values(&call->settings, &gate_options);
    const ExplainOptions *explaining = settings_values(&call->settings, &explain_options);
    TRY(job_open(job, request, err));
    TRY(target_choose(job, &call->settings, err));
    Questions questions = explain_watch(job, explaining->nodes);
    TRY(job_prepare(job, err));
    weights_expand_others(job);
    TRY(run_passes(job, call, err));
    TRY(explain(job, questions, call, err));
    TRY(job_blame_input(job, forbid_ops(job, gates->forbidden_ops, err), err));
    if (gates->verify) TRY(verify_job(job, &call->settings, err));
    TRY(job_blame_input(job, weights_store(job, &call->settings, err), err));
    target_review(job, &call->settings);
    return job->weights ? job_blame_input(job, forbid_ops(job, gates->forbidden_ops, err), err) : ST_OK;
}

Status open_report(const JobRequest *request, const Invocation *call, Output **report, Error *err)
{
    const char *path = ((const ReportOptions *)settings_values(&call->settings, &report_options))->path;
    *report = NULL;
    if (!path) return ST_OK;
    if (paths_collide(path, request->output, call->arena) ||
        (!is_standard_stream(path) && paths_collide(path, request->input, call->arena)))
        return fail(err, ST_USAGE, "--report: '%s' would overwrite a model", path);
    return output_open(report, call->arena, path, err);
}

Status conclude(Job *job, Status saved, Output *report, const Invocation *call, Error *err)
{
    const ReportOptions *options = settings_values(&call->settings, &report_options);
    if (report && saved == ST_OK) json_write(report, report_of_job(job, options->timings));
    TRY(report ? output_finish(report, saved, err) : saved);
    job_summarize(job, call);
    return ST_OK;
}
