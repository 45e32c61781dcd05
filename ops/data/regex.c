/* Regular expressions. TensorFlow uses RE2, which is C++; this uses PCRE2, on the patterns and texts for
 * which the two are known to agree. */
#define PCRE2_CODE_UNIT_WIDTH 8

#include <ctype.h>
#include <pcre2.h>

#include "base/encoding.h"
#include "ops/data/groups.h"

enum {
    MAX_PATTERN_BYTES = 4096,
    MAX_GROUP_DEPTH = 32,
    MAX_REPEATS = 1000,
    MATCH_LIMIT = 100000,
    HEAP_LIMIT_KIB = 1024
};

typedef struct Dialect {
    Str rest;
    bool needs_ascii; /* the tables of case and of properties differ by Unicode's version */
    bool has_space;   /* PCRE2's \s has the vertical tab, and RE2's has not */
    /* By depth: whether the group may match nothing. If such a one is repeated, the two capture differently.
     */
    bool may_be_empty[MAX_GROUP_DEPTH];
    int depth;
    int64_t repeats; /* RE2 bounds their product */
} Dialect;

static bool take(Dialect *d, const char *text)
{
    bool is_there = str_starts_with(d->rest, str_of(text));
    if (is_there) d->rest = str_drop(d->rest, strlen(text));
    return is_there;
}

static bool take_one_of(Dialect *d, const char *characters)
{
    bool is_there = d->rest.size && d->rest.data[0] && strchr(characters, d->rest.data[0]);
    if (is_there) d->rest = str_drop(d->rest, 1);
    return is_there;
}

static bool take_property(Dialect *d)
{
    d->needs_ascii = true;
    bool has_braces = take(d, "{");
    if (!take_one_of(d, "LMNPSZ")) return false;
    if (has_braces) (void)take_one_of(d, "cdlosu");
    return !has_braces || take(d, "}");
}

static bool take_escape(Dialect *d, bool is_in_class)
{
    static const char hex[] = "0123456789abcdefABCDEF";
    if (take_one_of(d, "sS")) return d->has_space = true;
    if (take_one_of(d, "pP")) return take_property(d);
    if (take(d, "x{")) {
        while (take_one_of(d, hex)) continue;
        return take(d, "}");
    }
    if (take(d, "x")) return take_one_of(d, hex) ? take_one_of(d, hex) : false;
    if (!is_in_class && take_one_of(d, "AzbB")) return d->needs_ascii = d->may_be_empty[d->depth] = true;
    return take_one_of(d, "dDwWafnrt !\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~");
}

static bool take_class(Dialect *d)
{
    (void)take(d, "^");
    for ((void)take(d, "]"); d->rest.size && d->rest.data[0] != ']';) {
        if (take(d, "[:")) {
            d->needs_ascii |= take(d, "^");
            while (d->rest.size && islower((unsigned char)d->rest.data[0])) d->rest = str_drop(d->rest, 1);
            if (!take(d, ":]")) return false;
        } else if (!take(d, "\\")) {
            d->rest = str_drop(d->rest, 1);
        } else if (!take_escape(d, true)) {
            return false;
        }
    }
    return take(d, "]");
}

static bool take_count(Dialect *d)
{
    Str rest = d->rest, bounds = str_split(&rest, '}'), most = bounds, least = str_split(&most, ',');
    int32_t count = 0;
    if (bounds.size == d->rest.size || !str_to_index(least, &count) ||
        (most.size && !str_to_index(most, &count)))
        return false;
    d->rest = rest;
    d->repeats *= max_i64(count, 1);
    return d->repeats <= MAX_REPEATS;
}

/* What follows an item. A second quantifier would be possessive in one, and an error in the other. */
static bool take_quantifier(Dialect *d, bool item_may_be_empty)
{
    bool is_plus = take(d, "+"), is_counted = !is_plus && take(d, "{");
    d->may_be_empty[d->depth] |= item_may_be_empty;
    if (!is_plus && !is_counted && !take_one_of(d, "*?")) return true;
    if (item_may_be_empty || (is_counted && !take_count(d))) return false;
    d->may_be_empty[d->depth] |= !is_plus;
    (void)take(d, "?");
    return !take_one_of(d, "*+?{");
}

