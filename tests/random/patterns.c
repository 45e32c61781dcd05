#include "patterns.h"

#include <glob.h>
#include <stdlib.h>

#include "formats/listing.h"
#include "lib/text_file.h"
#include "rule_patterns.h"

/* A listing with its directives. The first patterns are rules, and have none. */
typedef struct Pattern {
    const char *origin;
    Str text;
} Pattern;

static Arena library;
static VEC(Pattern) patterns;
static size_t first_fast, first_golden;

static Str read_file(const char *path)
{
    Str text = STR("");
    Error ignored;
    (void)text_file_read(&library, path, &text, &ignored);
    return text;
}

static const char *find(Str text, const char *part)
{
    return memmem(text.data, text.size, part, strlen(part));
}

/* Those that edit their input on purpose, or fail, promise nothing of the result. */
static bool keeps_meaning(Str test)
{
    static const char *const marks[] = {"-- expect error", "-- model:", "--set",          "--shape",
                                        "--cut",           "--once",    "--max-rewrites", "--rules",
                                        "--freeze",        "--rename",  "node {"};
    for (size_t i = 0; i < COUNT(marks); i++)
        if (find(test, marks[i])) return false;
    return true;
}

void patterns_load(void)
{
    const char *root = getenv("ROOT");
    if (!root) root = ".";
    for (size_t i = count_data_rules(); i > 0; i--) VEC_PUSH(&library, &patterns, (Pattern){0});
    first_fast = patterns.count;
    Str fast = read_file(str_format(&library, "%s/tests/random/rewrites.patterns", root).data);
    for (const char *start = find(fast, "\n-- args"), *next = NULL; start; start = next) {
        Str rest = str_drop(fast, (size_t)(start + 1 - fast.data));
        next = find(rest, "\n-- args");
        VEC_PUSH(&library, &patterns,
                 (Pattern){"rewrites.patterns", {rest.data, next ? (size_t)(next - rest.data) : rest.size}});
    }
    first_golden = patterns.count;
    glob_t found = {0};
    glob(str_format(&library, "%s/tests/golden/*/*.test", root).data, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        Pattern test = {str_copy(&library, str_of(found.gl_pathv[i] + strlen(root) + 1)).data,
                        read_file(found.gl_pathv[i])};
        if (keeps_meaning(test.text)) VEC_PUSH(&library, &patterns, test);
    }
    globfree(&found);
}

static const char *random_real(Generator *g, DType type, double scale)
{
    double number = (roll(g, 2001) - 1000) / 1000.0 * scale;
    return type == DT_C64 ? TEXT(g, "(%.3g, %d)", number, roll(g, 3) - 1) : TEXT(g, "%.3g", number);
}

static const char *special_element(Generator *g, DType type, bool may_be_wild)
{
    if (type == DT_BOOL) return one_of(g, "false true");
    if (type == DT_STRING) return one_of(g, "\"\" \"a\" \"12\"");
    if (type == DT_C64) return TEXT(g, "(%s, 0)", one_of(g, "0 1 -1 2"));
    if (dtype_kind(type) == KIND_UNSIGNED) return one_of(g, may_be_wild ? "0 127 255" : "0 0 1 1 2 6");
    if (dtype_kind(type) == KIND_SIGNED && may_be_wild)
        return one_of(g, dtype_size(type) < 4 ? "127 -128" : "2147483647 -2147483648");
    if (dtype_kind(type) == KIND_SIGNED) return one_of(g, "0 0 1 1 -1 2 6");
    return one_of(g, may_be_wild ? "nan inf -inf -0.0 1e-40 6e4 1e-7" : "0 -0.0 1 1 -1 2 0.5 0.25 6 3");
}

const char *random_elements(Generator *g, DType type, int64_t count)
{
    if (count == 0) return "";
    if (chance(g, count == 1 ? 60 : 25)) return special_element(g, type, chance(g, 6));
    double scale = chance(g, 85) ? 1 : chance(g, 50) ? 200 : 1e-3;
    int wild_percent = chance(g, 4) ? 20 : 0;
    Buffer text = {.arena = g->arena};
    for (int64_t i = 0; i < count; i++) {
        bool is_wild = chance(g, wild_percent);
        buffer_printf(&text, "%s%s", i ? ", " : "",
                      dtype_rounds(type) && !is_wild ? random_real(g, type, scale)
                                                     : special_element(g, type, is_wild));
    }
    return str_copy(g->arena, buffer_str(&text)).data;
}

