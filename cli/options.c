/* Turns option tables into getopt_long's. */
#include "cli/options.h"

#include <getopt.h>

#include "lib/suggest.h"
#include "lib/wording.h"

/* getopt_long returns this plus the setting's index for a long option, and OPERAND for what is no option. */
enum { FIRST_LONG_CODE = 256, OPERAND = 1 };

static struct option *long_options(const Settings *settings)
{
    struct option *table = NEW_ARRAY(settings->arena, struct option, settings->all.count + 1);
    for (size_t i = 0; i < settings->all.count; i++) {
        const Option *option = settings->all.items[i].option;
        int argument = option->kind == OPTION_FLAG ? optional_argument : required_argument;
        table[i] = (struct option){option->name, argument, NULL, FIRST_LONG_CODE + (int)i};
    }
    return table;
}

static const char *short_options(const Settings *settings)
{
    Buffer letters = {.arena = settings->arena};
    /* Operands come back in place, even under POSIXLY_CORRECT, and the messages are left to us. */
    buffer_add(&letters, STR("-:"));
    for (size_t i = 0; i < settings->all.count; i++) {
        const Option *option = settings->all.items[i].option;
        if (!option->letter) continue;
        buffer_add_char(&letters, option->letter);
        if (option->kind != OPTION_FLAG) buffer_add_char(&letters, ':');
    }
    buffer_add_char(&letters, '\0');
    return letters.data;
}

static Setting *setting_for_code(const Settings *settings, int code)
{
    if (code >= FIRST_LONG_CODE) return &settings->all.items[code - FIRST_LONG_CODE];
    Setting *setting = settings->all.items;
    while (setting->option->letter != code) setting++;
    return setting;
}

static Status refuse_long_option(const Settings *settings, Str word, Error *err)
{
    Suggestion guess = {.typed = str_split(&word, '=')};
    StrList longer = {0};
    for (size_t i = 0; i < settings->all.count; i++) {
        Str name = str_format(settings->arena, "--%s", settings->all.items[i].option->name);
        suggestion_consider(&guess, name);
        if (str_starts_with(name, guess.typed)) VEC_PUSH(settings->arena, &longer, name);
    }
    if (longer.count > 1)
        return fail(err, ST_USAGE, "'%.*s' could be any of %s", STR_ARG(guess.typed),
                    names_text(settings->arena, longer, SIZE_MAX));
    error_set(err, "unknown option '%.*s'", STR_ARG(guess.typed));
    return suggestion_append(&guess, err);
}

Status settings_parse(Settings *settings, int argc, char **argv, Error *err)
{
    const struct option *longs = long_options(settings);
    const char *shorts = short_options(settings);
    optind = 0;
    for (int code; (code = getopt_long(argc, argv, shorts, longs, NULL)) != -1;) {
        if (code == OPERAND) {
            VEC_PUSH(settings->arena, &settings->operands, str_of(argv[optind - 1]));
            continue;
        }
        if (code == ':') return fail(err, ST_USAGE, "%s needs a value", argv[optind - 1]);
        if (code == '?' && optopt) return fail(err, ST_USAGE, "unknown option '-%c'", optopt);
        if (code == '?') return refuse_long_option(settings, str_of(argv[optind - 1]), err);
        Setting *setting = setting_for_code(settings, code);

        setting->is_given = true;
        Status status = setting_assign(setting, settings->arena, optarg ? optarg : "true", err);
        if (status != ST_OK) return error_wrap(err, status, "--%s", setting->option->name);
    }
    for (int i = optind; i < argc; i++) VEC_PUSH(settings->arena, &settings->operands, str_of(argv[i]));
    return ST_OK;
}