static bool take_opening(Dialect *d)
{
    if (d->depth + 1 == MAX_GROUP_DEPTH || (!take(d, "?:") && take_one_of(d, "?*"))) return false;
    d->may_be_empty[++d->depth] = d->rest.size && strchr("|)", d->rest.data[0]);
    return true;
}

static bool take_item(Dialect *d)
{
    bool is_empty = false;
    if (take(d, "(")) return take_opening(d);
    if (take(d, "|")) {
        d->may_be_empty[d->depth] |= d->rest.size && strchr("|)", d->rest.data[0]);
        return true;
    }
    if (take(d, ")")) {
        if (d->depth == 0) return false;
        is_empty = d->may_be_empty[d->depth--];
    } else if (take(d, "[")) {
        if (!take_class(d)) return false;
    } else if (take(d, "\\")) {
        if (!take_escape(d, false)) return false;
    } else if (take_one_of(d, "*+?{")) {
        return false;
    } else {
        is_empty = strchr("^$", d->rest.data[0]);
        d->rest = str_drop(d->rest, 1);
    }
    return take_quantifier(d, is_empty);
}

static bool is_in_both_dialects(Dialect *d)
{
    d->needs_ascii = take(d, "(?i)");
    (void)take(d, "(?s)");
    while (d->rest.size)
        if (!take_item(d)) return false;
    return true;
}

typedef struct Regex {
    Dialect dialect;
    size_t size;
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *limits;
} Regex;

static void *allocate(size_t size, void *arena)
{
    return arena_alloc_raw(arena, size / 16 + 1, 16);
}

static void leave_to_arena(void *memory, void *arena)
{
    (void)memory;
    (void)arena;
}

static Status compile(EvalCtx *c, Str pattern, uint32_t options, Regex *regex)
{
    *regex = (Regex){.dialect = {.rest = pattern, .repeats = 1}, .size = pattern.size};
    if (pattern.size > MAX_PATTERN_BYTES || !is_in_both_dialects(&regex->dialect))
        return decline(c, "a part of this pattern is not implemented");
    pcre2_general_context *memory = pcre2_general_context_create(allocate, leave_to_arena, c->arena);
    pcre2_compile_context *settings = pcre2_compile_context_create(memory);
    int error = 0;
    size_t offset = 0;
    pcre2_set_newline(settings, PCRE2_NEWLINE_LF);
    regex->code = pcre2_compile((PCRE2_SPTR)(pattern.size ? pattern.data : ""), pattern.size,
                                options | PCRE2_UTF | PCRE2_DOLLAR_ENDONLY, &error, &offset, settings);
    if (!regex->code) return decline(c, "the pattern is not understood");
    regex->match = pcre2_match_data_create_from_pattern(regex->code, memory);
    regex->limits = pcre2_match_context_create(memory);
    pcre2_set_match_limit(regex->limits, MATCH_LIMIT);
    pcre2_set_heap_limit(regex->limits, HEAP_LIMIT_KIB);
    return ST_OK;
}

static Status check_text(EvalCtx *c, const Regex *regex, Str text)
{
    /* Backtracking may try each stretch of the text. */
    TRY(eval_charge(c, (int64_t)text.size + 1, (int64_t)(text.size / 16 + regex->size + 1)));
    for (uint32_t character = 0; text.size;) {
        size_t size = utf8_decode(text, &character);
        if (!size || (size > 1 && regex->dialect.needs_ascii) ||
            (character == '\v' && regex->dialect.has_space))
            return decline(c, "this pattern is not implemented for such characters");
        text = str_drop(text, size);
    }
    return ST_OK;
}

static Status search(EvalCtx *c, const Regex *regex, Str text, size_t start, bool *is_found)
{
    int result = pcre2_match(regex->code, (PCRE2_SPTR)(text.size ? text.data : ""), text.size, start,
                             PCRE2_NO_UTF_CHECK, regex->match, regex->limits);
    *is_found = result > 0;
    return *is_found || result == PCRE2_ERROR_NOMATCH ? ST_OK : decline(c, "the match would take too long");
}

static Status text_operand(EvalCtx *c, int index, const char *attr, Str *text)
{
    if (c->input_count > 1 && c->in[index]->shape.rank != 0)
        return reject(c, "the %s must be a scalar", attr);
    *text = c->input_count > 1 ? *(const Str *)c->in[index]->data : node_attr_string(c->node, attr);
    return ST_OK;
}

