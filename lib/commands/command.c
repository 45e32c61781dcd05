/* The list of commands. */
#include "lib/commands/command.h"

#include "base/checked.h"

static const Command *const commands[] = {
    &command_optimize, &command_inspect, &command_print, &command_check,     &command_diff,
    &command_verify,   &command_run,     &command_batch, &command_transform,
};

const Command *command_by_index(size_t index)
{
    return index < COUNT(commands) ? commands[index] : NULL;
}

Settings command_settings(const Command *command, Arena *arena)
{
    Settings settings = {.arena = arena};
    for (size_t i = 0; i < MAX_OPTION_GROUPS && command->groups[i]; i++)
        settings_add_group(&settings, command->groups[i]);
    settings_add_group(&settings, &quiet_option);
    return settings;
}
