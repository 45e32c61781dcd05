/* graphopt generate KIND */
#include "cli/generate.h"

#include "base/checked.h"

static const struct {
    const char *name;
    void (*write)(Output *out, Arena *arena);
} kinds[] = {
    {"bash", write_bash_completion},
    {"zsh", write_zsh_completion},
    {"man", write_man_page},
    {"config-schema", write_config_schema},
};

static Status run(const Invocation *call, Error *err)
{
    for (size_t i = 0; i < COUNT(kinds); i++) {
        if (strcmp(kinds[i].name, operand(call, 0)) != 0) continue;
        kinds[i].write(call->out, call->arena);
        return ST_OK;
    }
    return fail(err, ST_USAGE, "cannot generate '%s'; choose %s", operand(call, 0), command_generate.usage);
}

const Command command_generate = {
    .name = "generate",
    .usage = "bash|zsh|man|config-schema",
    .summary = "print a shell's completions, the man page or the config's schema",
    .description =
        "Prints a file that a package would have installed, for a program that was copied on its own.",
    .examples = "graphopt generate bash > graphopt.bash",
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
