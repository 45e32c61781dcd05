/* Between strings and what they encode: characters in UTF-8, bytes in base 64, and raw numbers. */
#include "base/encoding.h"
#include "ops/array/movement.h"
#include "ops/data/groups.h"

static Status require_utf8(EvalCtx *c, const char *attr)
{
    Str name = node_attr_string(c->node, attr), errors = node_attr_string(c->node, "errors");
    if (!str_is(errors, "replace") && !str_is(errors, "strict") && !str_is(errors, "ignore"))
        return reject(c, "unknown policy for errors");
    if (str_is(name, "UTF-8") || (str_is(name, "utf-8") && strcmp(attr, "input_encoding") == 0)) return ST_OK;
    return decline(c, "the encoding '%.*s' is not implemented", STR_ARG(name));
}

/* What is made of a broken sequence is up to ICU, and so is left to TensorFlow. */
static Status next_character(EvalCtx *c, Str *text, uint32_t *character)
{
    size_t size = utf8_decode(*text, character);
    if (!size || (*character <= 0x1f && node_attr_bool(c->node, "replace_control_characters")))
        return decline(c, "replacing a character is not implemented");
    *text = str_drop(*text, size);
    return ST_OK;
}

static Status shape_decode_characters(ShapeCtx *c)
{
    for (int i = 0; i < c->output_count; i++) c->out[i].shape = shape_of_rank(c, 1);
    return ST_OK;
}

static Status eval_decode_characters(EvalCtx *c)
{
    const Str *texts = c->in[0]->data;
    int64_t *splits = NULL, *characters = NULL, *offsets = NULL, bytes = 0, count = 0;
    TRY(require_utf8(c, "input_encoding"));
    TRY(eval_charge_text(c, c->in[0], 1));
    for (int64_t i = 0; i < c->in[0]->count; i++) bytes += (int64_t)texts[i].size;
    TRY(eval_scratch_ints(c, c->in[0]->count + 1, &splits));
    TRY(eval_scratch_ints(c, bytes, &characters));
    TRY(eval_scratch_ints(c, bytes, &offsets));
    for (int64_t i = 0; i < c->in[0]->count; splits[++i] = count) {
        for (Str rest = texts[i]; rest.size; count++) {
            uint32_t character = 0;
            offsets[count] = (int64_t)(texts[i].size - rest.size);
            TRY(next_character(c, &rest, &character));
            characters[count] = character;
        }
    }
    TRY(eval_output_ints(c, 0, c->in[0]->count + 1, splits));
    TRY(eval_output_ints(c, 1, count, characters));
    return c->output_count > 2 ? eval_output_ints(c, 2, count, offsets) : ST_OK;
}

static bool is_character(int64_t code)
{
    bool is_reserved =
        (code >= 0xd800 && code <= 0xdfff) || (code >= 0xfdd0 && code <= 0xfdef) || (code & 0xfffe) == 0xfffe;
    return code >= 0 && code <= 0x10ffff && !is_reserved;
}

static Status eval_transcode(EvalCtx *c)
{
    TRY(require_utf8(c, "input_encoding"));
    TRY(require_utf8(c, "output_encoding"));
    TRY(eval_charge_text(c, c->in[0], 1));
    for (int64_t i = 0; i < c->in[0]->count; i++)
        for (Str rest = ((const Str *)c->in[0]->data)[i]; rest.size;)
            TRY(next_character(c, &rest, &(uint32_t){0}));
    c->out[0] = c->in[0];
    return ST_OK;
}

static Status shape_encode_characters(ShapeCtx *c)
{
    TRY(require_rank(c, 0, 1, 1));
    TRY(require_rank(c, 1, 1, 1));
    Dim splits = shape_dim(c->in[1]->shape, 0);
    c->out[0].shape = shape_vector(c->arena, splits > 0 ? splits - 1 : DIM_UNKNOWN);
    return ST_OK;
}

static Status eval_encode_characters(EvalCtx *c)
{
    const int32_t *characters = c->in[0]->data;
    const int64_t *splits = NULL;
    Str *out = NULL;
    TRY(require_utf8(c, "output_encoding"));
    TRY(eval_row_splits(c, 1, c->in[0]->count, &splits));
    TRY(eval_output(c, 0, (void **)&out));
    for (int64_t row = 0; row < c->out[0]->count; row++) {
        Buffer text = {.arena = c->arena};
        for (int64_t i = splits[row]; i < splits[row + 1]; i++) {
            if (!is_character(characters[i])) return decline(c, "replacing a character is not implemented");
            buffer_add_utf8(&text, (uint32_t)characters[i]);
        }
        out[row] = buffer_str(&text);
    }
    return ST_OK;
}

