/* graphopt check MODEL */
#include "graph/flow/verify.h"
#include "lib/commands/command.h"
#include "lib/source.h"
#include "lib/wording.h"

static Status check(ModelFile *file, const Invocation *call, Error *err)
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

static Status run(const Invocation *call, Error *err)
{
    ModelFile file;
    Status status = check(&file, call, err);
    model_file_close(&file);
    return status;
}

const Command command_check = {
    .name = "check",
    .least_operands = 1,
    .groups = {&source_options},
    .run = run,
};
