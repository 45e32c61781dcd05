/* Walks a GraphDef's outer framing in place, and writes untouched nodes back as the runs they came in. */
#include "formats/graphdef.h"

#include "formats/library.h"
#include "formats/node_def.h"
#include "graph/calls/library.h"
#include "proto/fields.h"
#include "proto/graph.pb-c.h"
#include "proto/message.h"
#include "proto/wire.h"

enum { PREFETCHED_NODES = 8 };

/* Says where the fault lies, given that it is in `part` of the file's `bytes`. */
static Status malformed(Str bytes, Str part, Error *err)
{
    const char *fault = part.data;
    if (message_is_well_formed(&tf__graph_def__descriptor, part, &fault)) fault = part.data;
    return fail(err, ST_INVALID, "byte %zu: malformed protobuf, or nested more than %d deep",
                (size_t)(fault - bytes.data), MAX_MESSAGE_DEPTH);
}

static void read_producer(Model *model, Str versions)
{
    WireField field;
    while (wire_next(&versions, &field))
        if (field.number == VERSION_DEF_PRODUCER && field.type == WIRE_VARINT)
            model->producer = (int32_t)field.value;
}

/* The occurrences of a singular message merge, which for its encoding means that they join. */
static void join_library(Model *model, Buffer *joined, Str *library, Str more)
{
    if (model->has_library) {
        if (!joined->size) buffer_add(joined, *library);
        buffer_add(joined, more);
    }
    *library = model->has_library ? buffer_str(joined) : more;
    model->has_library = true;
}

static bool normalize_field(Arena *arena, WireField *field)
{
    Str whole = field->whole;
    return message_normalize(arena, &tf__graph_def__descriptor, &whole) && wire_next(&whole, field);
}

/* Reads all but the nodes, which it counts. */
static Status read_surroundings(Model *model, Str bytes, size_t *node_count, Error *err)
{
    Buffer others = {.arena = &model->arena};
    Buffer joined = {.arena = &model->arena};
    Str library = {0};
    Str rest = bytes;
    for (WireField field; wire_next(&rest, &field);) {
        uint32_t number = field.type == WIRE_BYTES ? field.number : 0;
        if (number == GRAPH_DEF_NODE) {
            ++*node_count;
        } else if (!normalize_field(&model->arena, &field)) {
            return malformed(bytes, field.whole, err);
        } else if (number == GRAPH_DEF_LIBRARY) {
            join_library(model, &joined, &library, field.payload);
        } else {
            if (number == GRAPH_DEF_VERSIONS) read_producer(model, field.payload);
            buffer_add(&others, field.whole);
        }
    }
    if (rest.size) return malformed(bytes, rest, err);
    model->other_fields = buffer_str(&others);
    return model->has_library ? library_read(model, library, err) : ST_OK;
}

static bool resolve_earlier_node(void *context, Graph *graph, Str text, Edge *input)
{
    (void)context;
    input->source = graph_find(graph, parse_input_name(text, &input->port, &input->spells_port));
    return input->source != NULL;
}

/* Entering a name is a cache miss in a large graph. Started some nodes ahead, the misses overlap. */
static void prefetch_next_name(const Graph *graph, Str *ahead)
{
    WireField node;
    WireField name;
    if (wire_next(ahead, &node) && wire_next(&node.payload, &name)) map_prefetch(&graph->names, name.payload);
}

/* Most inputs name a node that was just read, so they are connected at once, while it is in the cache. */
static Status read_nodes(Model *model, Str bytes, Arena *scratch, Error *err)
{
    NodeReader *reader = node_reader_new(model, scratch);
    NodeList waiting = {0};
    Str ahead = bytes;
    for (int i = 0; i < PREFETCHED_NODES; i++) prefetch_next_name(model->graph, &ahead);
    WireField field;
    for (Str rest = bytes; wire_next(&rest, &field);) {
        prefetch_next_name(model->graph, &ahead);
        if (field.number != GRAPH_DEF_NODE || field.type != WIRE_BYTES) continue;
        Node *node = node_def_read(reader, model->graph, field.payload);
        if (!node) return malformed(bytes, field.whole, err);
        if (!node_def_connect(node, resolve_earlier_node, NULL)) VEC_PUSH(scratch, &waiting, node);
    }
    for (size_t i = 0; i < waiting.count; i++) node_def_connect(waiting.items[i], resolve_graph_input, NULL);
    return ST_OK;
}

