#include "proto/message.h"

#include "proto/schema.h"

static bool walk(const MessageType *type, Str bytes, const char **fault, bool *has_repeats)
{
    struct {
        const MessageType *type;
        Str rest;
        uint32_t taken_slots;
    } open[MAX_MESSAGE_DEPTH];
    open[0].type = type;
    open[0].rest = bytes;
    open[0].taken_slots = 0;
    for (size_t depth = 1; depth > 0;) {
        Str *rest = &open[depth - 1].rest;
        if (rest->size == 0) {
            depth--;
            continue;
        }
        WireField field;
        *fault = rest->data;
        if (!wire_next(rest, &field)) return false;
        const FieldType *known = schema_match(open[depth - 1].type, &field);
        if (known && known->label != PROTOBUF_C_LABEL_REPEATED) {
            uint32_t slot = 1U << schema_slot(open[depth - 1].type, known);
            *has_repeats |= (open[depth - 1].taken_slots & slot) != 0;
            open[depth - 1].taken_slots |= slot;
        }
        if (!known || known->type != PROTOBUF_C_TYPE_MESSAGE) continue;
        if (depth == MAX_MESSAGE_DEPTH) return false;
        open[depth].type = known->descriptor;
        open[depth].taken_slots = 0;
        open[depth++].rest = field.payload;
    }
    return true;
}

bool message_is_well_formed(const MessageType *type, Str bytes, const char **fault)
{
    bool has_repeats = false;
    return walk(type, bytes, fault, &has_repeats);
}

/* What counts of a singular field, or of a oneof. */
typedef struct Occurrences {
    const FieldType *field;
    const char *last;
    StrList payloads;
} Occurrences;

static void gather(Arena *scratch, const MessageType *type, Str piece, Occurrences *slots)
{
    for (WireField field; wire_next(&piece, &field);) {
        const FieldType *known = schema_match(type, &field);
        if (!known || known->label == PROTOBUF_C_LABEL_REPEATED) continue;
        Occurrences *slot = &slots[schema_slot(type, known)];
        if (slot->field != known) slot->payloads.count = 0;
        slot->field = known;
        slot->last = field.whole.data;
        if (known->type == PROTOBUF_C_TYPE_MESSAGE) VEC_PUSH(scratch, &slot->payloads, field.payload);
    }
}

/* Writes the one message that the pieces amount to. They are well formed, which bounds the recursion. */
static void merge(Buffer *out, const MessageType *type, StrList pieces)
{
    Occurrences slots[MAX_SCHEMA_FIELDS];
    memset(slots, 0, type->n_fields * sizeof *slots);
    for (size_t i = 0; i < pieces.count; i++) gather(out->arena, type, pieces.items[i], slots);
    for (size_t i = 0; i < pieces.count; i++) {
        WireField field;
        for (Str rest = pieces.items[i]; wire_next(&rest, &field);) {
            const FieldType *known = schema_match(type, &field);
            const Occurrences *slot =
                known && known->label != PROTOBUF_C_LABEL_REPEATED ? &slots[schema_slot(type, known)] : NULL;
            if (slot && slot->last != field.whole.data) continue;
            if (!known || known->type != PROTOBUF_C_TYPE_MESSAGE) {
                buffer_add(out, field.whole);
                continue;
            }
            size_t opened = wire_open(out, field.number);
            merge(out, known->descriptor, slot ? slot->payloads : (StrList){&field.payload, 1, 1});
            wire_close(out, opened);
        }
    }
}

bool message_normalize(Arena *arena, const MessageType *type, Str *bytes)
{
    const char *fault = NULL;
    bool has_repeats = false;
    if (!walk(type, *bytes, &fault, &has_repeats)) return false;
    if (!has_repeats) return true;
    Buffer merged = {.arena = arena};
    merge(&merged, type, (StrList){bytes, 1, 1});
    *bytes = buffer_str(&merged);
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
    if (!message_normalize(arena, type, &bytes)) return NULL; /* protobuf-c does not merge within a oneof */
    ProtobufCAllocator allocator = {allocate, leave_to_arena, arena};
    return protobuf_c_message_unpack(type, &allocator, bytes.size, (const uint8_t *)bytes.data);
}

Str message_pack(Arena *arena, const void *message)
{
    uint8_t *bytes = arena_alloc_raw(arena, protobuf_c_message_get_packed_size(message), 1);
    return (Str){(const char *)bytes, protobuf_c_message_pack(message, bytes)};
}
