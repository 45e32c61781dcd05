/* Reads an attribute's value straight into its encoding. */
#include "formats/listing/tensor_text.h"
#include "formats/listing/value.h"
#include "graph/value/tensor_proto.h"
#include "proto/fields.h"
#include "proto/graph.pb-c.h"
#include "proto/real.h"
#include "proto/text.h"

enum { MAX_FUNC_DEPTH = 20 };

typedef struct ValueParser {
    Scanner *in;
    Buffer *out;
    int depth;
} ValueParser;

static Status parse_value(ValueParser *parser, const AttrSignature *hint);

static bool char_is_bare(int c, const char *also)
{
    return char_is_word(c) || c == '/' || c == '.' || c == '-' || c == '>' || (c > 0 && strchr(also, c));
}

Str scan_bare_name(Scanner *in, const char *also)
{
    scan_peek(in);
    const char *start = in->at;
    while (char_is_bare(scan_current(in), also)) in->at++;
    return (Str){start, (size_t)(in->at - start)};
}

bool name_is_bare(Str name, const char *also)
{
    for (size_t i = 0; i < name.size; i++)
        if (!char_is_bare((unsigned char)name.data[i], also)) return false;
    return name.size > 0;
}

Status scan_name(Scanner *in, Arena *arena, const char *wanted, Str *name)
{
    *name = scan_bare_name(in, "");
    if (name->size) return ST_OK;
    if (!char_is_quote(scan_current(in))) return scan_expected(in, wanted);
    Buffer text = {.arena = arena};
    TRY(scan_string(in, &text));
    if (text.size) *name = buffer_str(&text);
    return ST_OK;
}

const AttrSignature *attr_hint(const Op *op, Str name)
{
    static const AttrSignature shapes = {.kind = ATTR_SHAPE, .is_list = true};
    if (str_is(name, "_output_shapes") || str_is(name, "_input_shapes")) return &shapes;
    /* Not the signature of a function, which may not have been read yet. */
    return op && op->code != OP_UNKNOWN ? signature_find_attr(op->signature, name) : NULL;
}

/* The kind of the single value that comes next, or ATTR_OPAQUE if none does. */
static AttrKind classify(Scanner in)
{
    int first = scan_peek(&in);
    if (char_is_quote(first)) return ATTR_STRING;
    if (first == '[' || first == '?') return ATTR_SHAPE;
    if (first == '&') return ATTR_FUNC;
    if (scan_sees_tensor(in)) return ATTR_TENSOR;
    Scanner trial = in;
    trial.err = NULL;
    Str word = scan_word(&in);
    if (str_is(word, "true") || str_is(word, "false")) return ATTR_BOOL;
    if (str_is(word, "shape")) return ATTR_SHAPE;
    if (dtype_from_name(word) != DT_INVALID) return ATTR_TYPE;

    uint64_t bits = 0;
    scan_accept(&trial, '-');
    in = trial;
    while (char_is_digit(scan_current(&in))) in.at++;
    if (scan_real(&trial, &real_float, &bits) == ST_OK) return trial.at == in.at ? ATTR_INT : ATTR_FLOAT;
    return char_is_digit(first) || first == '-' ? ATTR_INT : ATTR_OPAQUE;
}

static Status parse_func_attr(ValueParser *parser)
{
    Str name;
    TRY(scan_name(parser->in, parser->out->arena, "an attribute", &name));
    TRY(scan_expect(parser->in, '='));
    size_t entry = wire_open(parser->out, NAME_ATTR_LIST_ATTR);
    wire_put_bytes(parser->out, MAP_KEY, name);
    size_t value = wire_open(parser->out, MAP_VALUE);
    TRY(parse_value(&(ValueParser){parser->in, parser->out, parser->depth + 1}, attr_hint(NULL, name)));
    wire_close(parser->out, value);
    wire_close(parser->out, entry);
    return ST_OK;
}

static Status parse_func(ValueParser *parser)
{
    Scanner *in = parser->in;
    Str name;
    TRY(scan_expect(in, '&'));
    TRY(scan_name(in, parser->out->arena, "a function's name", &name));
    if (name.size) wire_put_bytes(parser->out, NAME_ATTR_LIST_NAME, name);
    if (scan_current(in) != '(') return ST_OK;
    if (parser->depth == MAX_FUNC_DEPTH)
        return scan_fail(in, in->at, "functions are nested more than %d deep", MAX_FUNC_DEPTH);
    in->at++;
    do TRY(parse_func_attr(parser));
    while (scan_accept(in, ','));
    return scan_expect(in, ')');
}

static Status parse_shape_or_tensor(ValueParser *parser, AttrKind kind, Arena *scratch)
{
    if (kind == ATTR_SHAPE) {
        Shape shape;
        scan_accept_word(parser->in, "shape");
        TRY(scan_shape(parser->in, scratch, &shape));
        shape_encode(parser->out, shape);
        return ST_OK;
    }
    const Tensor *tensor = NULL;
    TensorLayout layout = LAYOUT_USUAL;
    TRY(scan_tensor(parser->in, scratch, &tensor, &layout));
    encode_tensor_as(parser->out, scratch, tensor, layout);
    return ST_OK;
}

