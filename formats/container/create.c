/* New containers, and new parts of old ones. */
#include "formats/container/parts.h"
#include "graph/value/tensor_proto.h"
#include "proto/fields.h"

enum { SIGNATURE_DEF_INPUT = 1, SIGNATURE_DEF_OUTPUT, SIGNATURE_DEF_METHOD };
enum { TENSOR_INFO_NAME = 1, TENSOR_INFO_DTYPE, TENSOR_INFO_SHAPE };
enum { ASSET_TENSOR = 1, ASSET_FILE };

void container_append(Container *container, Str fields, Arena *arena)
{
    Tf__MetaGraphDef *rest = container->rest,
                     *more = message_unpack(arena, &tf__meta_graph_def__descriptor, fields);
    APPEND_ALL(arena, rest->collection_def, rest->n_collection_def, more->collection_def,
               more->n_collection_def);
    APPEND_ALL(arena, rest->signature_def, rest->n_signature_def, more->signature_def, more->n_signature_def);
    container->is_restated = true;
    container_index(container, arena);
}

Container *container_new(Arena *arena, const Container *source, AssetList assets)
{
    Buffer fields = {.arena = arena};
    size_t info = wire_open(&fields, META_INFO);
    wire_put_bytes(&fields, INFO_TAGS, STR("serve"));
    wire_close(&fields, info);
    for (size_t i = 0; i < assets.count; i++) {
        size_t asset = wire_open(&fields, META_ASSET), tensor = wire_open(&fields, ASSET_TENSOR);
        wire_put_bytes(&fields, TENSOR_INFO_NAME, assets.items[i].tensor);
        wire_close(&fields, tensor);
        wire_put_bytes(&fields, ASSET_FILE, assets.items[i].file);
        wire_close(&fields, asset);
    }
    Container *container = NEW(arena, Container);
    *container =
        (Container){.folder = source ? source->folder : NULL,
                    .follows_links = source && source->follows_links,
                    .is_new = true,
                    .web_metadata = source ? source->web_metadata : STR(""),
                    .is_frozen = true,
                    .file = STR("\x08\x01"), /* the schema's version */
                    .meta_graph = buffer_str(&fields),
                    .rest = message_unpack(arena, &tf__meta_graph_def__descriptor, buffer_str(&fields))};
    container_index(container, arena);
    return container;
}

static void put_endpoints(Buffer *out, uint32_t number, EndpointList endpoints)
{
    FOR_EACH_ITEM(endpoint, endpoints) {
        size_t entry = wire_open(out, number);
        wire_put_bytes(out, MAP_KEY, endpoint->key);
        size_t info = wire_open(out, MAP_VALUE);
        wire_put_bytes(out, TENSOR_INFO_NAME, endpoint->tensor);
        wire_put_int(out, TENSOR_INFO_DTYPE, endpoint->dtype);
        size_t shape = wire_open(out, TENSOR_INFO_SHAPE);
        shape_encode(out, endpoint->shape);
        wire_close(out, shape);
        wire_close(out, info);
        wire_close(out, entry);
    }
}

void signature_def_encode(Buffer *out, const ServingSignature *signature)
{
    put_endpoints(out, SIGNATURE_DEF_INPUT, signature->inputs);
    put_endpoints(out, SIGNATURE_DEF_OUTPUT, signature->outputs);
    if (signature->method.size) wire_put_bytes(out, SIGNATURE_DEF_METHOD, signature->method);
}

void container_add_signature(Container *container, const ServingSignature *signature, Arena *arena)
{
    Buffer fields = {.arena = arena};
    size_t entry = wire_open(&fields, META_SIGNATURE);
    wire_put_bytes(&fields, MAP_KEY, signature->name);
    size_t def = wire_open(&fields, MAP_VALUE);
    signature_def_encode(&fields, signature);
    wire_close(&fields, def);
    wire_close(&fields, entry);
    container_append(container, buffer_str(&fields), arena);
}

void put_collection(Buffer *out, Str key, Tf__CollectionDef__KindCase kind, StrList values)
{
    enum { LIST_VALUE = 1 };
    size_t entry = wire_open(out, META_COLLECTION);
    wire_put_bytes(out, MAP_KEY, key);
    size_t def = wire_open(out, MAP_VALUE), list = wire_open(out, kind);
    for (size_t i = 0; i < values.count; i++) wire_put_bytes(out, LIST_VALUE, values.items[i]);
    wire_close(out, list);
    wire_close(out, def);
    wire_close(out, entry);
}

/* Every loader looks in the first collection, and tf.tables_initializer in the second. */
void container_set_init_op(Container *container, Str node, Arena *arena)
{
    Tf__MetaGraphDef *rest = container->rest;
    REMOVE_IF(rest->signature_def, rest->n_signature_def,
              str_is(str_of_field(rest->signature_def[at]->key), INIT_OP_SIGNATURE));
    REMOVE_IF(rest->collection_def, rest->n_collection_def,
              collection_kind(str_of_field(rest->collection_def[at]->key)) == COLLECTION_INIT_OPS);
    Buffer fields = {.arena = arena};
    StrList nodes = {&node, 1, 1};
    put_collection(&fields, STR("saved_model_main_op"), TF__COLLECTION_DEF__KIND_NODE_LIST, nodes);
    put_collection(&fields, STR("table_initializer"), TF__COLLECTION_DEF__KIND_NODE_LIST, nodes);
    container_append(container, buffer_str(&fields), arena);
}
