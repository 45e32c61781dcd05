/* The JSON Schema of a config. */
#include "base/json.h"
#include "lib/config.h"

static json_t *string_schema(const Option *option)
{
    if (!option->choice) return json_pack("{s:s}", "type", "string");
    json_t *choices = json_array();
    for (size_t i = 0; option->choice(i); i++) json_array_append_new(choices, json_string(option->choice(i)));
    return json_pack("{s:o}", "enum", choices);
}

static json_t *value_schema(const Option *option)
{
    switch (option->kind) {
    case OPTION_FLAG: return json_pack("{s:s}", "type", "boolean");
    case OPTION_INT:
        return json_pack("{s:s, s:I, s:o*}", "type", "integer", "minimum", (json_int_t)option->least,
                         "maximum", option->most ? json_integer(option->most) : NULL);
    case OPTION_REAL: return json_pack("{s:s, s:i}", "type", "number", "minimum", 0);
    case OPTION_LIST:
        return json_pack("{s:[s,s], s:o}", "type", "array", "string", "items", string_schema(option));
    case OPTION_REPEATED:
        return json_pack("{s:[s,s], s:o}", "type", "object", "array", "items", string_schema(option));
    case OPTION_TEXT:
    case OPTION_PATH: break;
    }
    return string_schema(option);
}

/* Takes over `properties`. */
static json_t *closed_object(json_t *properties)
{
    return json_pack("{s:s, s:b, s:o}", "type", "object", "additionalProperties", false, "properties",
                     properties);
}

static void add_to_pass(json_t *passes, const Option *option, Arena *arena)
{
    if (!json_object_get(passes, option->pass))
        json_object_set_new(passes, option->pass, closed_object(json_object()));
    json_t *properties = json_object_get(json_object_get(passes, option->pass), "properties");
    json_object_set_new(properties, option->name,
                        json_pack("{s:s}", "$ref", str_format(arena, "#/properties/%s", option->name).data));
}

static const char *description_of(const Setting *setting, Arena *arena)
{
    const char *help = setting->option->help, *number = setting_number_text(setting, arena);
    return number ? str_format(arena, "%s (default %s)", help, number).data : help;
}

json_t *config_schema(Arena *arena)
{
    json_t *properties = json_pack("{s:{s:s}}", "$schema", "type", "string"), *passes = json_object();
    Settings settings = configurable_settings(arena);
    for (size_t i = 0; i < settings.all.count; i++) {
        const Setting *setting = &settings.all.items[i];
        json_t *property = json_pack("{s:s}", "description", description_of(setting, arena));
        json_object_update(property, value_schema(setting->option));
        json_object_set_new(properties, setting->option->name, property);
        if (setting->option->pass) add_to_pass(passes, setting->option, arena);
    }
    json_object_set_new(properties, PASS_OPTIONS_KEY, closed_object(passes));

    json_t *schema = json_pack("{s:s, s:s}", "$schema", "https://json-schema.org/draft/2020-12/schema",
                               "title", "graphopt config");
    json_object_update(schema, closed_object(properties));
    return schema;
}
