/* Protobuf's text format, translated straight to and from the wire format of any message. */
#ifndef GRAPHOPT_PROTO_TEXT_H
#define GRAPHOPT_PROTO_TEXT_H

#include "base/file.h"
#include "proto/scanner.h"
#include "proto/schema.h"

/* Leaves the encoded message in `arena`. Errors give the line and column. */
Status text_parse(Arena *arena, const MessageType *type, Str text, Str *encoded, Error *err);

/* For text inside another syntax: one `name: value`, or a message with its braces. Both append to `out`. */
Status text_parse_field(Scanner *in, const MessageType *type, Buffer *out);
Status text_parse_braced(Scanner *in, const MessageType *type, Buffer *out);

/* Fields that the schema lacks or that do not fit it are printed by number, which only graphopt reads.
 * `encoded` must be a whole number of fields. */
void text_print(Output *out, const MessageType *type, Str encoded);

/* The same on one line, with a space before each field. It also keeps the payloads of NaNs. */
void text_print_line(Buffer *out, const MessageType *type, Str encoded);

#endif
