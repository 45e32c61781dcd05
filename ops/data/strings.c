/* Joining, cutting and recasing strings. */
#include "ops/convert.h"
#include "ops/data/groups.h"
#include "ops/walk.h"

static Status join(EvalCtx *c, const Str *parts, int64_t count, Str separator, Str *joined)
{
    size_t size = 0;
    for (int64_t i = 0; i < count; i++) size += parts[i].size + (i ? separator.size : 0);
    char *text = NULL;
    TRY(eval_charge(c, count, 1));
    TRY(eval_text(c, size, &text));
    *joined = (Str){text, size};
    for (int64_t i = 0; i < count; i++) {
        if (i && separator.size) text = mempcpy(text, separator.data, separator.size);
        if (parts[i].size) text = mempcpy(text, parts[i].data, parts[i].size);
    }
    return ST_OK;
}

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
        TRY(join(c, parts, c->input_count, separator, (Str *)out + at));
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
        TRY(join(c, (Str *)parts + i * (in->count / count), in->count / count, separator, (Str *)out + i));
    return ST_OK;
}

static bool is_ascii(Str text)
{
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] & 0x80) return false;
    return true;
}

/* Ops that count in characters, or recase them, are computed only where a character is a byte. */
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
    TRY(require_bytes(c, "unit", "BYTE", "UTF8_CHAR"));
    TRY(eval_output(c, 0, &out));
    for (int64_t i = 0; i < c->in[0]->count; i++)
        ((int32_t *)out)[i] = (int32_t)((const Str *)c->in[0]->data)[i].size;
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
    return join(c, (Str[]){base, suffix}, 2, STR(""), out);
}

static Status shape_all_vectors(ShapeCtx *c)
{
    for (int i = 0; i < c->output_count; i++) c->out[i].shape = shape_of_rank(c, 1);
    return ST_OK;
}

static const OpDef rows[] = {
    EXACT_ROW(StringJoin, shape_string_join, eval_string_join),
    PURE(OP_ReduceJoin, TRAIT_EXACT, shape_reduce_join, eval_reduce_join, .import_form = "_ <2"),
    EXACT_ROW(StringLength, shape_like_first_input, eval_string_length),
    EXACT_ROW(Substr, shape_substr, eval_substr),
    EXACT_ROW(StringLower, shape_like_first_input, eval_recase),
    EXACT_ROW(StringUpper, shape_like_first_input, eval_recase),
    EXACT_ROW(ShardedFilename, shape_sharded_name, eval_sharded_name),
    EXACT_ROW(ShardedFilespec, shape_sharded_name, eval_sharded_name),

    PURE_ROW(StringToHashBucket, shape_like_first_input),
    PURE_ROW(StringToHashBucketFast, shape_like_first_input),
    PURE_ROW(StringToHashBucketStrong, shape_like_first_input),
    PURE_ROW(RegexReplace, shape_like_first_input),
    PURE_ROW(StaticRegexReplace, shape_like_first_input),
    PURE_ROW(RegexFullMatch, shape_like_first_input),
    PURE_ROW(StaticRegexFullMatch, shape_like_first_input),
    PURE_ROW(EncodeBase64, shape_like_first_input),
    PURE_ROW(DecodeBase64, shape_like_first_input),
    PURE_ROW(UnicodeScript, shape_like_first_input),
    PURE_ROW(UnicodeTranscode, shape_like_first_input),
    PURE_ROW(UnicodeDecode, shape_all_vectors),
    PURE_ROW(UnicodeDecodeWithOffsets, shape_all_vectors),
    PURE_ROW(UnicodeEncode, shape_all_vectors),
    PURE_ROW(StringNGrams, NULL),
    PURE_ROW(StringFormat, shape_all_scalars),
    PURE_ROW(UnsortedSegmentJoin, NULL),
    PURE_ROW(Fingerprint, NULL),
};

const OpGroup string_group = {"strings", rows, COUNT(rows)};
