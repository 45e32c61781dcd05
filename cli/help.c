/* Lays out --help. */
#include "cli/help.h"

#include <inttypes.h>
#include <unistd.h>

#include "cli/terminal.h"

enum { PAGE_WIDTH = 80, HELP_COLUMN = 29 };

const char *usage_text(const Command *command, Arena *arena)
{
    if (command == &command_optimize)
        return str_format(arena, "graphopt %s [OPTION]...", command->usage).data;
    return str_format(arena, "graphopt %s %s [OPTION]...", command->name, command->usage).data;
}

Str option_term(const Option *option, Arena *arena)
{
    const char *letter = option->letter ? str_format(arena, "-%c, ", option->letter).data : "";
    return str_format(arena, "%s--%s%s%s", letter, option->name, option->value_name ? " " : "",
                      option->value_name ? option->value_name : "");
}

const char *option_help_text(const Setting *setting, Arena *arena)
{
    const Option *option = setting->option;
    const void *field = setting_field(setting);
    if (strstr(option->help, "; default ")) return option->help;
    if (option->kind == OPTION_INT && *(const int64_t *)field > 0)
        return str_format(arena, "%s (default %" PRId64 ")", option->help, *(const int64_t *)field).data;
    if (option->kind == OPTION_REAL && *(const double *)field > 0)
        return str_format(arena, "%s (default %g)", option->help, *(const double *)field).data;
    return option->help;
}

/* Continues a line that has reached column `indent`. */
static void write_wrapped(Output *out, Str text, size_t indent)
{
    for (size_t column = indent; text.size;) {
        Str word = str_split(&text, ' ');
        if (column > indent && column + 1 + word.size > PAGE_WIDTH) {
            output_printf(out, "\n%*s", (int)indent, "");
            column = indent;
        }
        output_printf(out, "%s%.*s", column > indent ? " " : "", STR_ARG(word));
        column += (column > indent) + word.size;
    }
    output_write(out, STR("\n"));
}

static void write_heading(Output *out, const char *title)
{
    output_printf(out, "\n%s%s:%s\n", color_code(STDOUT_FILENO, COLOR_BOLD), title,
                  color_code(STDOUT_FILENO, COLOR_NONE));
}

static void write_entry(Output *out, Str term, const char *meaning)
{
    if (term.size + 4 > HELP_COLUMN)
        output_printf(out, "  %s\n%*s", term.data, HELP_COLUMN, "");
    else
        output_printf(out, "  %-*s", HELP_COLUMN - 2, term.data);
    write_wrapped(out, str_of(meaning), HELP_COLUMN);
}

static void write_options(Output *out, const Settings *settings, Arena *arena)
{
    const char *title = "";
    for (size_t i = 0; i < settings->all.count; i++) {
        const Setting *setting = &settings->all.items[i];
        if (strcmp(title, setting->group->title) != 0) write_heading(out, setting->group->title);
        title = setting->group->title;

        Str term = option_term(setting->option, arena);
        if (!setting->option->letter) term = str_format(arena, "    %s", term.data);
        write_entry(out, term, option_help_text(setting, arena));
    }
}

static void write_commands(Output *out)
{
    write_heading(out, "Commands, each with its own --help");
    for (size_t i = 0; command_at(i); i++)
        output_printf(out, "  %-12s%s\n", command_at(i)->name, command_at(i)->summary);
}

void help_write(Output *out, const Command *command, Arena *arena)
{
    bool is_main_page = command == &command_optimize;
    output_printf(out, "Usage: %s\n", usage_text(command, arena));
    if (is_main_page) output_write(out, STR("   or: graphopt COMMAND [ARGUMENT]...\n"));
    for (Str rest = str_of(command->description); rest.size;) {
        output_write(out, STR("\n"));
        write_wrapped(out, str_split(&rest, '\n'), 0);
    }
    if (is_main_page) write_commands(out);

    Settings settings = command_settings(command, arena);
    write_options(out, &settings, arena);

    write_heading(out, "Examples");
    for (Str rest = str_of(command->examples); rest.size;) {
        Str line = str_split(&rest, '\n');
        output_printf(out, "  %.*s\n", (int)line.size, line.data);
    }
}