/* The alphabet is the one for URLs. */
static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

static Status to_base64(EvalCtx *c, Str bytes, Str *text)
{
    char *out = NULL;
    size_t size = 0;
    uint32_t bits = 0, held = 0;
    TRY(eval_text(c, bytes.size / 3 * 4 + 4, &out));
    for (size_t i = 0; i < bytes.size; i++) {
        bits = bits << 8 | (uint8_t)bytes.data[i];
        for (held += 8; held >= 6; held -= 6) out[size++] = digits[bits >> (held - 6) & 63];
    }
    if (held) out[size++] = digits[bits << (6 - held) & 63];
    while (size % 4 && node_attr_bool(c->node, "pad")) out[size++] = '=';
    *text = (Str){out, size};
    return ST_OK;
}

static Status from_base64(EvalCtx *c, Str text, Str *bytes)
{
    char *out = NULL;
    size_t size = 0;
    uint32_t bits = 0, held = 0;
    TRY(eval_text(c, text.size, &out));
    if (text.size % 4 == 0) text.size -= str_ends_with(text, STR("==")) ? 2 : str_ends_with(text, STR("="));
    if (text.size % 4 == 1) return reject(c, "the text is not in base 64");
    for (size_t i = 0; i < text.size; i++) {
        const char *digit = text.data[i] ? strchr(digits, text.data[i]) : NULL;
        if (!digit) return reject(c, "the text is not in base 64");
        bits = bits << 6 | (uint32_t)(digit - digits);
        for (held += 6; held >= 8; held -= 8) out[size++] = (char)(bits >> (held - 8));
    }
    *bytes = (Str){out, size};
    return ST_OK;
}

static Status eval_base64(EvalCtx *c)
{
    Str *out = NULL;
    TRY(eval_output(c, 0, (void **)&out));
    for (int64_t i = 0; i < c->in[0]->count; i++)
        TRY((node_is(c->node, OP_EncodeBase64) ? to_base64 : from_base64)(c, ((const Str *)c->in[0]->data)[i],
                                                                          &out[i]));
    return ST_OK;
}

static Status shape_decode_raw(ShapeCtx *c)
{
    DimList dims = {0};
    dims_append(&dims, c->in[0]->shape);
    dims_push(&dims, DIM_UNKNOWN);
    c->out[0].shape = dims_shape(c->arena, &dims);
    return ST_OK;
}

static Status eval_decode_raw(EvalCtx *c)
{
    const Str *texts = c->in[0]->data;
    DType type = c->inferred[0].dtype;
    Shape shape = c->inferred[0].shape;
    size_t size = c->in[0]->count ? texts[0].size : 0;
    char *out = NULL;
    if (!dtype_is_integer(type) && !dtype_is_float(type)) return eval_unsupported_type(c, type);
    if (shape.rank == RANK_UNKNOWN || (!node_attr_bool(c->node, "little_endian") && dtype_size(type) > 1))
        return decline(c, "this layout is not implemented");
    for (int64_t i = 0; i < c->in[0]->count; i++)
        if (texts[i].size != size || size % dtype_size(type))
            return reject(c, "a string has the wrong length");
    TRY(eval_output_shaped(c, 0,
                           shape_with_dim(c->arena, shape, shape.rank - 1, (Dim)(size / dtype_size(type))),
                           (void **)&out));
    for (int64_t i = 0; size && i < c->in[0]->count; i++) memcpy(out + (size_t)i * size, texts[i].data, size);
    return ST_OK;
}

static const OpDef rows[] = {
    PURE(OP_UnicodeDecode, TRAIT_EXACT, shape_decode_characters, eval_decode_characters,
         .family = FAMILY_TEXT),
    PURE(OP_UnicodeDecodeWithOffsets, TRAIT_EXACT, shape_decode_characters, eval_decode_characters,
         .family = FAMILY_TEXT),
    EXACT_ROW(UnicodeEncode, shape_encode_characters, eval_encode_characters),
    EXACT_ROW(UnicodeTranscode, shape_like_first_input, eval_transcode),
    EXACT_ROW(EncodeBase64, shape_like_first_input, eval_base64),
    EXACT_ROW(DecodeBase64, shape_like_first_input, eval_base64),
    EXACT_ROW(DecodeRaw, shape_decode_raw, eval_decode_raw),
    PURE_ROW(DecodePaddedRaw, shape_decode_raw),
};

const OpGroup encoding_group = {"encodings", rows, COUNT(rows)};
