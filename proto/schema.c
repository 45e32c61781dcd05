/* Matches what is on the wire, or in text, with the fields of a schema. */
#include "proto/schema.h"

WireType field_wire_type(const FieldType *field)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_STRING:
    case PROTOBUF_C_TYPE_BYTES:
    case PROTOBUF_C_TYPE_MESSAGE: return WIRE_BYTES;
    case PROTOBUF_C_TYPE_FLOAT:
    case PROTOBUF_C_TYPE_FIXED32:
    case PROTOBUF_C_TYPE_SFIXED32: return WIRE_FIXED32;
    case PROTOBUF_C_TYPE_DOUBLE:
    case PROTOBUF_C_TYPE_FIXED64:
    case PROTOBUF_C_TYPE_SFIXED64: return WIRE_FIXED64;
    default: return WIRE_VARINT;
    }
}

const FieldType *schema_match(const MessageType *type, const WireField *found)
{
    const FieldType *field = protobuf_c_message_descriptor_get_field(type, found->number);
    if (!field || found->type == field_wire_type(field)) return field;
    return found->type == WIRE_BYTES && field->label == PROTOBUF_C_LABEL_REPEATED ? field : NULL;
}

const FieldType *schema_find(const MessageType *type, Str name)
{
    for (size_t i = 0; name.size && i < type->n_fields; i++)
        if (type->fields[i].name[0] == name.data[0] && str_is(name, type->fields[i].name))
            return &type->fields[i];
    return NULL;
}

size_t schema_slot(const MessageType *type, const FieldType *field)
{
    if (!(field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF)) return (size_t)(field - type->fields);
    size_t first = 0;
    while (type->fields[first].quantifier_offset != field->quantifier_offset) first++;
    return first;
}

bool take_number(Str *payload, WireType type, uint64_t *value)
{
    if (type == WIRE_VARINT) return wire_take_varint(payload, value);
    size_t size = type == WIRE_FIXED32 ? 4 : 8;
    if (payload->size < size) return false;
    *value = 0;
    memcpy(value, payload->data, size);
    *payload = str_drop(*payload, size);
    return true;
}

void put_number(Buffer *out, WireType type, uint64_t value)
{
    if (type == WIRE_VARINT) {
        wire_put_varint(out, value);
    } else {
        buffer_add(out, (Str){(const char *)&value, type == WIRE_FIXED32 ? 4 : 8});
    }
}
