#include "proto/json.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "proto/fields.h"

static const char base64_digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/* Our schemas declare text as bytes too. These are the fields that really are. */
static bool holds_any_bytes(const FieldType *field)
{
    Str name = str_of(field->name);
    return str_is(name, "s") || str_is(name, "tensor_content") || str_is(name, "string_val");
}

static const MessageType *map_entry_type(const FieldType *field)
{
    const MessageType *type = field->type == PROTOBUF_C_TYPE_MESSAGE ? field->descriptor : NULL;
    return type && str_ends_with(str_of(type->short_name), STR("Entry")) ? type : NULL;
}

/* Terminated, in the empty buffer `text`. */
static Str camel_case(Buffer text, const char *name)
{
    for (; *name; name++) {
        bool starts_word = name[0] == '_' && name[1] >= 'a' && name[1] <= 'z';
        name += starts_word;
        buffer_add_char(&text, (char)(starts_word ? *name - 'a' + 'A' : *name));
    }
    buffer_add_char(&text, '\0');
    return (Str){text.data, text.size - 1};
}

static bool is_64_bits_wide(const FieldType *field)
{
    return field->type == PROTOBUF_C_TYPE_INT64 || field->type == PROTOBUF_C_TYPE_UINT64;
}

/* Reading. */

static bool put_from_base64(Buffer *out, Str text)
{
    while (str_ends_with(text, STR("="))) text.size--;
    uint32_t bits = 0;
    for (size_t i = 0, held = 0; i < text.size; i++) {
        int c = text.data[i] == '-' ? '+' : text.data[i] == '_' ? '/' : text.data[i];
        const char *digit = c ? strchr(base64_digits, c) : NULL;
        if (!digit) return false;
        bits = (bits & 0xffff) << 6 | (uint32_t)(digit - base64_digits);
        held += 6;
        if (held >= 8) buffer_add_char(out, (char)(bits >> (held -= 8)));
    }
    return true;
}

/* The first converters wrote bytes as a list of numbers. */
static bool put_bytes(Buffer *out, const FieldType *field, const json_t *value)
{
    if (json_is_string(value) && holds_any_bytes(field)) return put_from_base64(out, json_text_of(value));
    buffer_add(out, json_text_of(value));
    for (size_t i = 0; i < json_array_size(value); i++) {
        if (!json_is_integer(json_array_get(value, i))) return false;
        buffer_add_char(out, (char)json_integer_value(json_array_get(value, i)));
    }
    return json_is_string(value) || json_is_array(value);
}

static bool read_real(const json_t *value, double *real)
{
    Str text = json_text_of(value);
    char *end = NULL;
    *real = text.size ? strtod(text.data, &end) : json_number_value(value);
    return text.size ? end == text.data + text.size : json_is_number(value);
}

static bool read_integer(const json_t *value, uint64_t *integer)
{
    Str text = json_text_of(value);
    char *end = NULL;
    errno = 0;
    *integer = text.size ? strtoull(text.data, &end, 10) : (uint64_t)json_integer_value(value);
    return text.size ? end == text.data + text.size && !errno : json_is_integer(value);
}

static bool read_number(const FieldType *field, const json_t *value, uint64_t *bits)
{
    double real = 0;
    *bits = 0;
    if (field->type == PROTOBUF_C_TYPE_BOOL) {
        *bits = json_is_true(value);
        return json_is_boolean(value);
    }
    if (field->type == PROTOBUF_C_TYPE_ENUM && json_is_string(value)) {
        const ProtobufCEnumValue *named =
            protobuf_c_enum_descriptor_get_value_by_name(field->descriptor, json_string_value(value));
        if (named) *bits = (uint64_t)named->value;
        return named;
    }
    if (field->type != PROTOBUF_C_TYPE_FLOAT && field->type != PROTOBUF_C_TYPE_DOUBLE)
        return read_integer(value, bits);
    if (!read_real(value, &real)) return false;
    float narrow = (float)real;
    if (field->type == PROTOBUF_C_TYPE_FLOAT)
        memcpy(bits, &narrow, sizeof narrow);
    else
        memcpy(bits, &real, sizeof real);
    return true;
}

// NOLINTBEGIN(misc-no-recursion): bounded by MAX_MESSAGE_DEPTH
static Status put_message(Buffer *out, const MessageType *type, const json_t *value, int depth, Error *err);

static Status put_value(Buffer *out, const FieldType *field, const json_t *value, int depth, Error *err)
{
    WireType wire_type = field_wire_type(field);
    uint64_t bits = 0;
    bool fits = true;
    if (wire_type == WIRE_BYTES) {
        size_t opened = wire_open(out, field->id);
        if (field->type == PROTOBUF_C_TYPE_MESSAGE)
            TRY(put_message(out, field->descriptor, value, depth + 1, err));
        else
            fits = put_bytes(out, field, value);
        wire_close(out, opened);
    } else {
        fits = read_number(field, value, &bits);
        wire_put_tag(out, field->id, wire_type);
        put_number(out, wire_type, bits);
    }
    return fits ? ST_OK : fail(err, ST_INVALID, "'%s' has a value of the wrong kind", field->name);
}

static Status put_map(Buffer *out, const FieldType *field, const json_t *map, int depth, Error *err)
{
    const MessageType *entry = map_entry_type(field);
    if (!json_is_object(map)) return fail(err, ST_INVALID, "'%s' is no object", field->name);
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach((json_t *)map, key, value) {
        size_t opened = wire_open(out, field->id);
        if (field_wire_type(&entry->fields[0]) == WIRE_BYTES)
            wire_put_bytes(out, MAP_KEY, str_of(key));
        else
            wire_put_int(out, MAP_KEY, strtoull(key, NULL, 10));
        TRY(put_value(out, &entry->fields[1], value, depth + 1, err));
        wire_close(out, opened);
    }
    return ST_OK;
}

