/* Reads a NodeDef in place, sharing whatever an earlier node spelt with the same bytes, and writes one. */
#include "formats/node_def.h"

#include "graph/ir/raw_edit.h"
#include "graph/value/attr_proto.h"
#include "graph/value/tensor_proto.h"
#include "proto/fields.h"
#include "proto/graph.pb-c.h"
#include "proto/message.h"
#include "proto/wire.h"

enum {
    LONGEST_SHARED = 512,  /* longer bytes rarely repeat, and hashing them would touch the weights */
    MOST_SHARED = 1 << 14, /* keeps the tables in the cache when every node differs */
    LONGEST_BUFFERED = 4096,
    FEW_ATTRS = 16,
};

struct NodeReader {
    Model *model;
    Arena *scratch;
    Map attrs, attr_lists, extras;
    VEC(const Attr *) list;
    Buffer extra_fields;
};

NodeReader *node_reader_new(Model *model, Arena *scratch)
{
    NodeReader *reader = NEW(scratch, NodeReader);
    *reader = (NodeReader){.model = model, .scratch = scratch};
    reader->attrs.arena = reader->attr_lists.arena = reader->extras.arena = scratch;
    reader->extra_fields.arena = scratch;
    return reader;
}

static const void *find_shared(const Map *map, Str bytes)
{
    return bytes.size <= LONGEST_SHARED ? map_get(map, bytes) : NULL;
}

static bool can_share(const Map *map, Str bytes)
{
    return bytes.size <= LONGEST_SHARED && map->entries.count < MOST_SHARED;
}

static const Attr *read_attr(NodeReader *reader, Str entry)
{
    const Attr *attr = find_shared(&reader->attrs, entry);
    if (attr) return attr;
    attr = attr_decode_entry(&reader->model->arena, entry);
    if (attr && can_share(&reader->attrs, entry)) *map_slot(&reader->attrs, entry) = (void *)attr;
    return attr;
}

/* In a protobuf map the last entry of a key wins. Returns how many attributes are left. */
static size_t drop_overridden(Arena *scratch, const Attr **attrs, size_t count)
{
    Map last = {.arena = scratch};
    for (size_t i = 0; count > FEW_ATTRS && i < count; i++)
        *map_slot(&last, attrs[i]->name) = (void *)&attrs[i];
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        bool overridden = count > FEW_ATTRS
                              ? map_get(&last, attrs[i]->name) != (void *)&attrs[i]
                              : attrs_find((AttrList){attrs + i + 1, count - i - 1}, attrs[i]->name) != NULL;
        if (!overridden) attrs[kept++] = attrs[i];
    }
    return kept;
}

/* `span` reaches from the first attribute of a NodeDef to its last. */
static bool read_attrs(NodeReader *reader, Str span, AttrList *attrs)
{
    const AttrList *shared = find_shared(&reader->attr_lists, span);
    if (shared) {
        *attrs = *shared;
        return true;
    }
    reader->list.count = 0;
    WireField field;
    for (Str rest = span; wire_next(&rest, &field);) {
        if (field.number != NODE_DEF_ATTR || field.type != WIRE_BYTES) continue;
        const Attr *attr = read_attr(reader, field.payload);
        if (!attr) return false;
        VEC_PUSH(reader->scratch, &reader->list, attr);
    }
    attrs->count = drop_overridden(reader->scratch, reader->list.items, reader->list.count);
    attrs->items = arena_copy(&reader->model->arena, reader->list.items, attrs->count, sizeof(Attr *));
    if (can_share(&reader->attr_lists, span))
        *map_slot(&reader->attr_lists, span) = arena_copy(reader->scratch, attrs, 1, sizeof *attrs);
    return true;
}

