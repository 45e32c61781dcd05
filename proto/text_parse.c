/* Protobuf text to wire bytes, in one pass and without building a message. */
#include "base/checked.h"
#include "proto/container.pb-c.h"
#include "proto/real.h"
#include "proto/text.h"

enum { LARGEST_FIELD_NUMBER = (1 << 29) - 1, ANY_TYPE_URL = 1, ANY_VALUE = 2 };

/* A message whose fields are being read. */
typedef struct OpenMessage {
    Scanner *in;
    Buffer *out;
    const MessageType *type; /* NULL in a group */
    int depth;
    bool ends_with_line; /* a string on the next line is not ours */
    uint32_t taken_slots;
    const FieldType *packing; /* the field whose values are being gathered, since `packed_at` */
    size_t packed_at;
} OpenMessage;

static Status parse_field(OpenMessage *message);

static void end_packing(OpenMessage *message)
{
    if (message->packing) wire_close(message->out, message->packed_at);
    message->packing = NULL;
}

static Status parse_fields(OpenMessage *message, int closer)
{
    Scanner *in = message->in;
    for (int c; (c = scan_peek(in)) != closer;) {
        if (!char_is_word(c) && c != '[')
            return scan_expected(in, closer == '}'   ? "a field or '}'"
                                     : closer == '>' ? "a field or '>'"
                                                     : "a field");
        TRY(parse_field(message));
        c = scan_peek(in);
        in->at += c == ',' || c == ';';
    }
    in->at += closer != END_OF_TEXT;
    end_packing(message);
    return ST_OK;
}

static Status parse_braced(const OpenMessage *parent, const MessageType *type)
{
    Scanner *in = parent->in;
    int opener = scan_peek(in);
    if (opener != '{' && opener != '<') return scan_expected(in, "'{'");
    if (parent->depth + 1 >= MAX_MESSAGE_DEPTH)
        return scan_fail(in, in->at, "messages are nested more than %d deep", MAX_MESSAGE_DEPTH);
    in->at++;
    OpenMessage child = {.in = in, .out = parent->out, .type = type, .depth = parent->depth + 1};
    return parse_fields(&child, opener == '{' ? '}' : '>');
}

/* A message if there is a `type`, else adjacent strings. */
static Status parse_delimited(OpenMessage *message, uint32_t number, const MessageType *type)
{
    size_t opened = wire_open(message->out, number);
    if (type) {
        TRY(parse_braced(message, type));
    } else {
        do TRY(scan_string(message->in, message->out));
        while (
            char_is_quote(message->ends_with_line ? scan_peek_in_line(message->in) : scan_peek(message->in)));
    }
    wire_close(message->out, opened);
    return ST_OK;
}

static Status parse_enum(Scanner *in, const ProtobufCEnumDescriptor *type, uint64_t *value)
{
    int first = scan_peek(in);
    if (first == '-' || char_is_digit(first)) return scan_integer(in, INT32_MIN, INT32_MAX, value);
    Str name = scan_word(in);
    for (size_t i = 0; i < type->n_values; i++) {
        if (!str_is(name, type->values[i].name)) continue;
        *value = (uint64_t)type->values[i].value;
        return ST_OK;
    }
    if (!name.size || in->at == in->end) return scan_expected(in, type->short_name);
    return scan_fail(in, name.data, "'%.*s' is not a %s", STR_ARG(name), type->short_name);
}

/* Gives the value as the wire holds it. */
static Status parse_number(Scanner *in, const FieldType *field, uint64_t *value)
{
    bool truth = false;
    switch (field->type) {
    case PROTOBUF_C_TYPE_FLOAT: return scan_real(in, &real_float, value);
    case PROTOBUF_C_TYPE_DOUBLE: return scan_real(in, &real_double, value);
    case PROTOBUF_C_TYPE_ENUM: return parse_enum(in, field->descriptor, value);
    case PROTOBUF_C_TYPE_INT32:
    case PROTOBUF_C_TYPE_SFIXED32: return scan_integer(in, INT32_MIN, INT32_MAX, value);
    case PROTOBUF_C_TYPE_UINT32:
    case PROTOBUF_C_TYPE_FIXED32: return scan_integer(in, 0, UINT32_MAX, value);
    case PROTOBUF_C_TYPE_UINT64:
    case PROTOBUF_C_TYPE_FIXED64: return scan_integer(in, 0, UINT64_MAX, value);
    case PROTOBUF_C_TYPE_BOOL:
        TRY(scan_bool(in, &truth));
        *value = truth;
        return ST_OK;
    case PROTOBUF_C_TYPE_SINT32:
    case PROTOBUF_C_TYPE_SINT64:
        TRY(scan_integer(in, INT64_MIN, INT64_MAX, value));
        *value = *value << 1 ^ (0 - (*value >> 63));
        return ST_OK;
    default: return scan_integer(in, INT64_MIN, INT64_MAX, value);
    }
}

static Status parse_value(OpenMessage *message, const FieldType *field)
{
    WireType framing = field_wire_type(field);
    if (framing == WIRE_BYTES)
        return parse_delimited(message, field->id,
                               field->type == PROTOBUF_C_TYPE_MESSAGE ? field->descriptor : NULL);
    uint64_t value = 0;
    TRY(parse_number(message->in, field, &value));
    if (!(field->flags & PROTOBUF_C_FIELD_FLAG_PACKED)) {
        wire_put_tag(message->out, field->id, framing);
    } else if (!message->packing) {
        message->packing = field;
        message->packed_at = wire_open(message->out, field->id);
    }
    put_number(message->out, framing, value);
    return ST_OK;
}

