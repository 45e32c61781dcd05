/* Writing a container: its fields as they were read, around the new graph. */
#include "formats/container/parts.h"
#include "formats/graphdef.h"
#include "graph/ir/function.h"

typedef struct MetaGraphLayout {
    Buffer before, after; /* the fields on each side of the graph's payload */
    size_t size;
} MetaGraphLayout;

static Str entry_key(Str entry)
{
    Str key = STR("");
    for (WireField field; wire_next(&entry, &field);)
        if (field.number == 1 && field.type == WIRE_BYTES) key = field.payload;
    return key;
}

static void put_meta_info(Buffer *out, Str info, const Container *container, const Model *model)
{
    size_t opened = wire_open(out, META_INFO);
    bool has_op_list = false;
    for (WireField field; wire_next(&info, &field);) {
        if (field.number == INFO_FUNCTION_ALIASES && container->is_frozen) continue;
        if (field.number != INFO_OP_LIST || field.type != WIRE_BYTES) {
            buffer_add(out, field.whole);
        } else if (!has_op_list) {
            has_op_list = true;
            size_t list = wire_open(out, INFO_OP_LIST);
            op_list_encode(out, model, container->rest->meta_info_def->stripped_op_list);
            wire_close(out, list);
        }
    }
    wire_close(out, opened);
}

static bool keeps_object_graph(const Container *container)
{
    return container->rest->object_graph_def && (!container->is_frozen || container->keeps_objects);
}

/* A context lists every tensor of its cond or loop, and import fails if one of them is gone. */
static bool keeps_collection(const Container *container, Str key, bool is_edited)
{
    return container_keeps_collection(container, key) &&
           !(is_edited && collection_kind(key) == COLLECTION_CONTEXTS);
}

static void put_restated(Buffer *out, const Container *container, bool is_edited)
{
    const Tf__MetaGraphDef *rest = container->rest;
    if (rest->saver_def && (!container->is_frozen || container->variables.count))
        wire_put_bytes(out, META_SAVER, message_pack(out->arena, rest->saver_def));
    for (size_t i = 0; i < rest->n_collection_def; i++)
        if (keeps_collection(container, str_of_field(rest->collection_def[i]->key), is_edited))
            wire_put_bytes(out, META_COLLECTION, message_pack(out->arena, rest->collection_def[i]));
    for (size_t i = 0; i < rest->n_signature_def; i++)
        if (container_keeps_signature(container, str_of_field(rest->signature_def[i]->key)))
            wire_put_bytes(out, META_SIGNATURE, message_pack(out->arena, rest->signature_def[i]));
    if (keeps_object_graph(container))
        wire_put_bytes(out, META_OBJECTS, message_pack(out->arena, rest->object_graph_def));
}

static bool keeps_field(const Container *container, const WireField *field, bool is_edited)
{
    switch (field->number) {
    case META_SAVER: return !container->is_frozen && !container->is_restated;
    case META_OBJECTS: return !container->is_restated && keeps_object_graph(container);
    case META_SIGNATURE:
        return !container->is_restated && container_keeps_signature(container, entry_key(field->payload));
    case META_COLLECTION:
        return !container->is_restated && keeps_collection(container, entry_key(field->payload), is_edited);
    default: return true;
    }
}

static bool was_edited(const Container *container, const Model *model)
{
    if (model->graph->node_count != container->node_count ||
        model->functions.count != container->function_count)
        return true;
    FOR_EACH_NODE(node, model->graph)
        if (!node->encoded.size) return true;
    for (size_t i = 0; i < model->functions.count; i++) {
        const Function *function = model->functions.items[i];
        if (function->body && function->body->version != function->read_version) return true;
    }
    return false;
}

static MetaGraphLayout lay_out(Arena *arena, const Container *container, const Model *model)
{
    MetaGraphLayout layout = {.before = {.arena = arena}, .after = {.arena = arena}};
    Buffer *side = &layout.before;
    Str unread = container ? container->meta_graph : STR("");
    bool is_edited = container && (container->is_frozen || was_edited(container, model));
    for (WireField field; container && wire_next(&unread, &field);) {
        bool is_message = field.type == WIRE_BYTES;
        if (is_message && field.number == META_GRAPH_DEF)
            side = &layout.after;
        else if (is_message && field.number == META_INFO && is_edited)
            put_meta_info(side, field.payload, container, model);
        else if (!is_message || keeps_field(container, &field, is_edited))
            buffer_add(side, field.whole);
    }
    if (container && container->is_restated) put_restated(&layout.after, container, is_edited);
    size_t graph_size = graphdef_size(model);
    wire_put_header(&layout.before, META_GRAPH_DEF, graph_size);
    layout.size = layout.before.size + graph_size + layout.after.size;
    return layout;
}

/* Puts the MetaGraphDef between `head` and `tail`, as field `number` of a message unless that is 0. */
static Status write_between(Output *out, Str head, uint32_t number, Str tail, const Container *container,
                            const Model *model, Error *err)
{
    Arena scratch = {0};
    MetaGraphLayout layout = lay_out(&scratch, container, model);
    Buffer header = {.arena = &scratch};
    if (number) wire_put_header(&header, number, layout.size);
    size_t size = head.size + header.size + layout.size + tail.size;
    if (size <= MAX_MESSAGE_BYTES) {
        output_write(out, head);
        output_write(out, buffer_str(&header));
        output_write(out, buffer_str(&layout.before));
        graphdef_write(out, model);
        output_write(out, buffer_str(&layout.after));
        output_write(out, tail);
    }
    arena_free(&scratch);
    return graphdef_check_size(model, size, err);
}

Status meta_graph_write(Output *out, const Container *container, Model *model, Error *err)
{
    return write_between(out, STR(""), 0, STR(""), container, model, err);
}

Status saved_model_write(Output *out, const Container *container, Model *model, Error *err)
{
    Buffer head = {.arena = &model->arena}, tail = {.arena = &model->arena};
    Buffer *side = &head;
    Str unread = container->file;
    for (WireField field; wire_next(&unread, &field);) {
        bool is_graph = field.number == SAVED_MODEL_META_GRAPHS && field.type == WIRE_BYTES;
        if (is_graph && field.payload.data == container->meta_graph.data)
            side = &tail;
        else if (!is_graph || !container->is_frozen) /* the other graphs need the variables */
            buffer_add(side, field.whole);
    }
    return write_between(out, buffer_str(&head), SAVED_MODEL_META_GRAPHS, buffer_str(&tail), container, model,
                         err);
}