/* `fields` holds the devices and the fields past the attributes, and does not last. */
static const NodeExtra *read_extra(NodeReader *reader, Str fields)
{
    const NodeExtra *shared = find_shared(&reader->extras, fields);
    if (shared) return shared;
    Str merged = fields;
    if (!message_normalize(reader->scratch, &tf__node_def__descriptor, &merged)) return NULL;

    Arena *arena = &reader->model->arena;
    NodeExtra *extra = NEW(arena, NodeExtra);
    char *others = arena_alloc_raw(arena, merged.size, 1);
    extra->other_fields.data = others;
    WireField field;
    for (Str rest = merged; wire_next(&rest, &field);) {
        if (field.number == NODE_DEF_DEVICE && field.type == WIRE_BYTES) {
            extra->device = str_copy(arena, field.payload);
        } else {
            memcpy(others + extra->other_fields.size, field.whole.data, field.whole.size);
            extra->other_fields.size += field.whole.size;
        }
    }
    if (can_share(&reader->extras, fields)) *map_slot_copying(&reader->extras, fields) = extra;
    return extra;
}

Node *node_def_read(NodeReader *reader, Graph *graph, Str encoded)
{
    Str name = STR("");
    Str op = STR("");
    Str span = {0};
    int32_t input_count = 0;
    reader->extra_fields.size = 0;
    WireField field;
    Str rest = encoded;
    while (wire_next(&rest, &field)) {
        switch (field.type == WIRE_BYTES ? field.number : 0) {
        case NODE_DEF_NAME: name = field.payload; break;
        case NODE_DEF_OP: op = field.payload; break;
        case NODE_DEF_INPUT: input_count++; break;
        case NODE_DEF_ATTR:
            if (!span.data) span.data = field.whole.data;
            span.size = (size_t)(rest.data - span.data);
            break;
        default: buffer_add(&reader->extra_fields, field.whole);
        }
    }
    AttrList attrs = {0};
    if (rest.size || (span.size && !read_attrs(reader, span, &attrs))) return NULL;
    const NodeExtra *extra = NULL;
    if (reader->extra_fields.size && !(extra = read_extra(reader, buffer_str(&reader->extra_fields))))
        return NULL;

    Node *node = graph_add_node(graph, name, model_op(reader->model, op), attrs);
    if (extra) node->extra = extra;
    if (input_count) node_reserve_inputs(node, input_count);
    node->encoded = encoded;
    return node;
}

bool node_def_connect(Node *node, InputResolver resolve, void *context)
{
    Str encoded = node->encoded;
    int32_t connected = node->input_count;
    bool resolves = true;
    WireField field;
    for (Str rest = encoded; node->input_count < node->input_capacity && wire_next(&rest, &field);) {
        if (field.number != NODE_DEF_INPUT || field.type != WIRE_BYTES || connected-- > 0) continue;
        Edge input = {0};
        resolves = resolve(context, node->graph, field.payload, &input);
        if (!resolves) break;
        if (!edge_is_control(&input) && node->input_count > node->data_count) node->flags |= NODE_MISORDERED;
        node_add_input(node, edge_source(&input))->spells_port = input.spells_port;
    }
    node->encoded = encoded;
    return resolves;
}

bool resolve_graph_input(void *context, Graph *graph, Str text, Edge *input)
{
    (void)context;
    input->source = graph_resolve(graph, parse_input_name(text, &input->port, &input->spells_port));
    return true;
}

void spell_graph_input(void *context, Buffer *text, const Edge *input)
{
    (void)context;
    if (edge_is_control(input)) buffer_add_char(text, '^');
    buffer_add(text, input->source->name);
    if (input->port > 0 || (input->port == 0 && input->spells_port)) {
        buffer_add_char(text, ':');
        buffer_add_int(text, input->port);
    }
}

/* Something large that belongs at `offset` of an encoding's buffer, and is never copied into it. */
typedef struct Insert {
    size_t offset;
    Str bytes;
    const Tensor *elements; /* instead of `bytes` */
} Insert;

typedef struct Encoding {
    Buffer buffer;
    VEC(Insert) inserts;
    size_t inserted_size;
} Encoding;

