/* compile-rules FILE...                 prints C for these .rules and .target files
 * compile-rules --page PAGE FILE...     prints the page with its tables brought up to date */
#include <stdio.h>

#include "base/buffer.h"
#include "passes/rules/parse.h"
#include "scripts/rule_compiler/compiler.h"

static Status read_text(Arena *arena, const char *path, Str *text, Error *err)
{
    FILE *file = fopen(path, "r");
    if (!file) return fail(err, ST_IO, "cannot open %s", path);
    Buffer bytes = {.arena = arena};
    for (int c = getc(file); c != EOF; c = getc(file)) buffer_add_char(&bytes, (char)c);
    fclose(file);
    *text = buffer_str(&bytes);
    return ST_OK;
}

static Status read_source(Arena *arena, const char *path, Source *source, Error *err)
{
    Str text, base = str_of(basename(path));
    TRY(read_text(arena, path, &text, err));
    if (parse_own_rules(arena, text, &source->content, err) != ST_OK)
        return error_wrap(err, ST_INVALID, "%s", path);
    source->content.name = str_copy(arena, str_split(&base, '.')).data;
    source->content.rules.path = path;
    source->is_target = str_is(base, "target");
    return ST_OK;
}

static Status compile(Arena *arena, int count, char **arguments, Error *err)
{
    Str page = {0};
    int first = count > 1 && strcmp(arguments[0], "--page") == 0 ? 2 : 0;
    if (first) TRY(read_text(arena, arguments[1], &page, err));
    Source *sources = NEW_ARRAY(arena, Source, count);
    for (int i = first; i < count; i++) TRY(read_source(arena, arguments[i], &sources[i - first], err));
    if (first)
        TRY(print_page(page, sources, count - first, err));
    else
        print_as_c(sources, count);
    return fflush(stdout) == 0 && !ferror(stdout) ? ST_OK : fail(err, ST_IO, "cannot write the result");
}

int main(int argc, char **argv)
{
    Arena arena = {0};
    Error err;
    Status status = compile(&arena, argc - 1, argv + 1, &err);
    if (status != ST_OK) fprintf(stderr, "compile-rules: %s\n", err.message);
    arena_free(&arena);
    return (int)status;
}
