/* From a command line to a command. */
#include "cli/command.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/help.h"
#include "cli/options.h"
#include "cli/terminal.h"

enum { MAX_COMMANDS = 32 };

/* A first word that is no command is the model to optimize, unless there is no such file and it is a near
 * miss. */
static graphopt_status check_not_misspelt(const char *word)
{
    if (strpbrk(word, "./-")) return GRAPHOPT_OK;
    const char *names[MAX_COMMANDS];
    size_t count = 0;
    for (; count < MAX_COMMANDS && command_at(count); count++) names[count] = command_at(count)->name;
    const char *guess = graphopt_nearest(word, names, count);
    if (!guess || access(word, F_OK) == 0) return GRAPHOPT_OK;
    return refuse("'%s' is neither a command nor a file; did you mean '%s'?", word, guess);
}

static graphopt_status check_operands(const Command *command, Operands operands)
{
    if (operands.count < (size_t)command->least_operands)
        return refuse("an operand is missing; usage: %s", usage_line(command).text);
    if (command->most_operands != ANY_NUMBER && operands.count > (size_t)command->most_operands)
        return refuse("unexpected operand '%s'; usage: %s", operands.words[command->most_operands],
                      usage_line(command).text);
    return GRAPHOPT_OK;
}

static graphopt_status obey(graphopt_session *session, const Command *command, const Request *request)
{
    if (request->wants_help) return print_help(session, command);
    if (request->wants_version) {
        printf("graphopt %s\n", graphopt_version());
        return GRAPHOPT_OK;
    }
    Operands operands = request->operands;
    TRY(check_operands(command, operands));
    if (command->run) return command->run(session, operands);
    return explained(session, graphopt_execute(session, operands.words, operands.count));
}

static graphopt_status invoke(graphopt_session *session, Terminal *terminal, const Command *command, int argc,
                              char **argv)
{
    terminal->colors_signs = command == command_find("diff");
    Request request = {.operands.words = (const char **)calloc((size_t)argc, sizeof(char *))};
    if (!request.operands.words) return explained(session, GRAPHOPT_NO_MEMORY);
    graphopt_status status = parse_arguments(session, command, argc, argv, &request);
    if (status == GRAPHOPT_OK) status = obey(session, command, &request);
    free((void *)request.operands.words);
    return status;
}

static graphopt_status dispatch(graphopt_session *session, Terminal *terminal, int argc, char **argv)
{
    if (argc > 0 && strcmp(basename(argv[0]), "transform_graph") == 0)
        return invoke(session, terminal, command_find("transform"), argc, argv);
    if (argc < 2) return refuse("usage: graphopt INPUT -o OUTPUT; graphopt --help says more");

    if (strcmp(argv[1], "help") == 0) {
        const Command *subject = argc > 2 ? command_find(argv[2]) : NULL;
        return print_help(session, subject ? subject : command_at(0));
    }
    const Command *command = command_find(argv[1]);
    if (command) return invoke(session, terminal, command, argc - 1, argv + 1);
    TRY(check_not_misspelt(argv[1]));
    return invoke(session, terminal, command_at(0), argc, argv);
}

int command_line_run(graphopt_session *session, int argc, char **argv)
{
    Terminal terminal = {0};
    graphopt_set_callback(session, terminal_show, &terminal);
    graphopt_status status = terminal_close(&terminal, dispatch(session, &terminal, argc, argv));
    graphopt_set_callback(session, NULL, NULL);
    return status == GRAPHOPT_NO_MEMORY ? GRAPHOPT_IO : (int)status;
}