static Status put_field(Buffer *out, const FieldType *field, const json_t *value, int depth, Error *err)
{
    if (map_entry_type(field)) return put_map(out, field, value, depth, err);
    if (field->label != PROTOBUF_C_LABEL_REPEATED) return put_value(out, field, value, depth, err);
    if (!json_is_array(value)) return fail(err, ST_INVALID, "'%s' is no list", field->name);
    for (size_t i = 0; i < json_array_size(value); i++)
        TRY(put_value(out, field, json_array_get(value, i), depth, err));
    return ST_OK;
}

static Status put_message(Buffer *out, const MessageType *type, const json_t *value, int depth, Error *err)
{
    if (depth >= MAX_MESSAGE_DEPTH / 2)
        return fail(err, ST_INVALID, "messages are nested more than %d deep", MAX_MESSAGE_DEPTH / 2);
    if (!json_is_object(value)) return fail(err, ST_INVALID, "a %s is no object", type->short_name);
    for (const FieldType *field = type->fields; field < type->fields + type->n_fields; field++) {
        char room[128];
        const json_t *member = json_object_get(value, field->name);
        if (!member && strchr(field->name, '_'))
            member = json_object_get(
                value, camel_case((Buffer){out->arena, room, 0, sizeof room}, field->name).data);
        if (member && !json_is_null(member)) TRY(put_field(out, field, member, depth, err));
    }
    return ST_OK;
}
// NOLINTEND(misc-no-recursion)

Status message_from_json(Buffer *out, const MessageType *type, const json_t *value, Error *err)
{
    return put_message(out, type, value, 0, err);
}

/* Writing. */

static json_t *base64_json(Arena *scratch, Str bytes)
{
    Buffer text = {.arena = scratch};
    for (size_t i = 0; i < bytes.size; i += 3) {
        size_t count = bytes.size - i < 3 ? bytes.size - i : 3;
        uint32_t bits = 0;
        for (size_t k = 0; k < count; k++) bits |= (uint32_t)(unsigned char)bytes.data[i + k] << (16 - 8 * k);
        for (size_t k = 0; k < 4; k++)
            buffer_add_char(&text, k <= count ? base64_digits[bits >> (18 - 6 * k) & 63] : (char)'=');
    }
    return json_str(buffer_str(&text));
}

static json_t *real_json(double real)
{
    if (isfinite(real)) return json_real(real);
    return json_string(isnan(real) ? "NaN" : real > 0 ? "Infinity" : "-Infinity");
}

static json_t *number_json(Arena *scratch, const FieldType *field, uint64_t bits)
{
    float narrow = 0;
    double wide = 0;
    memcpy(&narrow, &bits, sizeof narrow);
    memcpy(&wide, &bits, sizeof wide);
    const ProtobufCEnumValue *named = field->type == PROTOBUF_C_TYPE_ENUM
                                          ? protobuf_c_enum_descriptor_get_value(field->descriptor, (int)bits)
                                          : NULL;
    if (named) return json_string(named->name);
    if (field->type == PROTOBUF_C_TYPE_BOOL) return json_boolean(bits);
    if (field->type == PROTOBUF_C_TYPE_FLOAT) return real_json(narrow);
    if (field->type == PROTOBUF_C_TYPE_DOUBLE) return real_json(wide);
    if (is_64_bits_wide(field)) return json_str(str_format(scratch, "%lld", (long long)bits));
    return json_integer((int32_t)bits);
}

static json_t *member_for(json_t *object, Str name, bool is_map)
{
    if (!json_object_get(object, name.data)) json_put(object, name, is_map ? json_object() : json_array());
    return json_object_get(object, name.data);
}

static void add_value(json_t *object, const FieldType *field, Str name, json_t *value)
{
    if (field->label == PROTOBUF_C_LABEL_REPEATED)
        json_array_append_new(member_for(object, name, false), value);
    else
        json_put(object, name, value);
}

// NOLINTBEGIN(misc-no-recursion): as deep as the message, which was checked when it was read
static void add_field(Arena *scratch, json_t *object, const FieldType *field, WireField found)
{
    Str name = camel_case((Buffer){.arena = scratch}, field->name);
    if (map_entry_type(field)) {
        json_t *entry = message_to_json(scratch, field->descriptor, found.payload),
               *value = json_object_get(entry, "value");
        json_object_set_new(member_for(object, name, true), json_text_of(json_object_get(entry, "key")).data,
                            value ? json_incref(value) : json_object());
        json_decref(entry);
    } else if (field->type == PROTOBUF_C_TYPE_MESSAGE) {
        add_value(object, field, name, message_to_json(scratch, field->descriptor, found.payload));
    } else if (field_wire_type(field) == WIRE_BYTES) {
        add_value(object, field, name,
                  holds_any_bytes(field) ? base64_json(scratch, found.payload) : json_str(found.payload));
    } else if (found.type != WIRE_BYTES) {
        add_value(object, field, name, number_json(scratch, field, found.value));
    } else {
        for (uint64_t bits = 0; take_number(&found.payload, field_wire_type(field), &bits);)
            add_value(object, field, name, number_json(scratch, field, bits));
    }
}

json_t *message_to_json(Arena *scratch, const MessageType *type, Str encoded)
{
    json_t *object = json_object();
    for (WireField found; wire_next(&encoded, &found);) {
        const FieldType *field = schema_match(type, &found);
        if (field) add_field(scratch, object, field, found);
    }
    return object;
}
// NOLINTEND(misc-no-recursion)
