/* graphopt verify A B */
#include "lib/commands/command.h"
#include "lib/verification.h"

static Status run(const Invocation *call, Error *err)
{
    const SourceOptions *source = settings_values(&call->settings, &source_options);
    LoadedModel reference = {0}, candidate = {0};
    Status status = source_open(&reference.file, operand(call, 0), source, err);
    if (status == ST_OK) status = source_open(&candidate.file, operand(call, 1), source, err);
    if (status == ST_OK) status = verify_loaded_models(&reference, &candidate, call, err);
    model_file_close(&candidate.file);
    model_file_close(&reference.file);
    return status;
}

const Command command_verify = {
    .name = "verify",
    .least_operands = 2,
    .groups = {VERIFYING_OPTIONS, &role_options, &source_options, &freeze_options},
    .run = run,
};
