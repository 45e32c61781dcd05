/* Lays out --help. */
#include "cli/help.h"

#include <string.h>
#include <unistd.h>

#include "cli/options.h"
#include "cli/terminal.h"

enum { PAGE_WIDTH = 80, HELP_COLUMN = 29 };

Phrase usage_line(const Command *command)
{
    Phrase usage;
    bool is_named = command != command_at(0);
    snprintf(usage.text, sizeof usage.text, "graphopt %s%s%s [OPTION]...", is_named ? command->name : "",
             is_named ? " " : "", command->usage);
    return usage;
}

Phrase option_term(const graphopt_option *option)
{
    Phrase term;
    const char letter[] = {'-', option->letter, ',', ' ', '\0'};
    snprintf(term.text, sizeof term.text, "%s--%s%s%s", option->letter ? letter : "", option->name,
             option->value_name ? " " : "", option->value_name ? option->value_name : "");
    return term;
}

Phrase option_help(const graphopt_option *option)
{
    Phrase help;
    if (option->default_value)
        snprintf(help.text, sizeof help.text, "%s (default %s)", option->help, option->default_value);
    else
        snprintf(help.text, sizeof help.text, "%s", option->help);
    return help;
}

Span span_of(const char *text)
{
    return (Span){text, (int)strlen(text)};
}

Span take_until(Span *rest, char separator)
{
    const char *end = memchr(rest->text, separator, (size_t)rest->size);
    Span taken = {rest->text, end ? (int)(end - rest->text) : rest->size};
    int passed = taken.size + (end != NULL);
    *rest = (Span){rest->text + passed, rest->size - passed};
    return taken;
}

/* Continues a line that has reached column `indent`. */
static void print_wrapped(Span text, int indent)
{
    for (int column = indent; text.size;) {
        Span word = take_until(&text, ' ');
        if (column > indent && column + 1 + word.size > PAGE_WIDTH) {
            printf("\n%*s", indent, "");
            column = indent;
        }
        printf("%s%.*s", column > indent ? " " : "", word.size, word.text);
        column += (column > indent) + word.size;
    }
    putchar('\n');
}

static void print_heading(const char *title)
{
    printf("\n%s%s:%s\n", color_code(STDOUT_FILENO, COLOR_BOLD), title,
           color_code(STDOUT_FILENO, COLOR_NONE));
}

static void print_option(const graphopt_option *option)
{
    int width = printf("  %s%s", option->letter ? "" : "    ", option_term(option).text);
    if (width + 2 > HELP_COLUMN)
        printf("\n%*s", HELP_COLUMN, "");
    else
        printf("%*s", HELP_COLUMN - width, "");
    Phrase help = option_help(option);
    print_wrapped(span_of(help.text), HELP_COLUMN);
}

static void print_commands(void)
{
    print_heading("Commands, each with its own --help");
    for (size_t i = 0; command_at(i); i++) printf("  %-12s%s\n", command_at(i)->name, command_at(i)->summary);
}

/* Prints all the options with the heading of this one, unless an earlier one has it. */
static void print_section_from(const Options *options, size_t first)
{
    const char *heading = options->items[first]->heading;
    for (size_t i = 0; i < options->count; i++) {
        if (strcmp(heading, options->items[i]->heading) != 0) continue;
        if (i < first) return;
        if (i == first) print_heading(heading);
        print_option(options->items[i]);
    }
}

graphopt_status print_help(graphopt_session *session, const Command *command)
{
    Options options;
    TRY(options_of(session, command, &options));
    bool is_main_page = command == command_at(0);
    printf("Usage: %s\n", usage_line(command).text);
    if (is_main_page) puts("   or: graphopt COMMAND [ARGUMENT]...");
    for (Span rest = span_of(command->description); rest.size;) {
        putchar('\n');
        print_wrapped(take_until(&rest, '\n'), 0);
    }
    if (is_main_page) print_commands();

    for (size_t i = 0; i < options.count; i++) print_section_from(&options, i);

    print_heading("Examples");
    for (Span rest = span_of(command->examples); rest.size;) {
        Span line = take_until(&rest, '\n');
        printf("  %.*s\n", line.size, line.text);
    }
    return GRAPHOPT_OK;
}