static const char *arbitrary_floats(Generator *g, Str dims)
{
    int64_t count = 1;
    for (Str rest = dims; rest.size;) count *= strtol(str_split(&rest, ',').data, NULL, 10);
    Buffer text = {.arena = g->arena};
    buffer_printf(&text, "f32[%.*s]{", STR_ARG(dims));
    for (int64_t i = 0; i < count; i++)
        buffer_printf(&text, "%s%s", i ? ", " : "", random_real(g, DT_F32, 0.5));
    return TEXT(g, "%.*s}", (int)text.size, text.data);
}

static void add_expanded(Generator *g, Buffer *listing, Str line)
{
    Buffer rest = {.arena = g->arena};
    while (memchr(line.data, '<', line.size) && line.data[0] != '#') {
        buffer_add(&rest, str_split(&line, '<'));
        Str value = str_split(&line, '>');
        const char *name = fresh_name(g, "c");
        buffer_printf(listing, "%s = Const() value=%s\n", name,
                      memchr(value.data, '{', value.size) ? str_copy(g->arena, value).data
                                                          : arbitrary_floats(g, value));
        buffer_add(&rest, str_of(name));
    }
    buffer_printf(listing, "%.*s%.*s\n", (int)rest.size, rest.size ? rest.data : "", (int)line.size,
                  line.data);
}

static void read_options(Generator *g, Str words, Program *program)
{
    while (words.size) {
        Str word = str_split(&words, ' '), value = word, name = str_split(&value, '=');
        StrList *names = str_is(name, "--outputs")  ? &program->outputs
                         : str_is(name, "--inputs") ? &program->inputs
                         : str_is(name, "--keep")   ? &program->keep
                                                    : NULL;
        if (names)
            split_items(g->arena, value, ',', names);
        else if (str_starts_with(word, STR("-O")))
            VEC_PUSH(g->arena, &program->options, str_format(g->arena, "level=%c", word.data[2]));
        else if (word.size > 2)
            VEC_PUSH(g->arena, &program->options,
                     str_format(g->arena, "%.*s%s", STR_ARG(str_drop(word, 2)), value.size ? "" : "=true"));
    }
}

static Status read_listed(Generator *g, const Pattern *pattern, bool is_fast, Program *program, Error *err)
{
    Buffer listing = {.arena = g->arena};
    if (is_fast) buffer_add(&listing, STR("versions { producer: 1000 }\n"));
    for (Str rest = pattern->text; rest.size && !str_starts_with(rest, STR("-- expect"));) {
        Str line = str_split(&rest, '\n');
        if (str_starts_with(line, STR("-- args:")))
            read_options(g, str_drop(line, strlen("-- args:")), program);
        if (str_starts_with(line, STR("--"))) continue;
        if (is_fast)
            add_expanded(g, &listing, line);
        else
            buffer_printf(&listing, "%.*s\n", (int)line.size, line.data);
    }
    return listing_parse(g->arena, buffer_str(&listing), &program->graph_def, err);
}

/* By lots that depend on the names alone, so that a new test leaves most seeds their programs. */
static size_t draw_golden(Generator *g)
{
    uint64_t draw = philox_next(&g->random), best_lot = 0;
    size_t best = first_golden;
    for (size_t i = first_golden; i < patterns.count; i++) {
        uint64_t key = 0;
        for (const char *letter = patterns.items[i].origin; *letter; letter++)
            key = key * 31 + (unsigned char)*letter;
        Philox lots = philox_from_seeds(draw, key);
        uint64_t lot = philox_next(&lots);
        if (lot > best_lot) best = i;
        best_lot = lot > best_lot ? lot : best_lot;
    }
    return best;
}

// NOLINTNEXTLINE(misc-no-recursion): it draws again, now and then
Status pattern_pick(Generator *g, uint64_t seed, Program *program, Error *err)
{
    if (first_golden == first_fast || first_golden == patterns.count)
        return fail(err, ST_USAGE, "the patterns are not in ./tests");
    size_t index = program->genre == GENRE_PATTERN  ? seed
                   : program->genre == GENRE_GOLDEN ? draw_golden(g)
                   : chance(g, 50)                  ? (size_t)roll(g, (int)first_fast)
                                   : first_fast + (size_t)roll(g, (int)(first_golden - first_fast));
    if (index >= patterns.count) return fail(err, ST_DECLINED, "there are only %zu patterns", patterns.count);
    const Pattern *pattern = &patterns.items[index];
    if (program->genre == GENRE_GOLDEN && find(pattern->text, "# No mutants"))
        return pattern_pick(g, seed, program, err);
    program->origin = pattern->origin;
    return index < first_fast ? instantiate_rule(index, &g->random, program, g->arena, err)
                              : read_listed(g, pattern, index < first_golden, program, err);
}
