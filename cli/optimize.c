/* graphopt INPUT -o OUTPUT */
#include "cli/optimize.h"

#include <stdio.h>

#include "base/path.h"
#include "cli/changes.h"
#include "lib/explain.h"
#include "lib/verify_job.h"

typedef struct OutputOptions {
    const char *path;
} OutputOptions;

typedef struct ExplainOptions {
    StrList nodes;
    bool print_changed;
} ExplainOptions;

static const OptionGroup output_options = {
    .title = "Output",
    .size = sizeof(OutputOptions),
    .options =
        (const Option[]){
            {"out", OPTION_PATH, offsetof(OutputOptions, path), "FILE", .letter = 'o',
             .help =
                 "where to write: .pbtxt is protobuf text, .gtxt the listing, .meta a MetaGraphDef, and any "
                 "other a binary GraphDef; a SavedModel stays one if there is no extension"},
            {0},
        },
};

static const OptionGroup explain_options = {
    .title = "Understanding the result",
    .size = sizeof(ExplainOptions),
    .options =
        (const Option[]){
            {"explain", OPTION_LIST, offsetof(ExplainOptions, nodes), "LIST",
             .help = "say what happened to these nodes, or why they are still there"},
            {"print-changed", OPTION_FLAG, offsetof(ExplainOptions, print_changed),
             .help = "show the nodes that each pass removes and adds"},
            {0},
        },
};

static const OptionGroup list_passes_option = {
    .title = "General",
    .size = sizeof(bool),
    .options =
        (const Option[]){
            {"list-passes", OPTION_FLAG, .command_line_only = true,
             .help = "list the passes and do nothing else"},
            {0},
        },
};

static Status run_passes(Job *job, const Settings *settings, Error *err)
{
    const PipelineOptions *options = settings_values(settings, &pipeline_options);
    const ExplainOptions *explain = settings_values(settings, &explain_options);
    /* What preparing did is not the passes' work. */
    if (options->max_rewrites >= 0)
        job->journal.rewrite_limit = job->journal.rewrites + options->max_rewrites;

    Pipeline pipeline = pipeline_from_settings(settings);
    ChangePrinter printer = {0};
    if (explain->print_changed) change_printer_attach(&printer, &pipeline, job->file.model);
    Status status = job_run(job, &pipeline, err);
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
    if (text.size) fwrite(text.data, 1, text.size, stderr);
    return ST_OK;
}

Status optimize_model(Job *job, const JobRequest *request, const Invocation *call, Error *err)
{
    const GateOptions *gates = settings_values(&call->settings, &gate_options);
    const ExplainOptions *explaining = settings_values(&call->settings, &explain_options);
    TRY(job_open(job, request, err));
    Questions questions = explain_watch(job, explaining->nodes);
    TRY(job_prepare(job, err));
    TRY(run_passes(job, &call->settings, err));
    TRY(explain(job, questions, call, err));
    Status status = forbid_ops(job, gates->forbidden_ops, err);
    if (status != ST_OK) return error_wrap(err, status, "%s", input_name(request->input));
    if (gates->verify) TRY(verify_job(job, &call->settings, err));
    return job_save(job, err);
}

/* The report is opened first, so that a bad path for it leaves no model behind. */
static Status optimize_and_report(const JobRequest *request, const Invocation *call, Error *err)
{
    const ReportOptions *options = settings_values(&call->settings, &report_options);
    Output *report = NULL;
    if (options->path) {
        if (paths_collide(options->path, request->output, call->arena) ||
            (!is_standard_stream(options->path) && paths_collide(options->path, request->input, call->arena)))
            return fail(err, ST_USAGE, "--report: '%s' would overwrite a model", options->path);
        TRY(output_open(&report, call->arena, options->path, err));
    }

    Job job;
    Status status = optimize_model(&job, request, call, err);
    if (report && status == ST_OK) {
        json_write(report, report_of_job(&job, options->timings));
        status = output_commit(report, err);
    } else if (report) {
        output_abandon(report);
    }
    if (status == ST_OK) job_summarize(&job, call->quiet);
    job_close(&job);
    return status;
}

static Status run(const Invocation *call, Error *err)
{
    const bool *lists_passes = settings_values(&call->settings, &list_passes_option);
    const OutputOptions *output = settings_values(&call->settings, &output_options);
    if (*lists_passes) {
        write_pass_list(call->out);
        return ST_OK;
    }
    if (!call->settings.operands.count) return fail(err, ST_USAGE, "name the model to optimize");
    if (!output->path) return fail(err, ST_USAGE, "name the output with -o FILE");
    JobRequest request = job_request_from_settings(&call->settings, operand(call, 0), output->path);
    return optimize_and_report(&request, call, err);
}

const Command command_optimize = {
    .name = "optimize",
    .usage = "INPUT -o OUTPUT",
    .summary = "make a model smaller and faster; the default command",
    .description = "Optimizes a TensorFlow GraphDef, MetaGraphDef or SavedModel. It removes dead branches "
                   "and unused work, "
                   "folds constants and batch norms, inlines functions and hoists work out of loops. The "
                   "input's format is "
                   "told from its content.\n"
                   "A LIST is comma-separated and may repeat; @FILE reads one from a file. The file - is "
                   "standard input or "
                   "output.",
    .examples = "graphopt classifier.pb -o small.pb --outputs=scores --set is_training=false\n"
                "graphopt classifier.pb -o exact.pb -O1 --outputs=scores --report=report.json\n"
                "graphopt classifier.pb -o classifier.pbtxt -O0",
    .most_operands = 1,
    .groups = {&output_options, OPTIMIZING_OPTIONS, &explain_options, &list_passes_option, &config_options},
    .run = run,
};