static Status parse_repeated(OpenMessage *message, const FieldType *field)
{
    Scanner *in = message->in;
    if (!scan_accept(in, '[')) return parse_value(message, field);
    if (scan_accept(in, ']')) return ST_OK;
    do TRY(parse_value(message, field));
    while (scan_accept(in, ','));
    return scan_accept(in, ']') ? ST_OK : scan_expected(in, "',' or ']'");
}

/* A field that goes by its number. As protoc prints them, 8 or 16 hexadecimal digits mean a fixed width. */
static Status parse_unknown(OpenMessage *message)
{
    Scanner *in = message->in;
    const char *place = in->at;
    uint64_t number = 0;
    TRY(scan_integer(in, 0, LARGEST_FIELD_NUMBER, &number));
    if (!number) return scan_fail(in, place, "0 is not a field number");
    scan_accept(in, ':');
    if (char_is_quote(scan_peek(in))) return parse_delimited(message, (uint32_t)number, NULL);
    if (scan_peek(in) == '{') {
        wire_put_tag(message->out, (uint32_t)number, WIRE_GROUP);
        TRY(parse_braced(message, NULL));
        wire_put_tag(message->out, (uint32_t)number, WIRE_GROUP_END);
        return ST_OK;
    }
    place = in->at;
    uint64_t value = 0;
    TRY(scan_integer(in, INT64_MIN, UINT64_MAX, &value));
    ptrdiff_t hex_digits = in->at - place > 2 && place[1] == 'x' ? in->at - place - 2 : 0;
    WireType framing = hex_digits == 8 ? WIRE_FIXED32 : hex_digits == 16 ? WIRE_FIXED64 : WIRE_VARINT;
    wire_put_tag(message->out, (uint32_t)number, framing);
    put_number(message->out, framing, value);
    return ST_OK;
}

static const MessageType *find_any_type(Str url)
{
    static const MessageType *const types[] = {
        &tf__asset_file_def__descriptor, &tf__attr_value__descriptor,   &tf__graph_def__descriptor,
        &tf__node_def__descriptor,       &tf__saver_def__descriptor,    &tf__signature_def__descriptor,
        &tf__tensor_info__descriptor,    &tf__tensor_proto__descriptor, &tf__variable_def__descriptor};
    for (size_t i = 0; i < COUNT(types); i++) {
        Str name = str_of(types[i]->short_name);
        if (str_ends_with(url, name) &&
            str_ends_with((Str){url.data, url.size - name.size}, STR("/tensorflow.")))
            return types[i];
    }
    return NULL;
}

/* [type.googleapis.com/tensorflow.AssetFileDef] { ... } */
static Status parse_expanded_any(OpenMessage *message)
{
    Scanner *in = message->in;
    if (message->type != &tf__any__descriptor) return scan_expected(in, "a field");
    const char *place = in->at++;
    size_t opened = wire_open(message->out, ANY_TYPE_URL);
    for (int c; char_is_word(c = scan_peek(in)) || c == '.' || c == '/' || c == '-'; in->at++)
        buffer_add_char(message->out, (char)c);
    TRY(scan_expect(in, ']'));
    Str url = str_drop(buffer_str(message->out), opened);
    const MessageType *type = find_any_type(url);
    if (!type)
        return scan_fail(in, place, "the fields of '%.*s' are not known; use a binary file", STR_ARG(url));
    wire_close(message->out, opened);
    scan_accept(in, ':');
    return parse_delimited(message, ANY_VALUE, type);
}

static Status parse_field(OpenMessage *message)
{
    Scanner *in = message->in;
    int first = scan_peek(in);
    bool is_named = first != '[' && !char_is_digit(first);
    Str name = is_named ? scan_word(in) : (Str){0};
    const FieldType *field = message->type ? schema_find(message->type, name) : NULL;
    if (field != message->packing) end_packing(message);
    if (!is_named) return first == '[' ? parse_expanded_any(message) : parse_unknown(message);
    if (!name.size || (!field && in->at == in->end)) return scan_expected(in, "a field");
    if (!field)
        return scan_fail(in, name.data, "%s has no field '%.*s'",
                         message->type ? message->type->short_name : "a group", STR_ARG(name));
    scan_accept(in, ':');
    if (field->label == PROTOBUF_C_LABEL_REPEATED) return parse_repeated(message, field);

    uint32_t slot = (uint32_t)1 << schema_slot(message->type, field);
    if (message->taken_slots & slot)
        return scan_fail(in, name.data, "this %s already has %s'%s'", message->type->short_name,
                         field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF ? "a value, so it cannot take " : "a ",
                         field->name);
    message->taken_slots |= slot;
    return parse_value(message, field);
}

Status text_parse(Arena *arena, const MessageType *type, Str text, Str *encoded, Error *err)
{
    Scanner in = scanner_of(text, err);
    /* The encoding is nearly always the shorter, and room that is never touched costs nothing. */
    Buffer out = {.arena = arena, .data = arena_alloc_raw(arena, text.size, 1), .capacity = text.size};
    OpenMessage message = {.in = &in, .out = &out, .type = type};
    TRY(parse_fields(&message, END_OF_TEXT));
    *encoded = buffer_str(&out);
    return ST_OK;
}

Status text_parse_field(Scanner *in, const MessageType *type, Buffer *out)
{
    OpenMessage message = {.in = in, .out = out, .type = type, .ends_with_line = true};
    TRY(parse_field(&message));
    end_packing(&message);
    return ST_OK;
}

Status text_parse_braced(Scanner *in, const MessageType *type, Buffer *out)
{
    return parse_braced(&(OpenMessage){.in = in, .out = out}, type);
}
