/* Field 2 of a MetaGraphDef is a GraphDef, and that of a SavedModel is a MetaGraphDef. */
#include "formats/marks.h"

#include "formats/listing.h"
#include "proto/container.pb-c.h"
#include "proto/fields.h"
#include "proto/text.h"

enum { INNER_MESSAGE = 2, ONNX_GRAPH = 7 };

/* The payload of the first such field; its `data` is NULL if there is none. */
static Str first_payload(Str message, uint32_t number)
{
    for (WireField field; wire_next(&message, &field);)
        if (field.number == number && field.type == WIRE_BYTES) return field.payload;
    return (Str){0};
}

/* Where a GraphDef has the name of its first op, the other messages have a tag or nothing. */
bool opens_with_node(Str graph_def)
{
    Str op = first_payload(first_payload(graph_def, GRAPH_DEF_NODE), NODE_DEF_OP);
    return op.size && (unsigned char)op.data[0] > ' ';
}

bool is_binary_graph_def(Str bytes)
{
    for (WireField field; wire_next(&bytes, &field);)
        if (schema_match(&tf__graph_def__descriptor, &field)) return true;
    return false;
}

bool is_binary_meta_graph(Str bytes)
{
    if (opens_with_node(bytes)) return false;
    for (WireField piece; wire_next(&bytes, &piece);)
        if (piece.number == INNER_MESSAGE && piece.type == WIRE_BYTES &&
            (opens_with_node(piece.payload) || first_payload(piece.payload, GRAPH_DEF_VERSIONS).data))
            return true;
    return false;
}

bool is_binary_saved_model(Str bytes)
{
    if (bytes.data[0] == VERSION_TAG) return true;
    if (first_payload(bytes, GRAPH_DEF_NODE).data) return false;
    Str meta_graph = first_payload(bytes, INNER_MESSAGE);
    return !opens_with_node(meta_graph) && opens_with_node(first_payload(meta_graph, INNER_MESSAGE));
}

bool is_onnx(Str bytes)
{
    return bytes.data[0] == VERSION_TAG && first_payload(bytes, ONNX_GRAPH).data;
}

/* The first line that could belong to only one of the listing and protobuf text decides. */
bool is_listing(Str text)
{
    while (text.size) {
        Str line = str_split(&text, '\n');
        if (listing_starts_line(line)) return true;
        Scanner in = scanner_of(line, NULL);
        if (scan_accept_word(&in, "node")) break;
    }
    return false;
}

static bool opens_with_field_of(const MessageType *container, Str text)
{
    Scanner in = scanner_of(text, NULL);
    const Str opening = scan_word(&in);
    return schema_find(container, opening) && !schema_find(&tf__graph_def__descriptor, opening) &&
           !listing_starts_line(text);
}

bool is_text_meta_graph(Str text)
{
    return opens_with_field_of(&tf__meta_graph_def__descriptor, text);
}

bool is_text_saved_model(Str text)
{
    return opens_with_field_of(&tf__saved_model__descriptor, text);
}
