/* graphopt check MODEL */
#include "cli/command.h"
#include "cli/terminal.h"
#include "graph/flow/verify.h"
#include "lib/source.h"

static Status check(ModelFile *file, const Invocation *call, Error *err)
{
    const char *name = input_name(operand(call, 0));
    TRY(source_open(file, operand(call, 0), settings_values(&call->settings, &source_options), err));
    FaultList faults = verify_model(file->model, call->arena);
    for (size_t i = 0; i < faults.count; i++) output_line(call->out, "%s: %s", name, faults.items[i].message);
    if (faults.count)
        return fail(err, ST_INVALID, "%s: %zu fault%s", name, faults.count, plural(faults.count));
    if (!call->quiet) say("%s: valid", name);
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
    .usage = "MODEL",
    .summary = "list what makes a model invalid",
    .description =
        "Lists a model's faults, one a line: dangling inputs, repeated or illegal names, illegal cycles, "
        "edges between loop frames, and nodes that contradict their op's signature. The exit status is 3 "
        "if there is any.",
    .examples = "graphopt check classifier.pb",
    .least_operands = 1,
    .most_operands = 1,
    .groups = {&source_options},
    .run = run,
};
