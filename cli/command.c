/* The list of commands, and the way from a command line to one of them. */
#include "cli/command.h"

#include <unistd.h>

#include "base/checked.h"
#include "cli/config.h"
#include "cli/help.h"
#include "lib/suggest.h"
#include "lib/version.h"

static const Command *const commands[] = {
    &command_optimize, &command_inspect, &command_print, &command_check,     &command_diff,
    &command_verify,   &command_run,     &command_batch, &command_transform, &command_generate,
};

typedef struct GeneralOptions {
    bool quiet, help, version;
} GeneralOptions;

#define FIELD(name) offsetof(GeneralOptions, name)

static const OptionGroup general_options = {
    .title = "General",
    .size = sizeof(GeneralOptions),
    .options =
        (const Option[]){
            {"quiet", OPTION_FLAG, FIELD(quiet), .letter = 'q', .help = "print no summary and no progress"},
            {"help", OPTION_FLAG, FIELD(help), .letter = 'h', .help = "show this help",
             .command_line_only = true},
            {"version", OPTION_FLAG, FIELD(version), .help = "show the version", .command_line_only = true},
            {0},
        },
};

const Command *command_at(size_t index)
{
    return index < COUNT(commands) ? commands[index] : NULL;
}

static const Command *command_find(const char *name)
{
    for (size_t i = 0; command_at(i); i++)
        if (strcmp(command_at(i)->name, name) == 0) return command_at(i);
    return NULL;
}

Settings command_settings(const Command *command, Arena *arena)
{
    Settings settings = {.arena = arena};
    for (size_t i = 0; i < MAX_OPTION_GROUPS && command->groups[i]; i++)
        settings_add_group(&settings, command->groups[i]);
    settings_add_group(&settings, &general_options);
    return settings;
}

/* A first word that is no command is the model to optimize, unless there is no such file and it is a near
 * miss. */
static Status check_not_misspelt(const char *word, Error *err)
{
    if (strpbrk(word, "./-")) return ST_OK;
    Suggestion guess = {.typed = str_of(word)};
    for (size_t i = 0; command_at(i); i++) suggestion_consider(&guess, str_of(command_at(i)->name));
    if (!guess.best.data || access(word, F_OK) == 0) return ST_OK;
    error_set(err, "'%s' is neither a command nor a file", word);
    return suggestion_append(&guess, err);
}

static Status check_operands(const Command *command, StrList operands, Arena *arena, Error *err)
{
    const char *usage = usage_text(command, arena);
    if (operands.count < (size_t)command->least_operands)
        return fail(err, ST_USAGE, "an operand is missing; usage: %s", usage);
    if (command->most_operands != ANY_NUMBER && operands.count > (size_t)command->most_operands)
        return fail(err, ST_USAGE, "unexpected operand '%s'; usage: %s",
                    operands.items[command->most_operands].data, usage);
    return ST_OK;
}

static Status invoke(const Command *command, Invocation *call, int argc, char **argv, Error *err)
{
    call->settings = command_settings(command, call->arena);
    TRY(settings_parse(&call->settings, argc, argv, err));
    const GeneralOptions *general = settings_values(&call->settings, &general_options);
    if (general->help) {
        help_write(call->out, command, call->arena);
        return ST_OK;
    }
    if (general->version) {
        output_write(call->out, STR("graphopt " GRAPHOPT_VERSION "\n"));
        return ST_OK;
    }
    TRY(check_operands(command, call->settings.operands, call->arena, err));
    TRY(config_apply(&call->settings, err));
    call->quiet = general->quiet;
    return command->run(call, err);
}

static Status dispatch(Invocation *call, int argc, char **argv, Error *err)
{
    if (argc > 0 && strcmp(basename(argv[0]), "transform_graph") == 0)
        return invoke(&command_transform, call, argc, argv, err);
    if (argc < 2) return fail(err, ST_USAGE, "usage: graphopt INPUT -o OUTPUT; graphopt --help says more");

    if (strcmp(argv[1], "help") == 0) {
        const Command *subject = argc > 2 ? command_find(argv[2]) : NULL;
        help_write(call->out, subject ? subject : &command_optimize, call->arena);
        return ST_OK;
    }
    const Command *command = command_find(argv[1]);
    if (command) return invoke(command, call, argc - 1, argv + 1, err);
    TRY(check_not_misspelt(argv[1], err));
    return invoke(&command_optimize, call, argc, argv, err);
}

Status command_line_run(int argc, char **argv, Arena *arena, Error *err)
{
    Invocation call = {.arena = arena};
    TRY(output_open(&call.out, arena, "-", err));
    Status status = dispatch(&call, argc, argv, err);

    /* What a failing command printed still counts, and its own message is the one to show. */
    Error write_error;
    Status written = output_commit(call.out, &write_error);
    if (written == ST_OK || (status != ST_OK && status != ST_DIFFERENT)) return status;
    *err = write_error;
    return written;
}