Status graphdef_read(Model *model, Str bytes, Error *err)
{
    size_t node_count = 0;
    TRY(read_surroundings(model, bytes, &node_count, err));
    graph_reserve(model->graph, node_count);
    Arena scratch = {0};
    Status status = read_nodes(model, bytes, &scratch, err);
    arena_free(&scratch);
    if (status == ST_OK) library_link(model);
    return status;
}

size_t graphdef_size(const Model *model)
{
    NodeWriter writer = {.spell = spell_graph_input};
    size_t size = model->other_fields.size;
    FOR_EACH_NODE(node, model->graph) size += node_def_write(&writer, NULL, GRAPH_DEF_NODE, node);
    arena_free(&writer.scratch);
    size_t library = library_size(model);
    return size + (model->has_library || library ? wire_bytes_size(GRAPH_DEF_LIBRARY, library) : 0);
}

/* Whether all that lies between the run and the node is the tag and length that the node needs. */
static bool continues_run(Str run, Str node)
{
    size_t header = wire_bytes_size(GRAPH_DEF_NODE, node.size) - node.size;
    if (!run.size || (uintptr_t)run.data + run.size + header != (uintptr_t)node.data) return false;
    Str between = {run.data + run.size, header + node.size};
    WireField field;
    return wire_next(&between, &field) && field.number == GRAPH_DEF_NODE && field.payload.data == node.data &&
           field.type == WIRE_BYTES && !between.size;
}

void graphdef_write(Output *out, const Model *model)
{
    NodeWriter writer = {.spell = spell_graph_input};
    Str run = {0};
    FOR_EACH_NODE(node, model->graph) {
        if (node->encoded.size && continues_run(run, node->encoded)) {
            run.size = (size_t)(node->encoded.data - run.data) + node->encoded.size;
            continue;
        }
        output_write(out, run);
        run = node->encoded;
        if (run.size) {
            write_field_header(out, GRAPH_DEF_NODE, run.size);
        } else {
            node_def_write(&writer, out, GRAPH_DEF_NODE, node);
        }
    }
    output_write(out, run);
    arena_free(&writer.scratch);

    size_t library = library_size(model);
    if (model->has_library || library) {
        write_field_header(out, GRAPH_DEF_LIBRARY, library);
        library_write(out, model);
    }
    output_write(out, model->other_fields);
}

Str graphdef_encode(Arena *arena, const Model *model)
{
    size_t size = graphdef_size(model);
    Buffer bytes = {.arena = arena, .data = arena_alloc_raw(arena, size, 1), .capacity = size};
    graphdef_write(output_to_buffer(&bytes), model);
    return buffer_str(&bytes);
}

/* About what the node takes in a file, without encoding it. */
static uint64_t node_weight(const Node *node)
{
    uint64_t bytes = node->encoded.size;
    for (size_t i = 0; !node->encoded.size && i < node->attrs.count; i++) {
        const Attr *attr = node->attrs.items[i];
        bytes += attr->encoded.size;
        if (attr->encoded.data || attr->kind != ATTR_TENSOR || attr->is_list) continue;
        const Tensor *tensor = attr->tensors[0];
        if (tensor->stored > 1) bytes += (uint64_t)tensor_bytes(tensor); /* a splat is written once */
    }
    return bytes;
}

uint64_t graphdef_rough_size(const Model *model)
{
    uint64_t bytes = 0;
    FOR_EACH_NODE(node, model->graph) bytes += node_weight(node);
    return bytes;
}

Status graphdef_check_size(const Model *model, size_t size, Error *err)
{
    if (size <= MAX_MESSAGE_BYTES) return ST_OK;
    enum { NAMED = 3 };
    const Node *largest[NAMED + 1] = {0};
    for (size_t g = 0; g < model->graphs.count; g++) {
        FOR_EACH_NODE(node, model->graphs.items[g]) {
            size_t at = NAMED;
            for (; at > 0 && (!largest[at - 1] || node_weight(largest[at - 1]) < node_weight(node)); at--)
                largest[at] = largest[at - 1];
            largest[at] = node;
        }
    }
    Arena scratch = {0};
    Buffer names = {.arena = &scratch};
    for (size_t i = 0; i < NAMED && largest[i]; i++)
        buffer_printf(&names, "%s'%.*s' (%zu MiB)", i ? ", " : "", STR_ARG(largest[i]->name),
                      (size_t)(node_weight(largest[i]) >> 20));
    error_set(err,
              "the output would take %zu MiB, and protobuf's limit is 2 GiB; the largest tensors are %.*s; "
              "--format=saved-model with --freeze keeps such weights in a checkpoint",
              size >> 20, (int)names.size, names.data);
    arena_free(&scratch);
    return ST_INVALID;
}
