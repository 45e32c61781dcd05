/* Protobuf's JSON mapping, translated straight to and from the wire format of any message. */
#ifndef GRAPHOPT_PROTO_JSON_H
#define GRAPHOPT_PROTO_JSON_H

#include "base/json.h"
#include "proto/schema.h"

/* Appends the message that `value` spells. Fields go by either of their names, and unknown ones are skipped.
 */
Status message_from_json(Buffer *out, const MessageType *type, const json_t *value, Error *err);

/* `encoded` must be well formed. Unknown fields are left out, and text is escaped as json_str does. */
json_t *message_to_json(Arena *scratch, const MessageType *type, Str encoded);

/* Empty unless the value is a string. */
static inline Str json_text_of(const json_t *value)
{
    return (Str){json_is_string(value) ? json_string_value(value) : "", json_string_length(value)};
}

#endif
