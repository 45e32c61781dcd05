/* Completion scripts for bash and zsh. */
#include "cli/generate.h"

#include <string.h>

#include "cli/options.h"
#include "cli/terminal.h"

static void print_choices(const graphopt_option *option)
{
    for (size_t i = 0; option->choice(i); i++) printf("%s%s", i ? " " : "", option->choice(i));
}

/* Both scripts end their `case` with the default command, which is listed first, under the pattern that
 * matches anything. */
static graphopt_status print_cases(graphopt_session *session, void (*print_body)(const Options *))
{
    for (size_t i = 0; command_at(i); i++) {
        const Command *command = command_at(i + 1) ? command_at(i + 1) : command_at(0);
        Options options;
        TRY(options_of(session, command, &options));
        printf("    %s)\n", command == command_at(0) ? "*" : command->name);
        print_body(&options);
        fputs("        ;;\n", stdout);
    }
    return GRAPHOPT_OK;
}

static void print_bash_body(const Options *options)
{
    fputs("        options='", stdout);
    for (size_t i = 0; i < options->count; i++) printf("%s--%s", i ? " " : "", options->items[i]->name);
    fputs("'\n", stdout);
    for (size_t i = 0; i < options->count; i++) {
        const graphopt_option *option = options->items[i];
        if (!option->choice) continue;
        printf("        [[ $previous != --%s ]] || choices='", option->name);
        print_choices(option);
        fputs("'\n", stdout);
    }
}

graphopt_status print_bash_completion(graphopt_session *session)
{
    fputs("# Completion for bash, from `graphopt generate bash`.\n"
          "_graphopt() {\n"
          "    local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}\n"
          "    local options choices=''\n"
          "    # Bash splits --option=value into three words.\n"
          "    [[ $word != = ]] || word=''\n"
          "    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
          "    case ${COMP_WORDS[1]} in\n",
          stdout);
    TRY(print_cases(session, print_bash_body));
    fputs("    esac\n"
          "    if [[ $choices ]]; then\n"
          "        mapfile -t COMPREPLY < <(compgen -P \"${word%\"${word##*,}\"}\" -W \"$choices\" -- "
          "\"${word##*,}\")\n"
          "    elif [[ $word == -* ]]; then\n"
          "        mapfile -t COMPREPLY < <(compgen -W \"$options\" -- \"$word\")\n"
          "    elif ((COMP_CWORD == 1)); then\n"
          "        mapfile -t COMPREPLY < <(compgen -f -W '",
          stdout);
    for (size_t i = 0; command_at(i); i++) printf("%s%s", i ? " " : "", command_at(i)->name);
    fputs("' -- \"$word\")\n"
          "    fi\n"
          "}\n"
          "complete -o filenames -o default -F _graphopt graphopt\n",
          stdout);
    return GRAPHOPT_OK;
}

/* Within single quotes, and within the brackets and colons of an _arguments specification. */
static void print_zsh_text(const char *text)
{
    for (; *text; text++) {
        if (*text == '\'')
            fputs("'\\''", stdout);
        else
            printf("%s%c", strchr("[]:\\", *text) ? "\\" : "", *text);
    }
}

static void print_zsh_option(const graphopt_option *option, bool is_short)
{
    bool repeats = option->repeats;
    bool has_value = option->value_name != NULL;
    printf("            '%s", repeats ? "*" : "");
    if (is_short)
        printf("-%c%s[", option->letter, has_value ? "+" : "");
    else
        printf("--%s%s[", option->name, has_value ? "=" : "");
    print_zsh_text(option->help);
    fputs("]", stdout);
    if (has_value) {
        fputs(":", stdout);
        print_zsh_text(option->value_name);
        printf(":%s", option->is_path ? "_files" : "");
    }
    if (option->choice) {
        printf("%s", repeats ? "_values -s , value " : "(");
        print_choices(option);
        printf("%s", repeats ? "" : ")");
    }
    fputs("'\n", stdout);
}

static void print_zsh_body(const Options *options)
{
    fputs("        specifications=(\n", stdout);
    for (size_t i = 0; i < options->count; i++) {
        const graphopt_option *option = options->items[i];
        if (option->letter) print_zsh_option(option, true);
        print_zsh_option(option, false);
    }
    fputs("        )\n", stdout);
}

graphopt_status print_zsh_completion(graphopt_session *session)
{
    fputs("#compdef graphopt\n"
          "# Completion for zsh, from `graphopt generate zsh`.\n"
          "local -a specifications subcommands=(\n",
          stdout);
    for (size_t i = 0; command_at(i); i++) {
        printf("    '%s:", command_at(i)->name);
        print_zsh_text(command_at(i)->summary);
        fputs("'\n", stdout);
    }
    fputs(")\ncase $words[2] in\n", stdout);
    TRY(print_cases(session, print_zsh_body));
    fputs("esac\n"
          "(( CURRENT == 2 )) && _describe command subcommands\n"
          "_arguments -s -S $specifications '*:file:_files'\n",
          stdout);
    return GRAPHOPT_OK;
}
