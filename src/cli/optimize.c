/* graphopt INPUT -o OUTPUT */
#include "cli/command.h"
#include "cli/job.h"
#include "cli/pipeline_options.h"

typedef struct OutputOptions {
    const char *out, *format;
} OutputOptions;

static const char *format_name_at(size_t index)
{
    return index <= FORMAT_SAVED_MODEL ? format_name((Format)index) : NULL;
}

static const OptionGroup output_options = {
    .title = "Output",
    .size = sizeof(OutputOptions),
    .options =
        (const Option[]){
            {"out", OPTION_PATH, offsetof(OutputOptions, out), "FILE", .letter = 'o',
             .help = "where to write; .pbtxt is protobuf text, .gtxt the listing, .meta a MetaGraphDef"},
            {"format", OPTION_TEXT, offsetof(OutputOptions, format), "FORMAT", .choice = format_name_at,
             .help = "write pb, pbtxt, gtxt, meta or saved-model, whatever the output's name"},
            {0},
        },
};

static Status optimize(Job *job, const JobRequest *request, const Invocation *call, Error *err)
{
    const PipelineOptions *options = settings_values(&call->settings, &pipeline_options);
    Pipeline pipeline = pipeline_from_settings(&call->settings);
    TRY(job_open(job, request, err));
    TRY(job_prepare(job, err));
    job->journal.rewrite_limit = options->max_rewrites;
    TRY(job_run(job, &pipeline, err));
    TRY(job_save(job, err));
    job_summarize(job, call->quiet);
    return ST_OK;
}

static Status run(const Invocation *call, Error *err)
{
    const Settings *settings = &call->settings;
    if (((const PipelineOptions *)settings_values(settings, &pipeline_options))->list_passes) {
        write_pass_list(call->out);
        return ST_OK;
    }
    const OutputOptions *output = settings_values(settings, &output_options);
    if (!settings->operands.count) return fail(err, ST_USAGE, "name the model to optimize");
    if (!output->out) return fail(err, ST_USAGE, "name the output with -o FILE");

    JobRequest request = {operand(call, 0),
                          output->out,
                          output->format,
                          *(const SourceOptions *)settings_values(settings, &source_options),
                          *(const FreezeOptions *)settings_values(settings, &freeze_options),
                          *(const RoleOptions *)settings_values(settings, &role_options)};
    Job job;
    Status status = optimize(&job, &request, call, err);
    job_close(&job);
    return status;
}

const Command command_optimize = {
    .name = "optimize",
    .usage = "INPUT -o OUTPUT",
    .summary = "make a model smaller and faster; the default",
    .description = "Optimizes a TensorFlow GraphDef, MetaGraphDef or SavedModel.",
    .examples = "graphopt classifier.pb -o small.pb --outputs=scores --set is_training=false",
    .most_operands = 1,
    .groups = {&output_options, &role_options, &source_options, &freeze_options, &pipeline_options,
               &pass_options},
    .run = run,
};
