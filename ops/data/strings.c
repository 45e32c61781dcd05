/* Joining, cutting and recasing strings. */
#include "ops/convert.h"
#include "ops/data/groups.h"
#include "ops/walk.h"

/* Scalars go with anything; the other inputs must have one shape. */
static Status shape_string_join(ShapeCtx *c)
{
    Shape shape = SHAPE_UNKNOWN;
    bool are_scalars = true;
    for (int i = 0; i < c->input_count; i++) {
        are_scalars &= c->in[i]->shape.rank == 0;
        if (c->in[i]->shape.rank > 0) TRY(merge_shape(c, &shape, c->in[i]->shape));
    }
    c->out[0].shape = are_scalars ? SHAPE_SCALAR : shape;
    return ST_OK;
}

static Status eval_string_join(EvalCtx *c)
{
    void *out = NULL, *memory = NULL;
    TRY(eval_output(c, 0, &out));
    TRY(eval_scratch(c, c->input_count, sizeof(Str), &memory));
    Str *parts = memory, separator = node_attr_string(c->node, "separator");
    for (int64_t at = 0; at < c->out[0]->count; at++) {
        for (int i = 0; i < c->input_count; i++)
            parts[i] = ((const Str *)c->in[i]->data)[c->in[i]->shape.rank ? at : 0];
        TRY(eval_join(c, parts, c->input_count, separator, (Str *)out + at));
    }
    return ST_OK;
}

/* Lists the axes that stay, then those that are joined. Of those, the first one given varies fastest. */
static Status order_axes(Error *err, int rank, const int64_t *axes, int count, int64_t *order)
{
    bool is_joined[MAX_RANK] = {0};
    for (int i = 0; i < count; i++) {
        int axis = 0;
        TRY(resolve_axis(err, axes[i], rank, &axis));
        if (is_joined[axis]) return fail(err, ST_INVALID, "axis %d is given twice", axis);
        is_joined[axis] = true;
        order[rank - 1 - i] = axis;
    }
    for (int axis = 0; axis < rank; axis++)
        if (!is_joined[axis]) *order++ = axis;
    return ST_OK;
}

static Status shape_reduce_join(ShapeCtx *c)
{
    Shape in = c->in[0]->shape;
    int64_t axes[MAX_RANK], order[MAX_RANK];
    int count = 0;
    if (in.rank == RANK_UNKNOWN || !fact_ints(c->in[1], axes, MAX_RANK, &count)) return ST_OK;
    TRY(order_axes(c->err, in.rank, axes, count, order));
    bool keeps = node_attr_bool(c->node, "keep_dims");
    Dim dims[MAX_RANK];
    for (int i = 0; i < in.rank; i++)
        dims[keeps ? order[i] : i] = i < in.rank - count ? in.dims[order[i]] : 1;
    c->out[0].shape = shape_make(c->arena, keeps ? in.rank : in.rank - count, dims);
    return ST_OK;
}

static Status eval_reduce_join(EvalCtx *c)
{
    const Tensor *in = c->in[0];
    const int64_t *axes = NULL;
    int64_t order[MAX_RANK];
    if (c->in[1]->count > in->shape.rank) return reject(c, "more axes are given than the input has");
    TRY(eval_input_ints(c, 1, &axes));
    TRY(order_axes(c->err, in->shape.rank, axes, (int)c->in[1]->count, order));
    void *out = NULL, *parts = NULL;
    TRY(eval_output(c, 0, &out));
    TRY(eval_scratch(c, in->count + 1, sizeof(Str), &parts));

    Dim dims[MAX_RANK];
    for (int i = 0; i < in->shape.rank; i++) dims[i] = in->shape.dims[order[i]];
    Shape permuted = {in->shape.rank, dims};
    View dense = view_dense(in->shape), from = view_permuted(&dense, order, permuted.rank),
         to = view_dense(permuted);
    copy_view(parts, &to, in->data, &from, permuted, sizeof(Str));
    Str separator = node_attr_string(c->node, "separator");
    for (int64_t i = 0, count = c->out[0]->count; i < count; i++)
        TRY(eval_join(c, (Str *)parts + i * (in->count / count), in->count / count, separator,
                      (Str *)out + i));
    return ST_OK;
}

static bool is_ascii(Str text)
{
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] & 0x80) return false;
    return true;
}

