/* Questions about protobuf-c's descriptors. */
#ifndef GRAPHOPT_PROTO_SCHEMA_H
#define GRAPHOPT_PROTO_SCHEMA_H

#include <protobuf-c/protobuf-c.h>

#include "proto/wire.h"

typedef ProtobufCMessageDescriptor MessageType;
typedef ProtobufCFieldDescriptor FieldType;

enum { MAX_SCHEMA_FIELDS = 32 }; /* in any one message of our schemas */

/* How one value of the field is framed, when it is not packed. */
WireType field_wire_type(const FieldType *field);

/* NULL if the message has no such field, or if `found` is framed in a way that makes it an unknown one. */
const FieldType *schema_match(const MessageType *type, const WireField *found);
const FieldType *schema_find(const MessageType *type, Str name);

/* An index below MAX_SCHEMA_FIELDS that a singular field shares only with the rest of its oneof. */
size_t schema_slot(const MessageType *type, const FieldType *field);

/* Takes one value off the payload of a number field, packed or not. False at the end, or at a fault. */
bool take_number(Str *payload, WireType type, uint64_t *value);
void put_number(Buffer *out, WireType type, uint64_t value);

#endif
