/* Turns words into the values of options. */
#include "lib/options.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "base/checked.h"
#include "lib/suggest.h"
#include "lib/text_file.h"
#include "lib/wording.h"

static void *default_values(Arena *arena, const OptionGroup *group)
{
    return group->defaults ? arena_copy(arena, group->defaults, 1, group->size)
                           : arena_alloc(arena, 1, group->size);
}

void settings_add_group(Settings *settings, const OptionGroup *group)
{
    void *values = default_values(settings->arena, group);
    for (const Option *option = group->options; option->name; option++)
        VEC_PUSH(settings->arena, &settings->all, (Setting){option, group, values, false});
}

const void *settings_values(const Settings *settings, const OptionGroup *group)
{
    for (size_t i = 0; i < settings->all.count; i++)
        if (settings->all.items[i].group == group) return settings->all.items[i].values;
    return default_values(settings->arena, group);
}

Setting *settings_find(const Settings *settings, const char *name)
{
    for (size_t i = 0; i < settings->all.count; i++)
        if (strcmp(settings->all.items[i].option->name, name) == 0) return &settings->all.items[i];
    return NULL;
}

const char *setting_number_text(const Setting *setting, Arena *arena)
{
    const Option *option = setting->option;
    const void *field = setting_field(setting);
    if (strstr(option->help, "; default ")) return NULL;
    if (option->kind == OPTION_INT && *(const int64_t *)field > 0)
        return str_format(arena, "%" PRId64, *(const int64_t *)field).data;
    if (option->kind == OPTION_REAL && *(const double *)field > 0)
        return str_format(arena, "%g", *(const double *)field).data;
    return NULL;
}

static Status parse_flag(const char *text, bool *value, Error *err)
{
    *value = strcasecmp(text, "true") == 0 || strcmp(text, "1") == 0;
    if (*value || strcasecmp(text, "false") == 0 || strcmp(text, "0") == 0) return ST_OK;
    return fail(err, ST_USAGE, "expected true or false, not '%s'", text);
}

static Status parse_int(const Option *option, const char *text, int64_t *value, Error *err)
{
    static const char suffixes[] = "KMG";
    char *end;
    errno = 0;
    *value = strtoll(text, &end, 10);
    bool valid = end != text && errno == 0;
    if (valid && *end) {
        const char *suffix = strchr(suffixes, toupper((unsigned char)*end));
        valid = suffix && !end[1] && checked_mul(*value, (int64_t)1024 << (10 * (suffix - suffixes)), value);
    }
    if (valid && *value >= option->least && (!option->most || *value <= option->most)) return ST_OK;
    if (!option->most)
        return fail(err, ST_USAGE, "expected a whole number of at least %" PRId64 ", not '%s'", option->least,
                    text);
    return fail(err, ST_USAGE, "expected a whole number from %" PRId64 " to %" PRId64 ", not '%s'",
                option->least, option->most, text);
}

static Status parse_real(const char *text, double *value, Error *err)
{
    char *end;
    *value = strtod(text, &end);
    if (end != text && !*end && isfinite(*value) && *value >= 0) return ST_OK;
    return fail(err, ST_USAGE, "expected a number of at least 0, not '%s'", text);
}

static Status check_choice(const Option *option, Str value, Arena *arena, Error *err)
{
    if (!option->choice) return ST_OK;
    Suggestion guess = {.typed = value};
    StrList choices = {0};
    for (size_t i = 0; option->choice(i); i++) {
        if (str_is(value, option->choice(i))) return ST_OK;
        suggestion_consider(&guess, str_of(option->choice(i)));
        VEC_PUSH(arena, &choices, str_of(option->choice(i)));
    }
    if (!guess.best.data)
        return fail(err, ST_USAGE, "'%.*s' is none of %s", STR_ARG(value),
                    names_text(arena, choices, SIZE_MAX));
    error_set(err, "unknown value '%.*s'", STR_ARG(value));
    return suggestion_append(&guess, err);
}

static Status parse_list(const Option *option, const char *text, StrList *list, Arena *arena, Error *err)
{
    Str items = str_of(text);
    if (text[0] == '@') TRY(text_file_read(arena, text + 1, &items, err));
    size_t first = list->count;
    split_items(arena, items, ',', list);
    if (text[0] == '@' && list->count == first)
        return fail(err, ST_USAGE, "%s lists nothing", input_name(text + 1));
    for (size_t i = first; i < list->count; i++) TRY(check_choice(option, list->items[i], arena, err));
    return ST_OK;
}

static Status assign(const Option *option, void *field, Arena *arena, const char *text, Error *err)
{
    switch (option->kind) {
    case OPTION_FLAG: return parse_flag(text, field, err);
    case OPTION_INT: return parse_int(option, text, field, err);
    case OPTION_REAL: return parse_real(text, field, err);
    case OPTION_LIST: return parse_list(option, text, field, arena, err);
    case OPTION_REPEATED: VEC_PUSH(arena, (StrList *)field, str_of(text)); return ST_OK;
    case OPTION_PATH:
        if (!*text) return fail(err, ST_USAGE, "the path is empty");
        break;
    case OPTION_TEXT: break;
    }
    *(const char **)field = text;
    return check_choice(option, str_of(text), arena, err);
}

/* A refused value leaves the option as it was. */
Status setting_assign(Setting *setting, Arena *arena, const char *text, Error *err)
{
    static const size_t sizes[] = {
        [OPTION_FLAG] = sizeof(bool),       [OPTION_INT] = sizeof(int64_t), [OPTION_REAL] = sizeof(double),
        [OPTION_TEXT] = sizeof(char *),     [OPTION_PATH] = sizeof(char *), [OPTION_LIST] = sizeof(StrList),
        [OPTION_REPEATED] = sizeof(StrList)};
    void *field = setting_field(setting);
    char before[sizeof(StrList)];
    memcpy(before, field, sizes[setting->option->kind]);
    Status status = assign(setting->option, field, arena, text, err);
    if (status == ST_OK && setting->option->load)
        status = setting->option->load(text, setting->values, arena, err);
    if (status != ST_OK) memcpy(field, before, sizes[setting->option->kind]);
    return status;
}
