/* A container's signatures, assets and init ops, from whichever place its version of TensorFlow put them. */
#include <stdlib.h>

#include "base/checked.h"
#include "formats/container/parts.h"
#include "graph/value/tensor_proto.h"

CollectionKind collection_kind(Str key)
{
    static const struct {
        const char *key;
        CollectionKind kind;
    } known[] = {
        {"saved_model_main_op", COLLECTION_INIT_OPS},  {"legacy_init_op", COLLECTION_INIT_OPS},
        {"serving_init_op", COLLECTION_INIT_OPS},      {"table_initializer", COLLECTION_INIT_OPS},
        {"saved_model_assets", COLLECTION_ASSETS},     {"serving_assets", COLLECTION_ASSETS},
        {"asset_filepaths", COLLECTION_ASSET_PATHS},   {"train_op", COLLECTION_TRAIN_OP},
        {"saved_model_train_op", COLLECTION_TRAIN_OP}, {"global_step", COLLECTION_VARIABLES},
        {"while_context", COLLECTION_CONTEXTS},        {"cond_context", COLLECTION_CONTEXTS},
    };
    for (size_t i = 0; i < COUNT(known); i++)
        if (str_is(key, known[i].key)) return known[i].kind;
    return str_ends_with(key, STR("variables")) ? COLLECTION_VARIABLES : COLLECTION_OTHER;
}

static void add_sparse_endpoints(Arena *arena, EndpointList *endpoints, Str key, const Tf__TensorInfo *info)
{
    const Tf__TensorInfo__CooSparse *sparse = info->coo_sparse;
    VEC_PUSH(arena, endpoints,
             (Endpoint){key, str_of_field(sparse->indices_tensor_name), DT_I64, SHAPE_UNKNOWN});
    VEC_PUSH(arena, endpoints,
             (Endpoint){key, str_of_field(sparse->values_tensor_name), (DType)info->dtype, SHAPE_UNKNOWN});
    VEC_PUSH(arena, endpoints,
             (Endpoint){key, str_of_field(sparse->dense_shape_tensor_name), DT_I64, SHAPE_UNKNOWN});
}

/* The recursion is as deep as the message, which unpacking has bounded. */
void endpoints_add(Arena *arena, EndpointList *endpoints, Str key, const Tf__TensorInfo *info)
{
    if (!info) return;
    if (info->encoding_case == TF__TENSOR_INFO__ENCODING_COO_SPARSE) {
        add_sparse_endpoints(arena, endpoints, key, info);
    } else if (info->encoding_case == TF__TENSOR_INFO__ENCODING_COMPOSITE_TENSOR) {
        for (size_t i = 0; i < info->composite_tensor->n_components; i++)
            endpoints_add(arena, endpoints, key, info->composite_tensor->components[i]);
    } else if (info->encoding_case == TF__TENSOR_INFO__ENCODING_NAME) {
        Shape shape = SHAPE_UNKNOWN;
        if (info->tensor_shape && !shape_decode(arena, message_pack(arena, info->tensor_shape), &shape))
            shape = SHAPE_UNKNOWN;
        VEC_PUSH(arena, endpoints, (Endpoint){key, str_of_field(info->name), (DType)info->dtype, shape});
    }
}

static int compare_endpoints(const void *left, const void *right)
{
    const Endpoint *a = left, *b = right;
    int order = str_compare(a->key, b->key);
    return order ? order : str_compare(a->tensor, b->tensor);
}

static void sort_endpoints(EndpointList *endpoints)
{
    if (endpoints->count) qsort(endpoints->items, endpoints->count, sizeof(Endpoint), compare_endpoints);
}

static ServingSignature read_signature(Arena *arena, Str name, const Tf__SignatureDef *def)
{
    ServingSignature signature = {.name = name};
    if (!def) return signature;
    signature.method = str_of_field(def->method_name);
    for (size_t i = 0; i < def->n_inputs; i++)
        endpoints_add(arena, &signature.inputs, str_of_field(def->inputs[i]->key), def->inputs[i]->value);
    for (size_t i = 0; i < def->n_outputs; i++)
        endpoints_add(arena, &signature.outputs, str_of_field(def->outputs[i]->key), def->outputs[i]->value);
    return signature;
}

static int compare_signatures(const void *a, const void *b)
{
    return str_compare(((const ServingSignature *)a)->name, ((const ServingSignature *)b)->name);
}

static void index_signatures(Container *container, Arena *arena)
{
    Map seen = {.arena = arena};
    for (size_t i = container->rest->n_signature_def; i-- > 0;) { /* of equal keys, the last counts */
        Tf__MetaGraphDef__SignatureDefEntry *entry = container->rest->signature_def[i];
        void **slot = map_slot(&seen, str_of_field(entry->key));
        if (*slot) continue;
        *slot = entry;
        ServingSignature signature = read_signature(arena, str_of_field(entry->key), entry->value);
        if (!container->is_new) sort_endpoints(&signature.inputs);
        if (!container->is_new) sort_endpoints(&signature.outputs);
        if (str_is(signature.name, INIT_OP_SIGNATURE)) {
            for (size_t k = 0; k < signature.outputs.count; k++)
                VEC_PUSH(arena, &container->init_ops, signature.outputs.items[k].tensor);
        } else if (str_is(signature.name, TRAIN_OP_SIGNATURE)) {
            container->has_train_op = true;
        } else {
            VEC_PUSH(arena, &container->signatures, signature);
        }
    }
    if (container->signatures.count)
        qsort(container->signatures.items, container->signatures.count, sizeof(ServingSignature),
              compare_signatures);
}