static Status eval_full_match(EvalCtx *c)
{
    Str pattern;
    Regex regex;
    bool *out = NULL;
    TRY(text_operand(c, 1, "pattern", &pattern));
    TRY(compile(c, pattern, PCRE2_ANCHORED | PCRE2_ENDANCHORED, &regex));
    TRY(eval_output(c, 0, (void **)&out));
    for (int64_t i = 0; i < c->in[0]->count; i++) {
        TRY(check_text(c, &regex, ((const Str *)c->in[0]->data)[i]));
        TRY(search(c, &regex, ((const Str *)c->in[0]->data)[i], 0, &out[i]));
    }
    return ST_OK;
}

static Status add_piece(EvalCtx *c, Buffer *out, Str text, size_t first, size_t end)
{
    char *unused = NULL;
    if (end <= first) return ST_OK;
    TRY(eval_text(c, end - first, &unused)); /* charges the budget */
    buffer_add(out, (Str){text.data + first, end - first});
    return ST_OK;
}

static Status add_rewrite(EvalCtx *c, const Regex *regex, Str text, Str rewrite, Buffer *out)
{
    const size_t *spans = pcre2_get_ovector_pointer(regex->match);
    TRY(eval_charge(c, (int64_t)rewrite.size, 1));
    for (size_t i = 0; i < rewrite.size; i++) {
        bool is_escaped = rewrite.data[i] == '\\';
        if (is_escaped && ++i == rewrite.size) return decline(c, "the rewrite is malformed");
        size_t group = (size_t)(rewrite.data[i] - '0');
        if (!is_escaped || rewrite.data[i] == '\\')
            TRY(add_piece(c, out, rewrite, i, i + 1));
        else if (group <= 9 && group < pcre2_get_ovector_count(regex->match))
            TRY(add_piece(c, out, text, spans[2 * group], spans[2 * group + 1]));
        else
            return decline(c, "the rewrite is malformed");
    }
    return ST_OK;
}

/* RE2 skips an empty match that touches the previous match. */
static Status replace(EvalCtx *c, const Regex *regex, Str text, Str rewrite, Str *result)
{
    Buffer out = {.arena = c->arena};
    size_t copied = 0, start = 0;
    bool is_found = true, has_matched = false, is_global = node_attr_bool(c->node, "replace_global");
    while (start <= text.size && (is_global || !has_matched)) {
        TRY(search(c, regex, text, start, &is_found));
        if (!is_found) break;
        const size_t *span = pcre2_get_ovector_pointer(regex->match);
        if (has_matched && span[1] == copied) {
            start += start < text.size ? utf8_decode(str_drop(text, start), &(uint32_t){0}) : 1;
            continue;
        }
        TRY(add_piece(c, &out, text, copied, span[0]));
        TRY(add_rewrite(c, regex, text, rewrite, &out));
        start = copied = span[1];
        has_matched = true;
    }
    TRY(add_piece(c, &out, text, copied, text.size));
    *result = buffer_str(&out);
    return ST_OK;
}

static Status eval_replace(EvalCtx *c)
{
    Str pattern, rewrite, *out = NULL;
    Regex regex;
    TRY(text_operand(c, 1, "pattern", &pattern));
    TRY(text_operand(c, 2, "rewrite", &rewrite));
    TRY(compile(c, pattern, 0, &regex));
    TRY(eval_output(c, 0, (void **)&out));
    for (int64_t i = 0; i < c->in[0]->count; i++) {
        TRY(check_text(c, &regex, ((const Str *)c->in[0]->data)[i]));
        TRY(replace(c, &regex, ((const Str *)c->in[0]->data)[i], rewrite, &out[i]));
    }
    return ST_OK;
}

static const OpDef rows[] = {
    PURE(OP_RegexReplace, TRAIT_EXACT, shape_like_first_input, eval_replace, .family = FAMILY_TEXT,
         .import_form = "_ 0 0"),
    PURE(OP_StaticRegexReplace, TRAIT_EXACT, shape_like_first_input, eval_replace, .family = FAMILY_TEXT),
    PURE(OP_RegexFullMatch, TRAIT_EXACT, shape_like_first_input, eval_full_match, .import_form = "_ 0"),
    EXACT_ROW(StaticRegexFullMatch, shape_like_first_input, eval_full_match),
};

const OpGroup regex_group = {"regular expressions", rows, COUNT(rows)};
