/* Completion scripts for bash and zsh. */
#include "cli/generate.h"

static void write_choices(Output *out, const Option *option)
{
    for (size_t i = 0; option->choice(i); i++) output_printf(out, "%s%s", i ? " " : "", option->choice(i));
}

/* Both scripts end their `case` with the default command, which is listed first, under the pattern that
 * matches anything. */
static void write_cases(Output *out, void (*write_body)(Output *, const Settings *), Arena *arena)
{
    for (size_t i = 0; command_at(i); i++) {
        const Command *command = command_at(i + 1) ? command_at(i + 1) : &command_optimize;
        Settings settings = command_settings(command, arena);
        output_printf(out, "    %s)\n", command == &command_optimize ? "*" : command->name);
        write_body(out, &settings);
        output_write(out, STR("        ;;\n"));
    }
}

static void write_bash_body(Output *out, const Settings *settings)
{
    output_write(out, STR("        options='"));
    for (size_t i = 0; i < settings->all.count; i++)
        output_printf(out, "%s--%s", i ? " " : "", settings->all.items[i].option->name);
    output_write(out, STR("'\n"));
    for (size_t i = 0; i < settings->all.count; i++) {
        const Option *option = settings->all.items[i].option;
        if (!option->choice) continue;
        output_printf(out, "        [[ $previous != --%s ]] || choices='", option->name);
        write_choices(out, option);
        output_write(out, STR("'\n"));
    }
}

void write_bash_completion(Output *out, Arena *arena)
{
    output_write(out, STR("# Completion for bash, from `graphopt generate bash`.\n"
                          "_graphopt() {\n"
                          "    local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}\n"
                          "    local options choices=''\n"
                          "    # Bash splits --option=value into three words.\n"
                          "    [[ $word != = ]] || word=''\n"
                          "    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
                          "    case ${COMP_WORDS[1]} in\n"));
    write_cases(out, write_bash_body, arena);
    output_write(
        out, STR("    esac\n"
                 "    if [[ $choices ]]; then\n"
                 "        mapfile -t COMPREPLY < <(compgen -P \"${word%\"${word##*,}\"}\" -W \"$choices\" -- "
                 "\"${word##*,}\")\n"
                 "    elif [[ $word == -* ]]; then\n"
                 "        mapfile -t COMPREPLY < <(compgen -W \"$options\" -- \"$word\")\n"
                 "    elif ((COMP_CWORD == 1)); then\n"
                 "        mapfile -t COMPREPLY < <(compgen -f -W '"));
    for (size_t i = 0; command_at(i); i++) output_printf(out, "%s%s", i ? " " : "", command_at(i)->name);
    output_write(out, STR("' -- \"$word\")\n"
                          "    fi\n"
                          "}\n"
                          "complete -o filenames -o default -F _graphopt graphopt\n"));
}

/* Within single quotes, and within the brackets and colons of an _arguments specification. */
static void write_zsh_text(Output *out, const char *text)
{
    for (; *text; text++) {
        if (*text == '\'')
            output_write(out, STR("'\\''"));
        else
            output_printf(out, "%s%c", strchr("[]:\\", *text) ? "\\" : "", *text);
    }
}

static void write_zsh_option(Output *out, const Option *option, bool is_short)
{
    bool repeats = option->kind == OPTION_LIST || option->kind == OPTION_REPEATED;
    bool has_value = option->kind != OPTION_FLAG;
    output_printf(out, "            '%s", repeats ? "*" : "");
    if (is_short)
        output_printf(out, "-%c%s[", option->letter, has_value ? "+" : "");
    else
        output_printf(out, "--%s%s[", option->name, has_value ? "=" : "");
    write_zsh_text(out, option->help);
    output_write(out, STR("]"));
    if (has_value) {
        output_write(out, STR(":"));
        write_zsh_text(out, option->value_name);
        output_printf(out, ":%s", option->kind == OPTION_PATH ? "_files" : "");
    }
    if (option->choice) {
        output_printf(out, "%s", repeats ? "_values -s , value " : "(");
        write_choices(out, option);
        output_printf(out, "%s", repeats ? "" : ")");
    }
    output_write(out, STR("'\n"));
}

static void write_zsh_body(Output *out, const Settings *settings)
{
    output_write(out, STR("        specifications=(\n"));
    for (size_t i = 0; i < settings->all.count; i++) {
        const Option *option = settings->all.items[i].option;
        if (option->letter) write_zsh_option(out, option, true);
        write_zsh_option(out, option, false);
    }
    output_write(out, STR("        )\n"));
}

void write_zsh_completion(Output *out, Arena *arena)
{
    output_write(out, STR("#compdef graphopt\n"
                          "# Completion for zsh, from `graphopt generate zsh`.\n"
                          "local -a specifications subcommands=(\n"));
    for (size_t i = 0; command_at(i); i++) {
        output_printf(out, "    '%s:", command_at(i)->name);
        write_zsh_text(out, command_at(i)->summary);
        output_write(out, STR("'\n"));
    }
    output_write(out, STR(")\ncase $words[2] in\n"));
    write_cases(out, write_zsh_body, arena);
    output_write(out, STR("esac\n"
                          "(( CURRENT == 2 )) && _describe command subcommands\n"
                          "_arguments -s -S $specifications '*:file:_files'\n"));
}
