#include "ops/form.h"

enum { LETTERS = 26 };

/* `sizes` is what stands between the brackets: single characters, with commas between them. */
static Status require_sizes(ShapeCtx *c, int input, Str sizes, Dim *letters)
{
    bool is_open = str_starts_with(sizes, STR("*,"));
    if (is_open) sizes = str_drop(sizes, 2);
    int count = (int)(sizes.size + 1) / 2;
    TRY(is_open ? require_min_rank(c, input, count) : require_rank(c, input, count, count));
    for (int i = 0; i < count; i++) {
        char size = sizes.data[2 * (size_t)i];
        Dim literal = size == '_' ? DIM_UNKNOWN : size - '0';
        TRY(merge_dim(c, size >= 'a' ? &letters[size - 'a'] : &literal,
                      shape_dim(c->in[input]->shape, i - count)));
    }
    return ST_OK;
}

static Status require_word(ShapeCtx *c, int input, Str word, Dim *letters)
{
    int rank = word.data[word.size - 1] - '0';
    switch (word.data[0]) {
    case '_': return ST_OK;
    case '<': return require_rank(c, input, 0, rank - 1);
    case '>': return require_min_rank(c, input, rank + 1);
    case '[': return require_sizes(c, input, (Str){word.data + 1, word.size - 2}, letters);
    default: return require_rank(c, input, rank, rank);
    }
}

Status require_form(ShapeCtx *c, const char *form)
{
    Dim letters[LETTERS];
    for (int i = 0; i < LETTERS; i++) letters[i] = DIM_UNKNOWN;
    Str rest = str_of(form);
    for (int input = 0; input < c->input_count && rest.size; input++)
        TRY(require_word(c, input, str_split(&rest, ' '), letters));
    return ST_OK;
}
