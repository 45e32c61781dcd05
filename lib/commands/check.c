/* graphopt check MODEL */
#include "graph/flow/verify.h"
#include "lib/commands/command.h"
#include "lib/config.h"
#include "lib/optimize_options.h"
#include "lib/target_job.h"
#include "lib/wording.h"

static Status check_validity(ModelFile *file, const Invocation *call, Error *err)
{
    const char *name = input_name(operand(call, 0));
    TRY(source_open(file, operand(call, 0), settings_values(&call->settings, &source_options), err));
    FaultList faults = verify_model(file->model, call->arena);
    for (size_t i = 0; i < faults.count; i++) output_line(call->out, "%s: %s", name, faults.items[i].message);
    if (faults.count)
        return fail(err, ST_INVALID, "%s: %zu fault%s", name, faults.count, plural(faults.count));
    if (!is_quiet(call)) say(call, GRAPHOPT_NOTE, "%s: valid", name);
    return ST_OK;
}

static Status check_reader(Job *job, const Target *target, const Invocation *call, Error *err)
{
    const char *name = input_name(operand(call, 0));
    JobRequest request = job_request_from_settings(&call->settings, operand(call, 0), NULL);
    RefusalList refusals = {0};
    TRY(job_open(job, &request, err));
    TRY(target_check(job, target, &refusals, err));
    for (size_t i = 0; i < refusals.count; i++)
        output_line(call->out, "%s", refusal_text(call->arena, &refusals.items[i]));
    if (refusals.count) return fail(err, ST_DIFFERENT, "%s: %s would refuse it", name, target->reader);
    if (!is_quiet(call)) say(call, GRAPHOPT_NOTE, "%s: %s takes it", name, target->reader);
    return ST_OK;
}

static Status run(const Invocation *call, Error *err)
{
    const Target *target = settings_target(&call->settings);
    Job job = {0};
    Status status = target ? check_reader(&job, target, call, err) : check_validity(&job.file, call, err);
    job_close(&job);
    return status;
}

const Command command_check = {
    .name = "check",
    .least_operands = 1,
    .groups = {&target_options, &role_options, &source_options, &config_options},
    .run = run,
};
