/* graphopt generate KIND */
#include "cli/generate.h"

#include <string.h>

#include "cli/terminal.h"

static graphopt_status print_config_schema(graphopt_session *session)
{
    const char *schema;
    TRY(explained(session, graphopt_config_schema(session, &schema)));
    puts(schema);
    return GRAPHOPT_OK;
}

static const struct {
    const char *name;
    graphopt_status (*print)(graphopt_session *session);
} kinds[] = {
    {"bash", print_bash_completion},
    {"zsh", print_zsh_completion},
    {"man", print_man_page},
    {"config-schema", print_config_schema},
};

graphopt_status run_generate(graphopt_session *session, Operands operands)
{
    for (size_t i = 0; i < COUNT(kinds); i++)
        if (strcmp(kinds[i].name, operands.words[0]) == 0) return kinds[i].print(session);
    return refuse("cannot generate '%s'; choose %s", operands.words[0], command_find("generate")->usage);
}
