/* A config's keys are the long options. Its values become the words that the command line would have had,
 * so that both go through one parser. */
#include "lib/config.h"

#include "base/json.h"
#include "base/map.h"
#include "lib/suggest.h"
#include "lib/text_file.h"

typedef struct ConfigOptions {
    const char *path;
} ConfigOptions;

const OptionGroup config_options = {
    .title = "General",
    .size = sizeof(ConfigOptions),
    .options =
        (const Option[]){
            {"config", OPTION_PATH, offsetof(ConfigOptions, path), "FILE", .command_line_only = true,
             .help = "read options from a JSON file; the command line wins"},
            {0},
        },
};

typedef struct Reader {
    Settings *settings;
    Settings known; /* one file may serve several commands, so a key of another is checked but not used */
    Arena *arena;
    Error *err;
} Reader;

Settings configurable_settings(Arena *arena)
{
    Settings known = {.arena = arena};
    for (size_t i = 0; command_by_index(i); i++) {
        Settings settings = command_settings(command_by_index(i), arena);
        if (!settings_find(&settings, "config")) continue;
        for (size_t j = 0; j < settings.all.count; j++) {
            Setting setting = settings.all.items[j];
            if (!setting.option->command_line_only && !settings_find(&known, setting.option->name))
                VEC_PUSH(arena, &known.all, setting);
        }
    }
    return known;
}

/* A string stands for itself, and anything else for its JSON text. */
static const char *word_of(Arena *arena, const json_t *value)
{
    if (json_is_string(value)) return str_copy(arena, str_of(json_string_value(value))).data;
    return json_text(arena, value, JSON_COMPACT).data;
}

static Status read_list(const Reader *r, Setting *setting, const json_t *array)
{
    for (size_t i = 0; i < json_array_size(array); i++) {
        const json_t *item = json_array_get(array, i);
        if (!json_is_string(item)) return fail(r->err, ST_USAGE, "expected an array of strings");
        TRY(setting_assign(setting, r->arena, word_of(r->arena, item), r->err));
    }
    return ST_OK;
}

/* The command line wins name by name. */
static Status read_assignments(const Reader *r, Setting *setting, json_t *object)
{
    const StrList *words = setting_field(setting);
    Map given = {.arena = r->arena};
    for (size_t i = 0; i < words->count; i++) {
        Str word = words->items[i];
        *map_slot(&given, str_split(&word, '=')) = setting;
    }
    const char *name;
    json_t *value;
    json_object_foreach(object, name, value) {
        if (map_get(&given, str_of(name))) continue;
        Str word = str_format(r->arena, "%s=%s", name, word_of(r->arena, value));
        TRY(setting_assign(setting, r->arena, word.data, r->err));
    }
    return ST_OK;
}

static Status read_value(const Reader *r, Setting *setting, json_t *value)
{
    const char *expected = NULL;
    switch (setting->option->kind) {
    case OPTION_FLAG: expected = json_is_boolean(value) ? NULL : "true or false"; break;
    case OPTION_INT: expected = json_is_integer(value) ? NULL : "a whole number"; break;
    case OPTION_REAL: expected = json_is_number(value) ? NULL : "a number"; break;
    case OPTION_TEXT:
    case OPTION_PATH: expected = json_is_string(value) ? NULL : "a string"; break;
    case OPTION_LIST:
        if (json_is_array(value)) return read_list(r, setting, value);
        expected = json_is_string(value) ? NULL : "an array of strings";
        break;
    case OPTION_REPEATED:
        if (json_is_array(value)) return read_list(r, setting, value);
        if (json_is_object(value)) return read_assignments(r, setting, value);
        expected = "an object of names and values";
        break;
    }
    if (expected) return fail(r->err, ST_USAGE, "expected %s", expected);
    return setting_assign(setting, r->arena, word_of(r->arena, value), r->err);
}

