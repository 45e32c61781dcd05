/* Reads a recipe. It takes a little more than transform_graph did: commas between transforms, single quotes,
 * and the backslashes that a script leaves at the ends of quoted lines. */
#include "passes/transforms/recipe.h"

#include <stdlib.h>
#include <strings.h>

static bool is_among(char c, const char *set)
{
    return c != '\0' && strchr(set, c);
}

static Str take(Str *rest, size_t size)
{
    Str taken = {rest->data, size};
    *rest = str_drop(*rest, size);
    return taken;
}

static void skip(Str *rest, const char *set)
{
    while (rest->size && is_among(rest->data[0], set)) take(rest, 1);
}

static Str take_until(Str *rest, const char *set)
{
    size_t size = 0;
    while (size < rest->size && !is_among(rest->data[size], set)) size++;
    return take(rest, size);
}

/* A backslash hides the next character, and both stay in the value. */
static Str take_quoted(Str *rest, char quote)
{
    size_t size = 0;
    while (size < rest->size && rest->data[size] != quote)
        size += rest->data[size] == '\\' && size + 1 < rest->size ? 2 : 1;
    return take(rest, size);
}

#define BLANKS " \t\r\n\\"
#define PUNCTUATION BLANKS ",()=\"'"

static bool accept(Str *rest, char c)
{
    skip(rest, BLANKS);
    return rest->size && rest->data[0] == c && take(rest, 1).size;
}

static Status expected(const char *what, Str rest, Error *err)
{
    enum { SHOWN = 30 };
    if (!rest.size) return fail(err, ST_USAGE, "expected %s at the end", what);
    return fail(err, ST_USAGE, "expected %s at '%.*s'", what, (int)(rest.size < SHOWN ? rest.size : SHOWN),
                rest.data);
}

static Status parse_argument(Str *rest, Argument *argument, Error *err)
{
    argument->key = take_until(rest, PUNCTUATION);
    if (!argument->key.size) return expected("a parameter or ')'", *rest, err);
    if (!accept(rest, '=')) return expected("'='", *rest, err);
    const char *quote = accept(rest, '"') ? "\"" : accept(rest, '\'') ? "'" : NULL;
    argument->value = quote ? take_quoted(rest, *quote) : take_until(rest, PUNCTUATION);
    if (quote && !accept(rest, *quote)) return expected("a closing quote", *rest, err);
    if (!quote && !argument->value.size) return expected("a value", *rest, err);
    skip(rest, "\"'"); /* transform_graph overlooks stray ones here */
    return ST_OK;
}

Status recipe_parse(Arena *arena, Str text, Recipe *recipe, Error *err)
{
    for (skip(&text, BLANKS ","); text.size; skip(&text, BLANKS ",")) {
        Step step = {.name = take_until(&text, PUNCTUATION)};
        if (!step.name.size) return expected("the name of a transform", text, err);
        for (bool is_open = accept(&text, '('); is_open;) {
            skip(&text, BLANKS ",");
            if (accept(&text, ')')) break;
            Argument argument;
            TRY(parse_argument(&text, &argument, err));
            VEC_PUSH(arena, &step.arguments, argument);
        }
        VEC_PUSH(arena, recipe, step);
    }
    return ST_OK;
}

StrList step_values(Arena *arena, const Step *step, const char *key)
{
    StrList values = {0};
    for (size_t i = 0; i < step->arguments.count; i++)
        if (str_is(step->arguments.items[i].key, key))
            VEC_PUSH(arena, &values, step->arguments.items[i].value);
    return values;
}

Status step_text(const Step *step, const char *key, Str *value, Error *err)
{
    bool is_given = false;
    for (size_t i = 0; i < step->arguments.count; i++) {
        if (!str_is(step->arguments.items[i].key, key)) continue;
        if (is_given) return fail(err, ST_USAGE, "%s is given twice", key);
        is_given = true;
        *value = step->arguments.items[i].value;
    }
    return ST_OK;
}

Status step_required(const Step *step, const char *key, Str *value, Error *err)
{
    *value = (Str){0};
    TRY(step_text(step, key, value, err));
    return value->size ? ST_OK : fail(err, ST_USAGE, "%s is missing", key);
}

Status step_count(const Step *step, const char *key, int64_t *value, Error *err)
{
    Str text = {0};
    TRY(step_text(step, key, &text, err));
    if (!text.data) return ST_OK;
    char digits[32] = "", *end;
    if (text.size < sizeof digits) memcpy(digits, text.data, text.size);
    long long count = strtoll(digits, &end, 10);
    if (end == digits || *end)
        return fail(err, ST_USAGE, "%s must be a number, not '%.*s'", key, STR_ARG(text));
    *value = count < 0 ? 0 : count;
    return ST_OK;
}

static bool is_in_any_case(Str text, const char *word)
{
    return text.size == strlen(word) && strncasecmp(text.data, word, text.size) == 0;
}

Status step_flag(const Step *step, const char *key, bool *value, Error *err)
{
    Str text = {0};
    TRY(step_text(step, key, &text, err));
    if (!text.data) return ST_OK;
    *value = is_in_any_case(text, "true") || str_is(text, "1");
    if (*value || is_in_any_case(text, "false") || str_is(text, "0")) return ST_OK;
    return fail(err, ST_USAGE, "%s must be true or false, not '%.*s'", key, STR_ARG(text));
}
