/* Turns the library's options into getopt_long's. */
#include "cli/options.h"

#include <getopt.h>
#include <string.h>
#include <strings.h>

#include "cli/terminal.h"

/* getopt_long returns this plus the option's index for a long option, and OPERAND for what is no option. */
enum { FIRST_LONG_CODE = 256, OPERAND = 1, NAME_SIZE = 48 };

static const graphopt_option quiet_option = {"quiet", 'q', .heading = "General",
                                             .help = "print no summary and no progress"};
static const graphopt_option help_option = {"help", 'h', .heading = "General", .help = "show this help"};
static const graphopt_option version_option = {"version", .heading = "General", .help = "show the version"};

graphopt_status options_of(graphopt_session *session, const Command *command, Options *options)
{
    size_t count = 0;
    if (command->is_built_in) {
        options->items[count++] = &quiet_option;
    } else {
        TRY(explained(session, graphopt_choose_command(session, command->name)));
        while (count < MAX_OPTIONS - 2 && (options->items[count] = graphopt_option_at(session, count)))
            count++;
    }
    options->items[count++] = &help_option;
    options->items[count++] = &version_option;
    options->count = count;
    return GRAPHOPT_OK;
}

typedef struct Syntax {
    struct option longs[MAX_OPTIONS + 1];
    char shorts[2 * MAX_OPTIONS + 3];
} Syntax;

static void describe_syntax(const Options *options, Syntax *syntax)
{
    /* Operands come back in place, even under POSIXLY_CORRECT, and the messages are left to us. */
    *syntax = (Syntax){.shorts = "-:"};
    char *letters = syntax->shorts + strlen(syntax->shorts);
    for (size_t i = 0; i < options->count; i++) {
        const graphopt_option *option = options->items[i];
        int argument = option->value_name ? required_argument : optional_argument;
        syntax->longs[i] = (struct option){option->name, argument, NULL, FIRST_LONG_CODE + (int)i};
        if (option->letter) *letters++ = option->letter;
        if (option->letter && option->value_name) *letters++ = ':';
    }
}

static const graphopt_option *option_for_code(const Options *options, int code)
{
    for (size_t i = 0; i < options->count; i++)
        if (code == FIRST_LONG_CODE + (int)i || code == options->items[i]->letter) return options->items[i];
    return NULL;
}

static graphopt_status refuse_long_option(const Options *options, const char *word)
{
    char typed[300], spellings[MAX_OPTIONS][NAME_SIZE], longer[MAX_OPTIONS * (NAME_SIZE + 2)];
    snprintf(typed, sizeof typed, "%.*s", (int)strcspn(word, "="), word);
    const char *names[MAX_OPTIONS];
    size_t matches = 0, size = 0;
    for (size_t i = 0; i < options->count; i++) {
        snprintf(spellings[i], NAME_SIZE, "--%s", options->items[i]->name);
        names[i] = spellings[i];
        if (strncmp(names[i], typed, strlen(typed)) == 0)
            size += (size_t)snprintf(longer + size, sizeof longer - size, "%s%s", matches++ ? ", " : "",
                                     names[i]);
    }
    if (matches > 1) return refuse("'%s' could be any of %s", typed, longer);
    const char *guess = graphopt_nearest(typed, names, options->count);
    return guess ? refuse("unknown option '%s'; did you mean '%s'?", typed, guess)
                 : refuse("unknown option '%s'", typed);
}

static graphopt_status read_flag(const graphopt_option *option, const char *value, bool *flag)
{
    *flag = !value || strcasecmp(value, "true") == 0 || strcmp(value, "1") == 0;
    if (*flag || strcasecmp(value, "false") == 0 || strcmp(value, "0") == 0) return GRAPHOPT_OK;
    return refuse("--%s: expected true or false, not '%s'", option->name, value);
}

static graphopt_status take_option(graphopt_session *session, const graphopt_option *option, Request *request)
{
    if (option == &help_option) return read_flag(option, optarg, &request->wants_help);
    if (option == &version_option) return read_flag(option, optarg, &request->wants_version);
    return explained(session, graphopt_set(session, option->name, optarg));
}

graphopt_status parse_arguments(graphopt_session *session, const Command *command, int argc, char **argv,
                                Request *request)
{
    Options options;
    TRY(options_of(session, command, &options));
    Syntax syntax;
    describe_syntax(&options, &syntax);
    Operands *operands = &request->operands;
    optind = 0;
    for (int code; (code = getopt_long(argc, argv, syntax.shorts, syntax.longs, NULL)) != -1;) {
        const graphopt_option *option = option_for_code(&options, code);
        const char *word = argv[optind - 1];
        if (option)
            TRY(take_option(session, option, request));
        else if (code == OPERAND)
            operands->words[operands->count++] = word;
        else if (code == ':')
            return refuse("%s needs a value", word);
        else
            return optopt ? refuse("unknown option '-%c'", optopt) : refuse_long_option(&options, word);
    }
    for (int i = optind; i < argc; i++) operands->words[operands->count++] = argv[i];
    return GRAPHOPT_OK;
}
