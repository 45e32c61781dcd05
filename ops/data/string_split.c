/* Splitting strings into a sparse matrix of tokens, and stripping their white space. */
#include "ops/data/groups.h"

static bool is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static Str skip_spaces(Str text)
{
    while (text.size && is_space(text.data[0])) text = str_drop(text, 1);
    return text;
}

static Status eval_strip(EvalCtx *c)
{
    void *out = NULL;
    TRY(eval_output(c, 0, &out));
    for (int64_t i = 0; i < c->in[0]->count; i++) {
        Str text = ((const Str *)c->in[0]->data)[i];
        TRY(eval_charge(c, (int64_t)text.size, 1));
        text = skip_spaces(text);
        while (text.size && is_space(text.data[text.size - 1])) text.size--;
        ((Str *)out)[i] = text;
    }
    return ST_OK;
}

/* The input is split twice: to count the tokens, and then to store them. */
typedef struct Tokens {
    Str *values;      /* NULL while counting */
    int64_t *indices; /* a row and a column for each */
    int64_t count, row, column, widest;
} Tokens;

static void add_token(Tokens *tokens, const char *start, size_t size)
{
    if (tokens->values) {
        tokens->values[tokens->count] = (Str){start, size};
        tokens->indices[2 * tokens->count] = tokens->row;
        tokens->indices[2 * tokens->count + 1] = tokens->column;
    }
    tokens->count++;
    tokens->widest = max_i64(tokens->widest, ++tokens->column);
}

static void split_at_any(Tokens *tokens, Str text, Str delimiters, bool skips_empty)
{
    for (size_t i = 0; !delimiters.size && i < text.size; i++) add_token(tokens, text.data + i, 1);
    for (size_t start = 0, end = 0; delimiters.size && text.size && end <= text.size; end++) {
        if (end < text.size && !memchr(delimiters.data, text.data[end], delimiters.size)) continue;
        if (end > start || !skips_empty) add_token(tokens, text.data + start, end - start);
        start = end + 1;
    }
}

static void split_at_spaces(Tokens *tokens, Str text, int64_t most_splits)
{
    for (text = skip_spaces(text); text.size;) {
        size_t end = 0;
        while (end < text.size && !is_space(text.data[end])) end++;
        add_token(tokens, text.data, end);
        text = skip_spaces(str_drop(text, end));
        if (tokens->column != most_splits) continue;
        add_token(tokens, text.data, text.size);
        return;
    }
}

static void split_at_separator(Tokens *tokens, Str text, Str separator, int64_t most_splits)
{
    while (text.size && (most_splits < 0 || tokens->column < most_splits)) {
        const char *found = memmem(text.data, text.size, separator.data, separator.size);
        if (!found) break;
        add_token(tokens, text.data, (size_t)(found - text.data));
        text = str_drop(text, (size_t)(found - text.data) + separator.size);
    }
    add_token(tokens, text.data, text.size);
}

static Status split_all(EvalCtx *c, Tokens *tokens)
{
    Str separator = *(const Str *)c->in[1]->data;
    bool skips_empty = node_attr_bool(c->node, "skip_empty");
    int64_t most_splits = node_attr_int(c->node, "maxsplit");
    for (; tokens->row < c->in[0]->count; tokens->row++) {
        Str text = ((const Str *)c->in[0]->data)[tokens->row];
        TRY(eval_charge(c, (int64_t)text.size, 1 + (int64_t)separator.size / 16));
        tokens->column = 0;
        if (node_is(c->node, OP_StringSplit))
            split_at_any(tokens, text, separator, skips_empty);
        else if (most_splits == 0)
            add_token(tokens, text.data, text.size);
        else if (separator.size)
            split_at_separator(tokens, text, separator, most_splits);
        else
            split_at_spaces(tokens, text, most_splits);
    }
    return ST_OK;
}

static Status shape_split(ShapeCtx *c)
{
    TRY(require_rank(c, 0, 1, 1));
    TRY(require_rank(c, 1, 0, 0));
    set_sparse_outputs(c, 2);
    return ST_OK;
}

static Status eval_split(EvalCtx *c)
{
    Tokens counted = {0};
    TRY(split_all(c, &counted));
    void *indices = NULL, *values = NULL, *shape = NULL;
    TRY(eval_output_shaped(c, 0, shape_matrix(c->arena, counted.count, 2), &indices));
    TRY(eval_output_shaped(c, 1, shape_vector(c->arena, counted.count), &values));
    TRY(eval_output(c, 2, &shape));
    memcpy(shape, (int64_t[]){counted.row, counted.widest}, 2 * sizeof(int64_t));
    return split_all(c, &(Tokens){.values = values, .indices = indices});
}

static const OpDef rows[] = {
    EXACT_ROW(StringStrip, shape_like_first_input, eval_strip),
    PURE(OP_StringSplit, TRAIT_EXACT, shape_split, eval_split, .family = FAMILY_TEXT),
    PURE(OP_StringSplitV2, TRAIT_EXACT, shape_split, eval_split, .family = FAMILY_TEXT),
};

const OpGroup string_split_group = {"string splitting", rows, COUNT(rows)};
