/* Protobuf's text format, translated straight to and from the wire format of any message. */
#ifndef GRAPHOPT_PROTO_TEXT_H
#define GRAPHOPT_PROTO_TEXT_H

#include <protobuf-c/protobuf-c.h>

#include "base/file.h"
#include "proto/scanner.h"

/* Leaves the encoded message in `arena`. Errors give the line and column. */
Status text_parse(Arena *arena, const ProtobufCMessageDescriptor *type, Str text, Str *encoded, Error *err);

/* For text inside another syntax: one `name: value`, or a message with its braces. Both append to `out`. */
Status text_parse_field(Scanner *in, const ProtobufCMessageDescriptor *type, Buffer *out);
Status text_parse_braced(Scanner *in, const ProtobufCMessageDescriptor *type, Buffer *out);

/* Fields that the schema lacks or that do not fit it are printed by number, which only graphopt reads. */
void text_print(Output *out, const ProtobufCMessageDescriptor *type, Str encoded);
void text_print_line(Buffer *out, const ProtobufCMessageDescriptor *type, Str encoded);

#endif
