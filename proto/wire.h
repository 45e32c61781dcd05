/* Protobuf's framing, read in place and written directly. Payloads are borrowed, never copied. */
#ifndef GRAPHOPT_PROTO_WIRE_H
#define GRAPHOPT_PROTO_WIRE_H

#include "base/buffer.h"

enum { MAX_MESSAGE_DEPTH = 100, MAX_MESSAGE_BYTES = INT32_MAX, MAX_VARINT_BYTES = 10 };

typedef enum WireType {
    WIRE_VARINT = 0,
    WIRE_FIXED64 = 1,
    WIRE_BYTES = 2,
    WIRE_GROUP = 3,
    WIRE_GROUP_END = 4,
    WIRE_FIXED32 = 5,
} WireType;

typedef struct WireField {
    uint32_t number;
    WireType type;
    uint64_t value; /* of a varint or a fixed-width field */
    Str payload;    /* of any field: what follows the tag and the length */
    Str whole;      /* the field with its tag */
} WireField;

/* Each takes one item off the front of `rest`. On malformed input it is false, and `rest` stays as it was;
 * so after `while (wire_next(&rest, &field))`, anything left in `rest` is where the fault lies. */
bool wire_take_varint(Str *rest, uint64_t *value);
bool wire_next_general(Str *rest, WireField *field);

/* Most fields are short strings or messages, with one byte of tag and one or two of length. */
static inline __attribute__((always_inline)) bool wire_next(Str *rest, WireField *field)
{
    const unsigned char *bytes = (const unsigned char *)rest->data;
    if (rest->size >= 3 && bytes[0] >= 8 && (bytes[0] & 0x87) == WIRE_BYTES && (bytes[1] & bytes[2]) < 0x80) {
        size_t header = bytes[1] < 0x80 ? 2 : 3;
        size_t size = bytes[1] < 0x80 ? bytes[1] : (bytes[1] & 0x7fU) | (size_t)bytes[2] << 7;
        if (size > rest->size - header) return false;
        *field = (WireField){
            bytes[0] >> 3U, WIRE_BYTES, 0, {rest->data + header, size}, {rest->data, header + size}};
        *rest = (Str){rest->data + header + size, rest->size - header - size};
        return true;
    }
    if (!rest->size) return false;
    /* Copies, so that the caller's variables can stay in registers. */
    Str after = *rest;
    WireField found;
    if (!wire_next_general(&after, &found)) return false;
    *rest = after;
    *field = found;
    return true;
}

size_t wire_varint_size(uint64_t value);
size_t wire_bytes_size(uint32_t number, size_t payload_size); /* with the tag and the length */

void wire_put_varint(Buffer *out, uint64_t value);
void wire_put_tag(Buffer *out, uint32_t number, WireType type);
void wire_put_int(Buffer *out, uint32_t number, uint64_t value);
void wire_put_header(Buffer *out, uint32_t number, size_t payload_size);
void wire_put_bytes(Buffer *out, uint32_t number, Str payload);

/* For a payload whose size is not known beforehand: pass what wire_open returns to wire_close. */
size_t wire_open(Buffer *out, uint32_t number);
void wire_close(Buffer *out, size_t opened);

#endif
