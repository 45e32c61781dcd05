/* The man page: each command's --help in roff, and what holds for all of them. */
#include <string.h>

#include "cli/generate.h"
#include "cli/help.h"
#include "cli/options.h"
#include "cli/terminal.h"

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

/* Text that roff leaves as it is, unless it starts a line with a dot. */
static void print_text(Span text)
{
    for (int i = 0; i < text.size; i++) {
        switch (text.text[i]) {
        case '-': fputs("\\-", stdout); break;
        case '\\': fputs("\\e", stdout); break;
        case '\'': fputs("\\(aq", stdout); break;
        default: putchar(text.text[i]);
        }
    }
}

static void print_line(Span text)
{
    if (text.size && strchr(".'", text.text[0])) fputs("\\&", stdout);
    print_text(text);
    putchar('\n');
}

static void print_entry(const char *term, const char *meaning)
{
    fputs(".TP\n.B\n", stdout);
    print_line(span_of(term));
    print_line(span_of(meaning));
}

static bool has_option(const Options *options, const graphopt_option *option)
{
    for (size_t i = 0; i < options->count; i++)
        if (strcmp(options->items[i]->name, option->name) == 0 &&
            strcmp(options->items[i]->help, option->help) == 0)
            return true;
    return false;
}

/* Options that are `described` already are only named. */
static void print_options(const Options *options, const Options *described)
{
    for (size_t i = 0; i < options->count; i++)
        if (!has_option(described, options->items[i]))
            print_entry(option_term(options->items[i]).text, option_help(options->items[i]).text);
    size_t named = 0;
    for (size_t i = 0; i < options->count; i++) {
        if (!has_option(described, options->items[i])) continue;
        printf("%s \\-\\-", named++ ? "," : ".PP\nAs for optimize:");
        print_text(span_of(options->items[i]->name));
    }
    if (named) putchar('\n');
}

static graphopt_status print_commands(graphopt_session *session)
{
    Options options, described = {0};
    for (size_t i = 0; command_at(i); i++) {
        printf(".SS %s\n", command_at(i)->name);
        for (Span rest = span_of(command_at(i)->description); rest.size;) {
            print_line(take_until(&rest, '\n'));
            if (rest.size) puts(".PP");
        }
        TRY(options_of(session, command_at(i), &options));
        print_options(&options, &described);
        if (i == 0) described = options;
    }
    return GRAPHOPT_OK;
}

graphopt_status print_man_page(graphopt_session *session)
{
    printf(".\\\" Made by `graphopt generate man`; `make generated` brings it up to date.\n"
           ".TH GRAPHOPT 1 \"\" \"graphopt %s\"\n"
           ".nh\n.ad l\n"
           ".SH NAME\ngraphopt \\- optimize TensorFlow graphs\n"
           ".SH SYNOPSIS\n.nf\n",
           graphopt_version());
    for (size_t i = 0; command_at(i); i++) print_line(span_of(usage_line(command_at(i)).text));

    puts(".fi\n.SH DESCRIPTION\n"
         "Options may follow operands. Results go to standard output; the summary, progress and\n"
         "errors go to standard error.");
    TRY(print_commands(session));

    puts(".SH PASSES");
    const char *name, *help;
    for (size_t i = 0; (name = graphopt_pass_at(i, &help)); i++) print_entry(name, help);

    puts(".SH EXAMPLES\nThe models are those of share/graphopt/examples.\n.PP\n.EX");
    for (size_t i = 0; command_at(i); i++)
        for (Span rest = span_of(command_at(i)->examples); rest.size;) print_line(take_until(&rest, '\n'));
    puts(".EE");
    fputs(closing_sections, stdout);
    return GRAPHOPT_OK;
}
