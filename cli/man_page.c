/* The man page: each command's --help in roff, and what holds for all of them. */
#include "cli/generate.h"
#include "cli/help.h"
#include "lib/version.h"
#include "passes/registry.h"

static const char closing_sections[] =
    ".SH EXIT STATUS\n"
    ".TP\n.B 0\nSuccess.\n"
    ".TP\n.B 1\nA comparison found a difference, a forbidden op remains, or a member of a batch failed.\n"
    ".TP\n.B 2\nThe command line or the config is wrong, or names something that is not in the model.\n"
    ".TP\n.B 3\nThe model is invalid.\n"
    ".TP\n.B 4\nA file cannot be read or written, or memory ran out.\n"
    ".TP\n.B 5\nA fault of graphopt's own. The message names the pass, which \\-\\-skip can leave out.\n"
    ".TP\n.B 6\nRunning or verifying met an op that cannot be evaluated.\n"
    ".SH ENVIRONMENT\n"
    ".TP\n.B NO_COLOR\nIf it is set and not empty, nothing is coloured. Only a terminal ever gets colour.\n"
    ".TP\n.B GRAPHOPT_THREADS\nHow many cores to use. No result depends on it.\n"
    ".TP\n.B TMPDIR\nWhere batch \\-\\-check puts the outputs that it compares.\n"
    ".SH FILES\n"
    "An output is written under a temporary name and then renamed, so a run that fails or is killed leaves "
    "the\n"
    "old output and the input as they were.\n"
    ".SH SEE ALSO\n"
    "The pages in share/doc/graphopt under the installation prefix describe the passes, the formats and the\n"
    "limits. share/graphopt holds the JSON Schemas of the config and the report.\n";

/* A line of text that roff leaves as it is. */
static void write_line(Output *out, Str text)
{
    if (str_starts_with(text, STR(".")) || str_starts_with(text, STR("'"))) output_write(out, STR("\\&"));
    for (size_t i = 0; i < text.size; i++) {
        switch (text.data[i]) {
        case '-': output_write(out, STR("\\-")); break;
        case '\\': output_write(out, STR("\\e")); break;
        case '\'': output_write(out, STR("\\(aq")); break;
        default: output_write(out, (Str){text.data + i, 1});
        }
    }
    output_write(out, STR("\n"));
}

static void write_entry(Output *out, Str term, const char *meaning)
{
    output_write(out, STR(".TP\n.B\n"));
    write_line(out, term);
    write_line(out, str_of(meaning));
}

static bool has_group(const Command *command, const OptionGroup *group, Arena *arena)
{
    Settings settings = command_settings(command, arena);
    for (size_t i = 0; i < settings.all.count; i++)
        if (settings.all.items[i].group == group) return true;
    return false;
}

/* Options that the default command has too are described there, and only named here. */
static void write_options(Output *out, const Command *command, Arena *arena)
{
    Buffer shared = {.arena = arena};
    Settings settings = command_settings(command, arena);
    for (size_t i = 0; i < settings.all.count; i++) {
        const Setting *setting = &settings.all.items[i];
        if (command != &command_optimize && has_group(&command_optimize, setting->group, arena))
            buffer_printf(&shared, "%s --%s", shared.size ? "," : "As for optimize:", setting->option->name);
        else
            write_entry(out, option_term(setting->option, arena), option_help_text(setting, arena));
    }
    if (!shared.size) return;
    output_write(out, STR(".PP\n"));
    write_line(out, buffer_str(&shared));
}

static void write_command(Output *out, const Command *command, Arena *arena)
{
    output_printf(out, ".SS %s\n", command->name);
    for (Str rest = str_of(command->description); rest.size;) {
        write_line(out, str_split(&rest, '\n'));
        if (rest.size) output_write(out, STR(".PP\n"));
    }
    write_options(out, command, arena);
}

void write_man_page(Output *out, Arena *arena)
{
    output_write(out, STR(".\\\" Made by `graphopt generate man`; `make generated` brings it up to date.\n"
                          ".TH GRAPHOPT 1 \"\" \"graphopt " GRAPHOPT_VERSION "\"\n"
                          ".nh\n.ad l\n"
                          ".SH NAME\ngraphopt \\- optimize TensorFlow graphs\n"
                          ".SH SYNOPSIS\n.nf\n"));
    for (size_t i = 0; command_at(i); i++) write_line(out, str_of(usage_text(command_at(i), arena)));

    output_write(out,
                 STR(".fi\n.SH DESCRIPTION\n"
                     "Options may follow operands. Results go to standard output; the summary, progress and\n"
                     "errors go to standard error.\n"));
    for (size_t i = 0; command_at(i); i++) write_command(out, command_at(i), arena);

    output_write(out, STR(".SH PASSES\n"));
    for (size_t i = 0; pass_at(i); i++) write_entry(out, str_of(pass_at(i)->name), pass_at(i)->help);

    output_write(out, STR(".SH EXAMPLES\nThe models are those of share/graphopt/examples.\n.PP\n.EX\n"));
    for (size_t i = 0; command_at(i); i++)
        for (Str rest = str_of(command_at(i)->examples); rest.size;) write_line(out, str_split(&rest, '\n'));
    output_write(out, STR(".EE\n"));
    output_write(out, str_of(closing_sections));
}
