/* Finds every name that a container holds, so that the passes keep what a loader will look up. A name that
 * the graph lacks is skipped: it was no more valid before. */
#include "formats/container/parts.h"
#include "graph/ir/function.h"
#include "graph/ir/node.h"

typedef enum Use { USE_FETCHED, USE_FED, USE_EITHER } Use;

enum { MAX_SEARCH_DEPTH = 8 };

static void mark_name(Graph *graph, Str name, Use use)
{
    int32_t port = 0;
    bool spells_port = false;
    Node *node = graph_find(graph, parse_input_name(name, &port, &spells_port));
    if (!node) return;
    if (port == CONTROL_PORT || (node->output_count != COUNT_UNKNOWN && port >= node->output_count)) {
        node_mark_target(node);
        return;
    }
    if (use != USE_FED) node_mark_fetched(node, spells_port ? port : ALL_PORTS);
    if (use != USE_FED && !spells_port) node_mark_target(node);
    /* Whoever files a placeholder under a name means to feed it. */
    if (use == USE_FED || (use == USE_EITHER && spells_port) || node_is_placeholder(node))
        node_mark_fed(node, port);
}

/* A collection can hold any message: variables, queue runners, savers, or a program's own. Every string in
 * it that is a name in the graph is taken as one. */
static void mark_names_within(Graph *graph, Str bytes, Use use, int depth)
{
    mark_name(graph, bytes, use);
    for (WireField field; depth < MAX_SEARCH_DEPTH && wire_next(&bytes, &field);)
        if (field.type == WIRE_BYTES) mark_names_within(graph, field.payload, use, depth + 1);
}

static void mark_collection(Graph *graph, CollectionKind kind, const Tf__CollectionDef *collection)
{
    Use use = kind == COLLECTION_VARIABLES ? USE_FETCHED : USE_EITHER;
    if (collection->kind_case == TF__COLLECTION_DEF__KIND_NODE_LIST) {
        for (size_t i = 0; i < collection->node_list->n_value; i++)
            mark_name(graph, str_of_field(collection->node_list->value[i]),
                      kind == COLLECTION_ASSET_PATHS ? USE_EITHER : USE_FETCHED);
    } else if (collection->kind_case == TF__COLLECTION_DEF__KIND_BYTES_LIST) {
        for (size_t i = 0; i < collection->bytes_list->n_value; i++)
            mark_names_within(graph, str_of_field(collection->bytes_list->value[i]), use, 0);
    } else if (collection->kind_case == TF__COLLECTION_DEF__KIND_ANY_LIST) {
        for (size_t i = 0; i < collection->any_list->n_value; i++)
            mark_names_within(graph, str_of_field(collection->any_list->value[i]->value), use, 0);
    }
}

static void mark_tensor_info(Graph *graph, const Tf__TensorInfo *info, Use use)
{
    EndpointList endpoints = {0};
    endpoints_add(graph->arena, &endpoints, STR(""), info);
    for (size_t i = 0; i < endpoints.count; i++) mark_name(graph, endpoints.items[i].tensor, use);
}

static void mark_signature(Graph *graph, const Tf__SignatureDef *signature)
{
    for (size_t i = 0; i < signature->n_inputs; i++)
        mark_tensor_info(graph, signature->inputs[i]->value, USE_FED);
    for (size_t i = 0; i < signature->n_outputs; i++)
        mark_tensor_info(graph, signature->outputs[i]->value, USE_FETCHED);
}

static void mark_saver(Graph *graph, const Tf__SaverDef *saver)
{
    mark_name(graph, str_of_field(saver->filename_tensor_name), USE_FED);
    mark_name(graph, str_of_field(saver->save_tensor_name), USE_FETCHED);
    mark_name(graph, str_of_field(saver->restore_op_name), USE_FETCHED);
}

static Function *pin_function(const Model *model, ProtobufCBinaryData name)
{
    Function *function = model_find_function(model, str_of_field(name));
    if (function) function->is_pinned = true;
    return function;
}

void mark_object(Model *model, const Tf__SavedObject *object)
{
    if (object->kind_case == TF__SAVED_OBJECT__KIND_FUNCTION) {
        for (size_t i = 0; i < object->function->n_concrete_functions; i++)
            pin_function(model, object->function->concrete_functions[i]);
    } else if (object->kind_case == TF__SAVED_OBJECT__KIND_BARE_CONCRETE_FUNCTION) {
        pin_function(model, object->bare_concrete_function->concrete_function_name);
    } else if (object->kind_case == TF__SAVED_OBJECT__KIND_CONSTANT) {
        mark_name(model->graph, str_of_field(object->constant->operation), USE_FETCHED);
    } else if (object->kind_case == TF__SAVED_OBJECT__KIND_CAPTURED_TENSOR) {
        Function *function = pin_function(model, object->captured_tensor->concrete_function);
        if (function && function->body)
            mark_name(function->body, str_of_field(object->captured_tensor->name), USE_FETCHED);
    }
}

static void mark_object_graph(Model *model, const Tf__SavedObjectGraph *objects, bool can_be_trained)
{
    for (size_t i = 0; i < objects->n_concrete_functions; i++) {
        Function *function = pin_function(model, objects->concrete_functions[i]->key);
        if (function) function->keeps_gradient = can_be_trained;
    }
    for (size_t i = 0; i < objects->n_nodes; i++) mark_object(model, objects->nodes[i]);
}

static void mark_all_but_signatures(const Container *container, Model *model)
{
    const Tf__MetaGraphDef *rest = container->rest;
    Graph *graph = model->graph;
    for (size_t i = 0; i < rest->n_collection_def; i++) {
        const Tf__MetaGraphDef__CollectionDefEntry *entry = rest->collection_def[i];
        Str key = str_of_field(entry->key);
        if (entry->value && collection_kind(key) != COLLECTION_CONTEXTS &&
            container_keeps_collection(container, key))
            mark_collection(graph, collection_kind(key), entry->value);
    }
    for (size_t i = 0; i < container->assets.count; i++)
        mark_name(graph, container->assets.items[i].tensor, USE_FED);
    /* Only a model that was frozen lacks a saver. */
    if (rest->object_graph_def && (!container->is_frozen || container->keeps_objects))
        mark_object_graph(model, rest->object_graph_def, rest->saver_def != NULL);
    if (container->is_frozen) return;

    if (rest->saver_def) mark_saver(graph, rest->saver_def);
    for (size_t i = 0; rest->meta_info_def && i < rest->meta_info_def->n_function_aliases; i++)
        pin_function(model, rest->meta_info_def->function_aliases[i]->key);
}

void container_mark_roles(const Container *container, Model *model)
{
    const Tf__MetaGraphDef *rest = container->rest;
    for (size_t i = 0; i < rest->n_signature_def; i++) {
        const Tf__MetaGraphDef__SignatureDefEntry *entry = rest->signature_def[i];
        if (entry->value && container_keeps_signature(container, str_of_field(entry->key)))
            mark_signature(model->graph, entry->value);
    }
    mark_all_but_signatures(container, model);
}

const bool *container_other_names(const Container *container, Model *model)
{
    Graph *graph = model->graph;
    const Role **roles = NEW_ARRAY(graph->arena, const Role *, graph->id_limit);
    bool *is_named = NEW_ARRAY(graph->arena, bool, graph->id_limit);
    FOR_EACH_NODE(node, graph) {
        roles[node->id] = node->role;
        node->role = NULL;
    }
    mark_all_but_signatures(container, model);
    FOR_EACH_NODE(node, graph) {
        is_named[node->id] = node_is_named(node);
        node->role = roles[node->id];
    }
    return is_named;
}