/* Ops that cut at characters, or recase them, are computed only where a character is a byte. */
static Status require_bytes(EvalCtx *c, const char *attr, const char *bytes, const char *characters)
{
    Str mode = node_attr_string(c->node, attr);
    if (str_is(mode, bytes)) return ST_OK;
    if (!str_is(mode, characters)) return reject(c, "unknown %s '%.*s'", attr, STR_ARG(mode));
    for (int64_t i = 0; i < c->in[0]->count; i++) {
        Str text = ((const Str *)c->in[0]->data)[i];
        TRY(eval_charge(c, (int64_t)text.size, 1));
        if (!is_ascii(text)) return decline(c, "characters beyond ASCII are not implemented");
    }
    return ST_OK;
}

static Status eval_string_length(EvalCtx *c)
{
    void *out = NULL;
    bool counts_characters = str_is(node_attr_string(c->node, "unit"), "UTF8_CHAR");
    TRY(counts_characters ? eval_charge_text(c, c->in[0], 1) : require_bytes(c, "unit", "BYTE", "UTF8_CHAR"));
    TRY(eval_output(c, 0, &out));
    for (int64_t i = 0; i < c->in[0]->count; i++) {
        Str text = ((const Str *)c->in[0]->data)[i];
        size_t length = text.size;
        for (size_t k = 0; counts_characters && k < text.size; k++) length -= (text.data[k] & 0xc0) == 0x80;
        ((int32_t *)out)[i] = (int32_t)length;
    }
    return ST_OK;
}

static Status shape_substr(ShapeCtx *c)
{
    Shape range = c->in[1]->shape;
    TRY(merge_shape(c, &range, c->in[2]->shape));
    c->out[0].shape = c->in[0]->shape;
    return broadcast_shape(c, &c->out[0].shape, range);
}

static Status eval_substr(EvalCtx *c)
{
    bool is_one_range = c->in[1]->shape.rank == 0;
    if (!is_one_range && !shape_same(c->in[0]->shape, c->in[1]->shape))
        return decline(c, "broadcasting positions is not implemented");
    const int64_t *positions = NULL, *lengths = NULL;
    void *out = NULL;
    TRY(require_bytes(c, "unit", "BYTE", "UTF8_CHAR"));
    TRY(eval_input_ints(c, 1, &positions));
    TRY(eval_input_ints(c, 2, &lengths));
    TRY(eval_output(c, 0, &out));
    for (int64_t i = 0; i < c->in[0]->count; i++) {
        Str text = ((const Str *)c->in[0]->data)[i];
        int64_t size = (int64_t)text.size, position = positions[is_one_range ? 0 : i],
                length = lengths[is_one_range ? 0 : i];
        if (!str_is(node_attr_string(c->node, "unit"), "BYTE") && (length < 0 || position >= size))
            return decline(
                c, "a range of characters that starts at the end or has no length is not implemented");
        if (position < -size || position > size)
            return reject(c, "position %lld is outside the string", (long long)position);
        text = str_drop(text, (size_t)(position < 0 ? position + size : position));
        if (length >= 0 && (uint64_t)length < text.size) text.size = (size_t)length;
        ((Str *)out)[i] = text;
    }
    return ST_OK;
}

static Status eval_recase(EvalCtx *c)
{
    char from = node_is(c->node, OP_StringLower) ? 'A' : 'a';
    void *out = NULL;
    TRY(require_bytes(c, "encoding", "", "utf-8"));
    TRY(eval_output(c, 0, &out));
    for (int64_t i = 0; i < c->in[0]->count; i++) {
        Str in = ((const Str *)c->in[0]->data)[i];
        if (node_attr_string(c->node, "encoding").size && in.size && memchr(in.data, '\0', in.size))
            return decline(c, "UTF-8 text that holds a NUL is not implemented");
        char *text = NULL;
        TRY(eval_text(c, in.size, &text));
        for (size_t k = 0; k < in.size; k++)
            text[k] =
                (char)(in.data[k] >= from && in.data[k] < from + 26 ? in.data[k] ^ ('a' ^ 'A') : in.data[k]);
        ((Str *)out)[i] = (Str){text, in.size};
    }
    return ST_OK;
}

static Status shape_sharded_name(ShapeCtx *c)
{
    for (int i = 0; i < c->input_count; i++) TRY(require_rank(c, i, 0, 0));
    return shape_all_scalars(c);
}

static Status eval_sharded_name(EvalCtx *c)
{
    Str base = *(const Str *)c->in[0]->data;
    if (base.size && memchr(base.data, '\0', base.size))
        return decline(c, "a name that holds a NUL is not implemented");
    int shard = (int)tensor_int(c->in[1], 0), count = (int)tensor_int(c->in[c->input_count - 1], 0);
    Str suffix = node_is(c->node, OP_ShardedFilename) ? str_format(c->arena, "-%05d-of-%05d", shard, count)
                                                      : str_format(c->arena, "-%s-of-%05d", "?????", count);
    void *out = NULL;
    TRY(eval_output(c, 0, &out));
    return eval_join(c, (Str[]){base, suffix}, 2, STR(""), out);
}