static Status parse_number(Scanner *in, AttrKind kind, uint64_t *value)
{
    if (kind == ATTR_INT) return scan_integer(in, INT64_MIN, INT64_MAX, value);
    if (kind == ATTR_FLOAT) return scan_real(in, &real_float, value);
    if (classify(*in) != kind) return scan_expected(in, kind == ATTR_BOOL ? "true or false" : "a type");
    Str word = scan_word(in);
    *value = kind == ATTR_BOOL ? str_is(word, "true") : dtype_from_name(word);
    return ST_OK;
}

static WireType framing_of(AttrKind kind)
{
    if (kind == ATTR_FLOAT) return WIRE_FIXED32;
    return kind == ATTR_INT || kind == ATTR_BOOL || kind == ATTR_TYPE ? WIRE_VARINT : WIRE_BYTES;
}

static uint32_t field_of(AttrKind kind, bool in_list)
{
    static const uint32_t numbers[] = {
        [ATTR_STRING] = ATTR_VALUE_STRING, [ATTR_INT] = ATTR_VALUE_INT,   [ATTR_FLOAT] = ATTR_VALUE_FLOAT,
        [ATTR_BOOL] = ATTR_VALUE_BOOL,     [ATTR_TYPE] = ATTR_VALUE_TYPE, [ATTR_SHAPE] = ATTR_VALUE_SHAPE,
        [ATTR_TENSOR] = ATTR_VALUE_TENSOR, [ATTR_FUNC] = ATTR_VALUE_FUNC};
    return kind == ATTR_FUNC && in_list ? LIST_VALUE_FUNC : numbers[kind];
}

/* The numbers of a list are packed, so they have no tags of their own. */
static Status parse_item(ValueParser *parser, AttrKind kind, bool in_list)
{
    WireType framing = framing_of(kind);
    if (framing != WIRE_BYTES) {
        uint64_t value = 0;
        TRY(parse_number(parser->in, kind, &value));
        if (!in_list) wire_put_tag(parser->out, field_of(kind, false), framing);
        put_number(parser->out, framing, value);
        return ST_OK;
    }
    size_t opened = wire_open(parser->out, field_of(kind, in_list));
    Arena scratch = {0};
    Status status = kind == ATTR_STRING ? scan_string(parser->in, parser->out)
                    : kind == ATTR_FUNC ? parse_func(parser)
                                        : parse_shape_or_tensor(parser, kind, &scratch);
    arena_free(&scratch);
    wire_close(parser->out, opened);
    return status;
}

static Status expect_kind(Scanner *in, const AttrSignature *hint, AttrKind *kind)
{
    scan_peek(in);
    *kind = classify(*in);
    if (*kind == ATTR_INT && hint && hint->kind == ATTR_FLOAT) *kind = ATTR_FLOAT;
    if (*kind != ATTR_OPAQUE) return ST_OK;
    return scan_expected(in, hint && hint->kind == ATTR_STRING ? "a quoted string" : "a value");
}

/* Whether the ints that come next in a list are followed by a float. */
static bool ints_lead_to_float(Scanner in)
{
    while (classify(in) == ATTR_INT && scan_bare_name(&in, "").size && scan_accept(&in, ',')) continue;
    return classify(in) == ATTR_FLOAT;
}

static Status parse_items(ValueParser *parser, const AttrSignature *hint)
{
    Scanner *in = parser->in;
    AttrKind kind = ATTR_OPAQUE;
    TRY(expect_kind(in, hint, &kind));
    if (kind == ATTR_INT && ints_lead_to_float(*in)) kind = ATTR_FLOAT;
    bool is_packed = framing_of(kind) != WIRE_BYTES;
    size_t opened = is_packed ? wire_open(parser->out, field_of(kind, true)) : 0;
    do TRY(parse_item(parser, kind, true));
    while (scan_accept(in, ','));
    if (is_packed) wire_close(parser->out, opened);
    return scan_accept(in, ']') ? ST_OK : scan_expected(in, "',' or ']'");
}

/* Whether the brackets that come next hold sizes, some of them unknown. */
static bool sees_partial_shape(Scanner in)
{
    bool has_unknown = false;
    in.at++;
    for (int c; char_is_digit(c = scan_peek(&in)) || c == ',' || c == '?'; in.at++) has_unknown |= c == '?';
    return has_unknown && scan_current(&in) == ']';
}

static Status parse_value(ValueParser *parser, const AttrSignature *hint)
{
    Scanner *in = parser->in;
    int first = scan_peek(in);
    if (first == '{') return text_parse_braced(in, &tf__attr_value__descriptor, parser->out);
    if (scan_accept(in, '$')) {
        Str name;
        TRY(scan_name(in, parser->out->arena, "an attribute's name", &name));
        wire_put_bytes(parser->out, ATTR_VALUE_PLACEHOLDER, name);
        return ST_OK;
    }
    bool opens_list = first == '[' && (hint ? !hint_is_shape(hint) : !sees_partial_shape(*in));
    if (opens_list || scan_accept_word(in, "list")) {
        TRY(scan_expect(in, '['));
        size_t opened = wire_open(parser->out, ATTR_VALUE_LIST);
        if (!scan_accept(in, ']')) TRY(parse_items(parser, hint));
        wire_close(parser->out, opened);
        return ST_OK;
    }
    AttrKind kind = ATTR_OPAQUE;
    TRY(expect_kind(in, hint, &kind));
    return parse_item(parser, kind, false);
}

Status scan_attr_value(Scanner *in, const AttrSignature *hint, Buffer *out)
{
    return parse_value(&(ValueParser){in, out, 0}, hint);
}