static bool belongs_to(const Option *option, const char *pass)
{
    return !pass || (option->pass && strcmp(option->pass, pass) == 0);
}

static Status refuse_key(const Reader *r, const char *key, const char *pass)
{
    Suggestion guess = {.typed = str_of(key)};
    if (!pass) suggestion_consider(&guess, STR(PASS_OPTIONS_KEY));
    for (size_t i = 0; i < r->known.all.count; i++) {
        const Option *option = r->known.all.items[i].option;
        if (belongs_to(option, pass)) suggestion_consider(&guess, str_of(option->name));
    }
    error_set(r->err, "unknown key '%s'", key);
    return suggestion_append(&guess, r->err);
}

/* `pass` is NULL at the top level. */
static Status read_key(const Reader *r, const char *key, json_t *value, const char *pass)
{
    Setting *unused = settings_find(&r->known, key);
    if (!unused || !belongs_to(unused->option, pass)) return refuse_key(r, key, pass);
    if (unused->is_given) return fail(r->err, ST_USAGE, "'%s' is set twice", key);
    unused->is_given = true;

    Setting *setting = settings_find(r->settings, key);
    if (!setting || (setting->is_given && !json_is_object(value))) setting = unused;
    Status status = read_value(r, setting, value);
    return status == ST_OK ? ST_OK : error_wrap(r->err, status, "%s", key);
}

static Status read_one_pass(const Reader *r, const char *pass, json_t *object)
{
    Suggestion guess = {.typed = str_of(pass)};
    for (size_t i = 0; i < r->known.all.count; i++) {
        const char *owner = r->known.all.items[i].option->pass;
        if (owner) suggestion_consider(&guess, str_of(owner));
    }
    if (!str_is(guess.best, pass)) {
        error_set(r->err, "no pass named '%s' has options", pass);
        return suggestion_append(&guess, r->err);
    }
    if (!json_is_object(object)) return fail(r->err, ST_USAGE, "%s: expected an object", pass);

    const char *key;
    json_t *value;
    json_object_foreach(object, key, value) {
        Status status = read_key(r, key, value, pass);
        if (status != ST_OK) return error_wrap(r->err, status, "%s", pass);
    }
    return ST_OK;
}

static Status read_passes(const Reader *r, json_t *passes)
{
    if (!json_is_object(passes)) return fail(r->err, ST_USAGE, PASS_OPTIONS_KEY ": expected an object");
    const char *pass;
    json_t *object;
    json_object_foreach(passes, pass, object) {
        Status status = read_one_pass(r, pass, object);
        if (status != ST_OK) return error_wrap(r->err, status, PASS_OPTIONS_KEY);
    }
    return ST_OK;
}

static Status read_document(const Reader *r, json_t *document)
{
    if (!json_is_object(document)) return fail(r->err, ST_USAGE, "expected an object");
    const char *key;
    json_t *value;
    json_object_foreach(document, key, value) {
        if (strcmp(key, PASS_OPTIONS_KEY) == 0)
            TRY(read_passes(r, value));
        else if (strcmp(key, "$schema") != 0)
            TRY(read_key(r, key, value, NULL));
    }
    return ST_OK;
}

Status config_parse(Settings *settings, Str text, Error *err)
{
    if (!text.size) return fail(err, ST_USAGE, "the file is empty");
    json_t *document;
    TRY(json_parse(text, JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, ST_USAGE, &document, err));

    Reader reader = {settings, configurable_settings(settings->arena), settings->arena, err};
    Status status = read_document(&reader, document);
    json_decref(document);
    return status;
}

Status config_apply(Settings *settings, Error *err)
{
    const char *path = ((const ConfigOptions *)settings_values(settings, &config_options))->path;
    if (!path) return ST_OK;
    Str text;
    TRY(text_file_read(settings->arena, path, &text, err));
    Status status = config_parse(settings, text, err);
    return status == ST_OK ? ST_OK : error_wrap(err, status, "%s", path);
}