typedef struct Grams {
    Str separator, left, right;
    int64_t padding; /* on each side; negative for one less than a gram's width */
    StrList found;
} Grams;

static Status add_grams(EvalCtx *c, Grams *g, const Str *words, int64_t count, int64_t width)
{
    int64_t padding = min_i64(g->padding < 0 ? width - 1 : g->padding, width - 1);
    for (int64_t first = -padding; first + width <= count + padding; first++) {
        Str gram, *parts = NULL;
        TRY(eval_scratch(c, width + 1, sizeof(Str), (void **)&parts));
        for (int64_t i = first; i < first + width; i++)
            parts[i - first] = i < 0 ? g->left : i < count ? words[i] : g->right;
        TRY(eval_join(c, parts, width, g->separator, &gram));
        VEC_PUSH(c->arena, &g->found, gram);
    }
    return ST_OK;
}

static Status add_row_of_grams(EvalCtx *c, Grams *g, const Str *words, int64_t count)
{
    const Attr *widths = node_attr_list(c->node, "ngram_widths", ATTR_INT);
    size_t before = g->found.count;
    TRY(eval_charge(c, (int64_t)widths->count, 1));
    if (count == 0 && g->padding != 0) return decline(c, "padding an empty row is not implemented");
    for (size_t i = 0; i < widths->count; i++) {
        if (widths->ints[i] < 1 || widths->ints[i] > INT16_MAX) return decline(c, "a width is out of range");
        TRY(add_grams(c, g, words, count, widths->ints[i]));
    }
    if (g->found.count > before || count == 0 || !node_attr_bool(c->node, "preserve_short_sequences"))
        return ST_OK;
    return g->padding < 0 ? reject(c, "a short row needs a fixed padding")
                          : add_grams(c, g, words, count, count + 2 * g->padding);
}

static Status shape_grams(ShapeCtx *c)
{
    if (c->in[0]->shape.rank == 1) c->out[0].shape = shape_of_rank(c, 1);
    c->out[1].shape = c->in[1]->shape;
    return ST_OK;
}

static Status eval_grams(EvalCtx *c)
{
    Grams g = {node_attr_string(c->node, "separator"), node_attr_string(c->node, "left_pad"),
               node_attr_string(c->node, "right_pad"),
               .padding = min_i64(node_attr_int(c->node, "pad_width"), INT16_MAX)};
    const int64_t *splits = NULL;
    int64_t *ends = NULL;
    if (c->in[0]->shape.rank != 1) return decline(c, "the words are no vector");
    TRY(eval_row_splits(c, 1, c->in[0]->count, &splits));
    TRY(eval_scratch_ints(c, c->in[1]->count, &ends));
    for (int64_t row = 1; row < c->in[1]->count && c->in[0]->count; row++) {
        TRY(add_row_of_grams(c, &g, (const Str *)c->in[0]->data + splits[row - 1],
                             splits[row] - splits[row - 1]));
        ends[row] = (int64_t)g.found.count;
    }
    c->out[0] = tensor_wrap(c->arena, DT_STRING, shape_vector(c->arena, (Dim)g.found.count), g.found.items);
    return eval_output_from(c, 1, DT_I64, ends);
}

static const OpDef rows[] = {
    EXACT_ROW(StringJoin, shape_string_join, eval_string_join),
    PURE(OP_ReduceJoin, TRAIT_EXACT, shape_reduce_join, eval_reduce_join, .import_form = "_ <2"),
    EXACT_ROW(StringLength, shape_like_first_input, eval_string_length),
    EXACT_ROW(Substr, shape_substr, eval_substr),
    PURE(OP_StringNGrams, TRAIT_EXACT, shape_grams, eval_grams, .import_form = "1 1"),
    PURE(OP_StringLower, TRAIT_EXACT, shape_like_first_input, eval_recase, .family = FAMILY_TEXT),
    EXACT_ROW(StringUpper, shape_like_first_input, eval_recase),
    EXACT_ROW(ShardedFilename, shape_sharded_name, eval_sharded_name),
    EXACT_ROW(ShardedFilespec, shape_sharded_name, eval_sharded_name),

    PURE_ROW(UnicodeScript, shape_like_first_input),
    PURE_ROW(StringFormat, shape_all_scalars),
    PURE_ROW(UnsortedSegmentJoin, NULL),
    PURE_ROW(Fingerprint, NULL),
};

const OpGroup string_group = {"strings", rows, COUNT(rows)};
