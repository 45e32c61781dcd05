#include "proto/wire.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "payloads are used in place");

static inline bool take_varint(Str *rest, uint64_t *value)
{
    const unsigned char *bytes = (const unsigned char *)rest->data;
    uint64_t result = 0;
    for (size_t i = 0; i < rest->size && i < MAX_VARINT_BYTES; i++) {
        result |= (uint64_t)(bytes[i] & 0x7f) << (7 * i);
        if (bytes[i] < 0x80) {
            *value = result;
            *rest = (Str){rest->data + i + 1, rest->size - i - 1};
            return true;
        }
    }
    return false;
}

bool wire_take_varint(Str *rest, uint64_t *value)
{
    return take_varint(rest, value);
}

/* Takes a field, or just the tag that opens or closes a group. */
static inline bool take_item(Str *rest, WireField *field)
{
    uint64_t tag = 0;
    if (!take_varint(rest, &tag) || tag > UINT32_MAX || tag < 8) return false;
    field->number = (uint32_t)(tag >> 3);
    field->type = (WireType)(tag & 7);
    field->value = 0;

    uint64_t size = 0;
    Str after = *rest;
    switch (field->type) {
    case WIRE_BYTES:
        if (!take_varint(rest, &size)) return false;
        break;
    case WIRE_VARINT:
        if (!take_varint(&after, &field->value)) return false;
        size = rest->size - after.size;
        break;
    case WIRE_FIXED32:
    case WIRE_FIXED64:
        size = field->type == WIRE_FIXED32 ? 4 : 8;
        if (size <= rest->size) memcpy(&field->value, rest->data, size);
        break;
    case WIRE_GROUP:
    case WIRE_GROUP_END: break;
    default: return false;
    }
    if (size > rest->size) return false;
    field->payload = (Str){rest->data, size};
    *rest = (Str){rest->data + size, rest->size - size};
    return true;
}

static bool take_group(Str *rest, WireField *group)
{
    uint32_t open[MAX_MESSAGE_DEPTH] = {group->number};
    for (size_t depth = 1; depth > 0;) {
        WireField item;
        group->payload.size = (size_t)(rest->data - group->payload.data);
        if (!take_item(rest, &item)) return false;
        if (item.type == WIRE_GROUP_END && open[--depth] != item.number) return false;
        if (item.type != WIRE_GROUP) continue;
        if (depth == MAX_MESSAGE_DEPTH) return false;
        open[depth++] = item.number;
    }
    return true;
}

bool wire_next_general(Str *rest, WireField *field)
{
    Str after = *rest;
    if (!take_item(&after, field) || field->type == WIRE_GROUP_END) return false;
    if (field->type == WIRE_GROUP && !take_group(&after, field)) return false;
    field->whole = (Str){rest->data, rest->size - after.size};
    *rest = after;
    return true;
}

size_t wire_varint_size(uint64_t value)
{
    return (size_t)(70 - __builtin_clzll(value | 1)) / 7;
}

size_t wire_bytes_size(uint32_t number, size_t payload_size)
{
    return wire_varint_size((uint64_t)number << 3) + wire_varint_size(payload_size) + payload_size;
}

static void store_varint(char *room, uint64_t value)
{
    for (; value >= 0x80; value >>= 7) *room++ = (char)(value | 0x80);
    *room = (char)value;
}

void wire_put_varint(Buffer *out, uint64_t value)
{
    store_varint(buffer_extend(out, wire_varint_size(value)), value);
}

void wire_put_tag(Buffer *out, uint32_t number, WireType type)
{
    wire_put_varint(out, (uint64_t)number << 3 | type);
}

void wire_put_int(Buffer *out, uint32_t number, uint64_t value)
{
    wire_put_tag(out, number, WIRE_VARINT);
    wire_put_varint(out, value);
}

void wire_put_header(Buffer *out, uint32_t number, size_t payload_size)
{
    wire_put_tag(out, number, WIRE_BYTES);
    wire_put_varint(out, payload_size);
}

void wire_put_bytes(Buffer *out, uint32_t number, Str payload)
{
    wire_put_header(out, number, payload.size);
    buffer_add(out, payload);
}

size_t wire_open(Buffer *out, uint32_t number)
{
    wire_put_header(out, number, 0);
    return out->size;
}

void wire_close(Buffer *out, size_t opened)
{
    size_t size = out->size - opened;
    size_t extra = wire_varint_size(size) - 1;
    if (extra) {
        buffer_extend(out, extra);
        memmove(out->data + opened + extra, out->data + opened, size);
    }
    store_varint(out->data + opened - 1, size);
}
