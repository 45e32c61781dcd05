#include "proto/message.h"

#include "proto/wire.h"

bool message_is_well_formed(const ProtobufCMessageDescriptor *type, Str bytes, const char **fault)
{
    struct {
        const ProtobufCMessageDescriptor *type;
        Str rest;
    } open[MAX_MESSAGE_DEPTH];
    open[0].type = type;
    open[0].rest = bytes;
    for (size_t depth = 1; depth > 0;) {
        Str *rest = &open[depth - 1].rest;
        if (rest->size == 0) {
            depth--;
            continue;
        }
        WireField field;
        *fault = rest->data;
        if (!wire_next(rest, &field)) return false;
        if (field.type != WIRE_BYTES) continue;
        const ProtobufCFieldDescriptor *known =
            protobuf_c_message_descriptor_get_field(open[depth - 1].type, field.number);
        if (!known || known->type != PROTOBUF_C_TYPE_MESSAGE) continue;
        if (depth == MAX_MESSAGE_DEPTH) return false;
        open[depth].type = known->descriptor;
        open[depth++].rest = field.payload;
    }
    return true;
}

static void *allocate(void *arena, size_t size)
{
    return arena_alloc_raw(arena, size, 1);
}

static void leave_to_arena(void *arena, void *memory)
{
    (void)arena;
    (void)memory;
}

void *message_unpack(Arena *arena, const ProtobufCMessageDescriptor *type, Str bytes)
{
    const char *fault = NULL;
    if (!message_is_well_formed(type, bytes, &fault)) return NULL;
    ProtobufCAllocator allocator = {allocate, leave_to_arena, arena};
    return protobuf_c_message_unpack(type, &allocator, bytes.size, (const uint8_t *)bytes.data);
}

Str message_pack(Arena *arena, const void *message)
{
    uint8_t *bytes = arena_alloc_raw(arena, protobuf_c_message_get_packed_size(message), 1);
    return (Str){(const char *)bytes, protobuf_c_message_pack(message, bytes)};
}
