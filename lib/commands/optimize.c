/* graphopt INPUT -o OUTPUT */
#include "lib/config.h"
#include "lib/optimization.h"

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

static Status optimize_and_report(const JobRequest *request, const Invocation *call, Error *err)
{
    Output *report;
    TRY(open_report(request, call, &report, err));
    Job job;
    Status status = optimize_model(&job, request, call, err);
    if (status == ST_OK) status = job_save(&job, err);
    status = conclude(&job, status, report, call, err);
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
    if (!call->operands.count) return fail(err, ST_USAGE, "name the model to optimize");
    if (!output->path) return fail(err, ST_USAGE, "name the output with -o FILE");
    JobRequest request = job_request_from_settings(&call->settings, operand(call, 0), output->path);
    return optimize_and_report(&request, call, err);
}

const Command command_optimize = {
    .name = "optimize",
    .groups = {&output_options, OPTIMIZING_OPTIONS, &explain_options, &list_passes_option, &config_options},
    .run = run,
};
