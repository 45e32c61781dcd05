/* protobuf-c, made safe for untrusted input and given an arena. */
#ifndef GRAPHOPT_PROTO_MESSAGE_H
#define GRAPHOPT_PROTO_MESSAGE_H

#include <protobuf-c/protobuf-c.h>

#include "base/str.h"

/* False if `bytes` is malformed or nests past MAX_MESSAGE_DEPTH; `fault` then points at the place. */
bool message_is_well_formed(const ProtobufCMessageDescriptor *type, Str bytes, const char **fault);

/* The same check. Where a singular field occurs twice, it also rewrites `bytes` to what protobuf makes of
 * that: messages merge, and otherwise the last one wins. So a reader that walks the result meets each at most
 * once. */
bool message_normalize(Arena *arena, const ProtobufCMessageDescriptor *type, Str *bytes);

/* NULL if the message is not well formed. */
void *message_unpack(Arena *arena, const ProtobufCMessageDescriptor *type, Str bytes);
Str message_pack(Arena *arena, const void *message);

static inline Str str_of_field(ProtobufCBinaryData field)
{
    return (Str){(const char *)field.data, field.len};
}

static inline ProtobufCBinaryData field_of_str(Str s)
{
    return (ProtobufCBinaryData){s.size, (uint8_t *)s.data};
}

#endif
