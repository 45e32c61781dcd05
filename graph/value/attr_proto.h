/* AttrValue, to and from attributes. */
#ifndef GRAPHOPT_GRAPH_VALUE_ATTR_PROTO_H
#define GRAPHOPT_GRAPH_VALUE_ATTR_PROTO_H

#include "base/buffer.h"
#include "graph/value/attr.h"

/* Both borrow their bytes, and give NULL for malformed protobuf. An entry is one item of an attribute map. */
const Attr *attr_decode(Arena *arena, Str name, Str value);
const Attr *attr_decode_entry(Arena *arena, Str entry);

/* Both copy any tensor into `out`; a writer of large constants uses tensor_encode instead. */
void attr_encode(Buffer *out, const Attr *attr);
void attr_encode_entry(Buffer *out, uint32_t field_number, const Attr *attr);

#endif