static void index_asset(Container *container, Arena *arena, const Tf__AssetFileDef *asset)
{
    if (!asset || !asset->tensor_info || asset->tensor_info->encoding_case != TF__TENSOR_INFO__ENCODING_NAME)
        return;
    VEC_PUSH(arena, &container->assets,
             (Asset){str_of_field(asset->tensor_info->name), str_of_field(asset->filename)});
}

static void index_collection(Container *container, Arena *arena, Str key, const Tf__CollectionDef *collection)
{
    CollectionKind kind = collection_kind(key);
    if (str_is(key, "saved_model_main_op")) container->has_main_op_collection = true;
    if (kind == COLLECTION_TRAIN_OP) container->has_train_op = true;
    if (kind == COLLECTION_INIT_OPS && collection->kind_case == TF__COLLECTION_DEF__KIND_NODE_LIST)
        for (size_t i = 0; i < collection->node_list->n_value; i++)
            VEC_PUSH(arena, &container->init_ops, str_of_field(collection->node_list->value[i]));
    /* Newer files list the same assets in both places. */
    if (kind == COLLECTION_ASSETS && collection->kind_case == TF__COLLECTION_DEF__KIND_ANY_LIST &&
        !container->rest->n_asset_file_def)
        for (size_t i = 0; i < collection->any_list->n_value; i++) {
            Str encoded = str_of_field(collection->any_list->value[i]->value);
            index_asset(container, arena, message_unpack(arena, &tf__asset_file_def__descriptor, encoded));
        }
}

void container_index(Container *container, Arena *arena)
{
    const Tf__MetaGraphDef *rest = container->rest;
    container->tags = container->init_ops = (StrList){0};
    memset(&container->signatures, 0, sizeof container->signatures);
    memset(&container->assets, 0, sizeof container->assets);
    container->saved_functions = (Map){.arena = arena};
    for (size_t i = 0; rest->object_graph_def && i < rest->object_graph_def->n_concrete_functions; i++) {
        Tf__SavedObjectGraph__ConcreteFunctionsEntry *entry = rest->object_graph_def->concrete_functions[i];
        if (entry->value) *map_slot(&container->saved_functions, str_of_field(entry->key)) = entry;
    }
    for (size_t i = 0; rest->meta_info_def && i < rest->meta_info_def->n_tags; i++)
        VEC_PUSH(arena, &container->tags, str_of_field(rest->meta_info_def->tags[i]));
    if (rest->saver_def) container->restore_op = str_of_field(rest->saver_def->restore_op_name);
    if (rest->saver_def) container->filename_tensor = str_of_field(rest->saver_def->filename_tensor_name);
    index_signatures(container, arena);
    for (size_t i = 0; i < rest->n_asset_file_def; i++)
        index_asset(container, arena, rest->asset_file_def[i]);
    for (size_t i = 0; i < rest->n_collection_def; i++) {
        const Tf__MetaGraphDef__CollectionDefEntry *entry = rest->collection_def[i];
        if (entry->value) index_collection(container, arena, str_of_field(entry->key), entry->value);
    }
}

const ServingSignature *container_find_signature(const Container *container, Str name)
{
    ServingSignature key = {.name = name};
    if (!container->signatures.count) return NULL;
    return bsearch(&key, container->signatures.items, container->signatures.count, sizeof key,
                   compare_signatures);
}

static int compare_output_keys(const void *a, const void *b)
{
    typedef const Tf__SignatureDef__OutputsEntry *Entry;
    return str_compare(str_of_field((*(const Entry *)a)->key), str_of_field((*(const Entry *)b)->key));
}

EndpointList container_flat_outputs(const Container *container, Str signature, Arena *arena)
{
    EndpointList endpoints = {0};
    const Tf__SignatureDef *def = NULL;
    for (size_t i = 0; i < container->rest->n_signature_def; i++)
        if (str_equal(str_of_field(container->rest->signature_def[i]->key), signature))
            def = container->rest->signature_def[i]->value;
    if (!def || !def->n_outputs) return endpoints;
    Tf__SignatureDef__OutputsEntry **sorted = (Tf__SignatureDef__OutputsEntry **)arena_copy(
        arena, (void *)def->outputs, def->n_outputs, sizeof(void *));
    qsort((void *)sorted, def->n_outputs, sizeof(void *), compare_output_keys);
    for (size_t i = 0; i < def->n_outputs; i++)
        endpoints_add(arena, &endpoints, str_of_field(sorted[i]->key), sorted[i]->value);
    return endpoints;
}

bool container_keeps_collection(const Container *container, Str key)
{
    CollectionKind kind = collection_kind(key);
    return !container->is_frozen || kind == COLLECTION_INIT_OPS || kind == COLLECTION_ASSETS ||
           kind == COLLECTION_ASSET_PATHS || (kind == COLLECTION_VARIABLES && container->variables.count);
}

bool container_keeps_signature(const Container *container, Str name)
{
    if (!container->is_frozen) return true;
    /* Without an object graph, Python loads every signature as a function, and would not feed this one its
     * assets. Every loader finds the init op in the collection as well. */
    if (str_is(name, INIT_OP_SIGNATURE)) return !container->has_main_op_collection;
    if (container->only_signature.size) return str_equal(name, container->only_signature);
    return !str_is(name, TRAIN_OP_SIGNATURE);
}