static void insert(Encoding *encoding, Str bytes, const Tensor *elements, size_t size)
{
    VEC_PUSH(encoding->buffer.arena, &encoding->inserts, (Insert){encoding->buffer.size, bytes, elements});
    encoding->inserted_size += size;
}

static void begin_attr(Buffer *out, Str name, size_t value_size)
{
    size_t size = wire_bytes_size(MAP_KEY, name.size) + wire_bytes_size(MAP_VALUE, value_size);
    wire_put_header(out, NODE_DEF_ATTR, size);
    wire_put_bytes(out, MAP_KEY, name);
    wire_put_header(out, MAP_VALUE, value_size);
}

static void encode_attr(Encoding *encoding, const Attr *attr)
{
    Buffer *out = &encoding->buffer;
    if (attr->encoded.size > LONGEST_BUFFERED) {
        begin_attr(out, attr->name, attr->encoded.size);
        insert(encoding, attr->encoded, NULL, attr->encoded.size);
    } else if (!attr->encoded.data && attr->kind == ATTR_TENSOR && !attr->is_list) {
        TensorEncoding tensor = tensor_encode(out->arena, attr->tensors[0]);
        begin_attr(out, attr->name, wire_bytes_size(ATTR_VALUE_TENSOR, tensor.size));
        wire_put_header(out, ATTR_VALUE_TENSOR, tensor.size);
        buffer_add(out, tensor.head);
        if (tensor.payload) insert(encoding, (Str){0}, tensor.payload, tensor.size - tensor.head.size);
    } else {
        attr_encode_entry(out, NODE_DEF_ATTR, attr);
    }
}

static void encode_node(const NodeWriter *writer, Encoding *encoding, const Node *node)
{
    Buffer *out = &encoding->buffer;
    wire_put_bytes(out, NODE_DEF_NAME, node->name);
    wire_put_bytes(out, NODE_DEF_OP, node->op->name);
    FOR_EACH_INPUT(edge, node) {
        size_t opened = wire_open(out, NODE_DEF_INPUT);
        writer->spell(writer->context, out, edge);
        wire_close(out, opened);
    }
    if (node->extra->device.size) wire_put_bytes(out, NODE_DEF_DEVICE, node->extra->device);
    for (size_t i = 0; i < node->attrs.count; i++) encode_attr(encoding, node->attrs.items[i]);
    buffer_add(out, node->extra->other_fields);
}

static void write_encoding(Output *out, const Encoding *encoding)
{
    size_t written = 0;
    for (size_t i = 0; i < encoding->inserts.count; i++) {
        const Insert *next = &encoding->inserts.items[i];
        output_write(out, (Str){encoding->buffer.data + written, next->offset - written});
        written = next->offset;
        if (next->elements) {
            tensor_write_elements(out, next->elements);
        } else {
            output_write(out, next->bytes);
        }
    }
    output_write(out, str_drop(buffer_str(&encoding->buffer), written));
}

void write_field_header(Output *out, uint32_t number, size_t payload_size)
{
    char room[2 * MAX_VARINT_BYTES];
    Buffer header = {.data = room, .capacity = sizeof room};
    wire_put_header(&header, number, payload_size);
    output_write(out, buffer_str(&header));
}

size_t node_def_write(NodeWriter *writer, Output *out, uint32_t number, const Node *node)
{
    if (node->encoded.size && !writer->respells) {
        if (out) write_field_header(out, number, node->encoded.size);
        if (out) output_write(out, node->encoded);
        return wire_bytes_size(number, node->encoded.size);
    }
    arena_reset(&writer->scratch);
    char room[1024];
    Encoding encoding = {.buffer = {.arena = &writer->scratch, .data = room, .capacity = sizeof room}};
    encode_node(writer, &encoding, node);
    size_t size = encoding.buffer.size + encoding.inserted_size;
    if (out) write_field_header(out, number, size);
    if (out) write_encoding(out, &encoding);
    return wire_bytes_size(number, size);
}
