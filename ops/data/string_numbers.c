/* Numbers to text and back. Only the spellings that every version of TensorFlow agrees on are computed. */
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "ops/data/groups.h"

enum { MAX_WIDTH = 64, MAX_NUMBER_TEXT = 512, MAX_PARSED_LENGTH = 30 };

typedef struct NumberStyle {
    int width, precision;
    bool is_scientific, is_shortest, pads_with_zeros;
} NumberStyle;

static Status read_style(EvalCtx *c, NumberStyle *style)
{
    DType type = c->in[0]->dtype;
    int64_t width = node_attr_int(c->node, "width"), precision = node_attr_int(c->node, "precision");
    Str fill = node_attr_string(c->node, "fill");
    *style = (NumberStyle){(int)max_i64(width, 0), (int)max_i64(precision, -1),
                           node_attr_bool(c->node, "scientific"), node_attr_bool(c->node, "shortest"),
                           str_is(fill, "0")};
    if (type != DT_F32 && type != DT_F64 && type != DT_BOOL && dtype_kind(type) != KIND_SIGNED)
        return eval_unsupported_type(c, type);
    if (!dtype_is_float(type) && (style->is_scientific || style->is_shortest || precision >= 0))
        return reject(c, "only floats have a precision or a notation");
    if (style->is_scientific && style->is_shortest)
        return reject(c, "scientific and shortest exclude each other");
    if (width > MAX_WIDTH || precision > MAX_WIDTH || (fill.size && !style->pads_with_zeros) ||
        (type == DT_BOOL && (width > 0 || fill.size)))
        return decline(c, "this width, precision or fill is not implemented");
    return ST_OK;
}

static Str spell_magnitude(char *text, const Tensor *tensor, int64_t index, NumberStyle style,
                           bool *is_negative)
{
    int size = 0;
    double real = tensor_double(tensor, index);
    *is_negative = signbit(real);
    if (!dtype_is_float(tensor->dtype)) {
        uint64_t bits = (uint64_t)tensor_int(tensor, index);
        size = snprintf(text, MAX_NUMBER_TEXT, "%llu", (unsigned long long)(*is_negative ? 0 - bits : bits));
    } else if (style.is_scientific) {
        size = snprintf(text, MAX_NUMBER_TEXT, "%.*e", style.precision, fabs(real));
    } else if (style.is_shortest) {
        size = snprintf(text, MAX_NUMBER_TEXT, "%.*g", style.precision, fabs(real));
    } else {
        size = snprintf(text, MAX_NUMBER_TEXT, "%.*f", style.precision, fabs(real));
    }
    return (Str){text, (size_t)size};
}

static Status spell_number(EvalCtx *c, int64_t index, NumberStyle style, Str *spelt)
{
    if (!isfinite(tensor_double(c->in[0], index)))
        return decline(c, "the spelling of NaN and infinity varies");
    char digits[MAX_NUMBER_TEXT], *text = NULL;
    bool is_negative = false;
    Str magnitude = spell_magnitude(digits, c->in[0], index, style, &is_negative);
    size_t size = (size_t)max_i64(style.width, (int64_t)magnitude.size + is_negative),
           start = size - magnitude.size;
    TRY(eval_text(c, size, &text));
    memset(text, style.pads_with_zeros ? '0' : ' ', start);
    if (is_negative) text[style.pads_with_zeros ? 0 : start - 1] = '-';
    memcpy(text + start, magnitude.data, magnitude.size);
    *spelt = (Str){text, size};
    return ST_OK;
}

static Status eval_as_string(EvalCtx *c)
{
    NumberStyle style;
    void *out = NULL;
    TRY(read_style(c, &style));
    TRY(eval_output(c, 0, &out));
    for (int64_t i = 0; i < c->in[0]->count; i++) {
        if (c->in[0]->dtype == DT_BOOL)
            ((Str *)out)[i] = tensor_int(c->in[0], i) ? STR("true") : STR("false");
        else
            TRY(spell_number(c, i, style, (Str *)out + i));
    }
    return ST_OK;
}

/* False for anything but a plain decimal number that fits the type as a normal value. */
static bool parse_number(Str spelt, DType type, void *out, int64_t index)
{
    char text[MAX_PARSED_LENGTH + 1] = {0}, *end = NULL;
    if (!spelt.size || spelt.size > MAX_PARSED_LENGTH) return false;
    memcpy(text, spelt.data, spelt.size);
    if (strspn(text, dtype_is_float(type) ? "0123456789-.eE" : "0123456789-") != spelt.size) return false;
    errno = 0;
    if (type == DT_F32) {
        ((float *)out)[index] = strtof(text, &end);
    } else if (type == DT_F64) {
        ((double *)out)[index] = strtod(text, &end);
    } else if (type == DT_I64) {
        ((int64_t *)out)[index] = strtoll(text, &end, 10);
    } else if (type == DT_I32) {
        long long value = strtoll(text, &end, 10);
        if (value < INT32_MIN || value > INT32_MAX) return false;
        ((int32_t *)out)[index] = (int32_t)value;
    }
    return errno == 0 && end == text + spelt.size;
}

static Status eval_string_to_number(EvalCtx *c)
{
    void *out = NULL;
    TRY(eval_output(c, 0, &out));
    for (int64_t i = 0; i < c->in[0]->count; i++) {
        Str text = ((const Str *)c->in[0]->data)[i];
        if (!parse_number(text, c->inferred[0].dtype, out, i))
            return decline(c, "'%.*s' is no plain decimal %s", STR_ARG(text),
                           dtype_name(c->inferred[0].dtype));
    }
    return ST_OK;
}

static const OpDef rows[] = {
    EXACT_ROW(AsString, shape_like_first_input, eval_as_string),
    EXACT_ROW(StringToNumber, shape_like_first_input, eval_string_to_number),
};

const OpGroup string_number_group = {"strings and numbers", rows, COUNT(rows)};
