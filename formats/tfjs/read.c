/* Builds a model from a model.json. TensorFlow.js overlooks much that TensorFlow checks, so what published
 * files leave out is filled in. */
#include "formats/tfjs/parts.h"
#include "graph/calls/library.h"
#include "graph/edit/builder.h"
#include "graph/flow/order.h"
#include "graph/ir/node_traits.h"
#include "graph/ir/raw_edit.h"
#include "graph/value/attr_proto.h"
#include "graph/value/tensor_proto.h"
#include "proto/fields.h"
#include "proto/graph.pb-c.h"
#include "proto/message.h"

enum { MAX_FORWARDS = 16 };

typedef struct Reader {
    Model *model;
    Arena *arena;
    Map weights;
    Error *err;
} Reader;

/* One list of nodes. */
typedef struct Section {
    Graph *graph;
    const json_t *defs;
    Map names;    /* as the file spells them */
    Node **nodes; /* for each of `defs`; NULL for a table that the main graph has too */
} Section;

bool is_tfjs_model(Str text)
{
    const Str mark = STR("\"modelTopology\"");
    while (text.size && strchr(" \t\r\n", text.data[0])) text = str_drop(text, 1);
    return str_starts_with(text, STR("{")) && memmem(text.data, text.size, mark.data, mark.size);
}

static Str member_text(const Reader *r, const json_t *object, const char *name)
{
    return str_copy(r->arena, json_text_of(json_object_get(object, name)));
}

static Status read_message(const Reader *r, const MessageType *type, const json_t *value, Str *encoded)
{
    Buffer out = {.arena = r->arena};
    if (value) TRY(message_from_json(&out, type, value, r->err));
    *encoded = out.size ? buffer_str(&out) : STR("");
    return message_normalize(r->arena, type, encoded)
               ? ST_OK
               : fail(r->err, ST_INVALID, "a %s is malformed", type->short_name);
}

static Status read_attrs(const Reader *r, const json_t *def, AttrList *attrs)
{
    json_t *members = json_object_get(def, "attr"), *value = NULL;
    const Attr **items = NEW_ARRAY(r->arena, const Attr *, json_object_size(members));
    const char *name = NULL;
    *attrs = (AttrList){items, 0};
    json_object_foreach(members, name, value) {
        Str encoded;
        TRY(read_message(r, &tf__attr_value__descriptor, value, &encoded));
        items[attrs->count] = attr_decode(r->arena, str_copy(r->arena, str_of(name)), encoded);
        if (!items[attrs->count++]) return fail(r->err, ST_INVALID, "the attribute '%s' is malformed", name);
    }
    return ST_OK;
}

static bool is_table(const Node *node)
{
    return node && (node_is(node, OP_HashTable) || node_is(node, OP_HashTableV2));
}

static Status add_node(const Reader *r, Section *section, size_t index, bool is_initializer)
{
    const json_t *def = json_array_get(section->defs, index);
    Graph *graph = section->graph;
    Str name = member_text(r, def, "name"), op_name = member_text(r, def, "op");
    if (!name.size || !op_name.size) return fail(r->err, ST_INVALID, "it lacks a name or an op");
    const Op *op = model_op(r->model, op_name);
    if (op->code == OP__Arg || op->code == OP__Retval)
        return fail(r->err, ST_INVALID, "TensorFlow.js has no such op");
    Node *namesake = is_initializer ? graph_find(graph, name) : NULL;
    if (is_table(namesake) && namesake->op == op) {
        *map_slot(&section->names, name) = namesake;
        return ST_OK;
    }
    AttrList attrs;
    TRY(read_attrs(r, def, &attrs));
    Node *node = section->nodes[index] =
        graph_add_node(graph, is_initializer ? graph_fresh_name(graph, name) : name, op, attrs);
    *map_slot(&section->names, name) = node;
    return ST_OK;
}

/* "node:output:k" is TensorFlow's k-th tensor of that output. TensorFlow.js counts k over all outputs. */
static int32_t first_port_of(const Node *node, Str output)
{
    const Signature *signature = node->op->signature;
    for (size_t i = 0; signature && i < signature->output_count; i++)
        if (str_equal(signature->outputs[i].name, output))
            return node_count_args(node, signature->outputs, i);
    return 0;
}

static Status resolve(const Reader *r, const Section *section, Str text, Port *port)
{
    bool is_control = str_starts_with(text, STR("^"));
    Str rest = str_drop(text, is_control), name = str_split(&rest, ':'), output = {0};
    if (rest.size && memchr(rest.data, ':', rest.size)) output = str_split(&rest, ':');
    *port = (Port){map_get(&section->names, name), 0};
    if (!port->node) return fail(r->err, ST_INVALID, "input '%.*s' does not exist", STR_ARG(name));
    int32_t first = first_port_of(port->node, output), count = port->node->output_count;
    if ((rest.size && !str_to_index(rest, &port->index)) || port->index >= MAX_OUTPUTS || first < 0 ||
        first >= MAX_OUTPUTS)
        return fail(r->err, ST_INVALID, "the input '%.*s' is malformed", STR_ARG(text));
    port->index = is_control || count == 0 ? CONTROL_PORT : first + port->index;
    if (count == COUNT_UNKNOWN || port->index < count) return ST_OK;
    return fail(r->err, ST_INVALID, "'%.*s' has no output %d", STR_ARG(name), port->index);
}

static Status connect(const Reader *r, const Section *section, Node *node, const json_t *def)
{
    const json_t *inputs = json_object_get(def, "input");
    PortList ports = {0};
    for (size_t i = 0; i < json_array_size(inputs); i++) {
        VEC_PUSH(r->arena, &ports, (Port){0});
        TRY(resolve(r, section, json_text_of(json_array_get(inputs, i)), &VEC_LAST(&ports)));
    }
    node_reserve_inputs(node, (int32_t)ports.count);
    for (int controls = 0; controls < 2; controls++)
        for (size_t i = 0; i < ports.count; i++)
            if ((ports.items[i].index == CONTROL_PORT) == controls) node_add_input(node, ports.items[i]);
    return ST_OK;
}

static Status complete(const Reader *r, Node *node, const json_t *def)
{
    unfuse(node);
    if (node->graph->function && node->output_count == COUNT_UNKNOWN)
        return fail(r->err, ST_INVALID, "in a function, graphopt needs to know the outputs of '%.*s'",
                    STR_ARG(node->op->name));
    if (!node_is(node, OP_Const)) return ST_OK;
    const StoredWeights *weight = map_get(&r->weights, json_text_of(json_object_get(def, "name")));
    return weight ? install_weight(node, *weight, r->err)
                  : fail(r->err, ST_INVALID, "weightsManifest has no value for it");
}

/* All nodes must exist before any is connected, and be connected before any becomes several. */
static Status read_section(const Reader *r, Section *section, bool is_initializer)
{
    enum { ADD, CONNECT, COMPLETE };
    size_t count = json_array_size(section->defs);
    section->nodes = NEW_ARRAY(r->arena, Node *, count);
    for (int step = ADD; step <= COMPLETE; step++) {
        for (size_t i = 0; i < count; i++) {
            const json_t *def = json_array_get(section->defs, i);
            Node *node = section->nodes[i];
            Status status = step == ADD       ? add_node(r, section, i, is_initializer)
                            : !node           ? ST_OK
                            : step == CONNECT ? connect(r, section, node, def)
                                              : complete(r, node, def);
            if (status != ST_OK)
                return error_wrap(r->err, status, "node '%.*s'", STR_ARG(member_text(r, def, "name")));
        }
    }
    return ST_OK;
}

static Status read_function(const Reader *r, Function *function, const json_t *def)
{
    Str encoded, name;
    TRY(read_message(r, &tf__op_def__descriptor, json_object_get(def, "signature"), &encoded));
    const Signature *signature = signature_decode(r->arena, encoded, &name);
    if (!signature || signature->attr_count)
        return fail(r->err, ST_INVALID, "its signature is malformed or has attributes");
    Section section = {function->body, json_object_get(def, "nodeDef"), .names.arena = r->arena};
    for (size_t i = 0; i < signature->input_count; i++)
        *map_slot(&section.names, signature->inputs[i].name) = function_declare_argument(
            function, (Parameter){.name = signature->inputs[i].name}, signature->inputs[i].type);
    TRY(read_section(r, &section, false));
    for (size_t i = 0; i < signature->output_count; i++) {
        const ArgSignature *result = &signature->outputs[i];
        Port source;
        TRY(resolve(r, &section,
                    member_text(r, json_object_get(def, "ret"), str_copy(r->arena, result->name).data),
                    &source));
        if (source.index == CONTROL_PORT)
            return fail(r->err, ST_INVALID, "the result '%.*s' is no tensor", STR_ARG(result->name));
        function_declare_result(function, (Parameter){.name = result->name}, result->type, source);
    }
    if (signature->is_stateful) function_mark_stateful(function);
    function_update_signature(function);
    return ST_OK;
}

/* TensorFlow.js calls a function only through If and While, so its name is never an op. */
static Status read_library(const Reader *r, const json_t *defs)
{
    for (size_t i = 0; i < json_array_size(defs); i++) {
        const json_t *def = json_array_get(defs, i);
        Str name = member_text(r, json_object_get(def, "signature"), "name");
        Function *function = function_new(r->model, name);
        Status status =
            name.size && str_equal(function->name, name)
                ? read_function(r, function, def)
                : fail(r->err, ST_INVALID, "its name is empty, or is that of an op or of another function");
        if (status != ST_OK) return error_wrap(r->err, status, "function '%.*s'", STR_ARG(name));
    }
    return ST_OK;
}

/* Keeps only the attributes that the op has, and adds the types that follow from its inputs. */
static void mend_attrs(Node *node, Arena *scratch)
{
    const Signature *signature = node->op->signature;
    if (!signature || node_is(node, OP__Arg) || node_is(node, OP__Retval)) return;
    Arena *arena = node->graph->arena;
    const Attr **kept = NEW_ARRAY(arena, const Attr *, node->attrs.count);
    AttrList attrs = {kept, 0};
    for (size_t i = 0; i < node->attrs.count; i++) {
        Str name = node->attrs.items[i]->name;
        if (str_starts_with(name, STR("_")) || signature_find_attr(signature, name))
            kept[attrs.count++] = node->attrs.items[i];
    }
    DType *types = NEW_ARRAY(scratch, DType, node->data_count);
    FOR_EACH_DATA_INPUT(edge, node) types[edge_index(edge)] = port_type(edge_source(edge));
    int32_t output_count = node->output_count;
    AttrList old = node->attrs;
    node_set_op(node, node->op, infer_attrs(arena, signature, attrs, types, (size_t)node->data_count));
    if (node->output_count != output_count && output_count != COUNT_UNKNOWN) node_set_op(node, node->op, old);
}

static void mend_graphs(Model *model)
{
    Arena scratch = {0};
    GraphList graphs = graphs_of(model, &scratch);
    for (size_t i = 0; i < graphs.count; i++) {
        NodeList order = graph_order(graphs.items[i]);
        for (size_t k = 0; k < order.count; k++) mend_attrs(order.items[k], &scratch);
        graph_place_new_nodes(graphs.items[i]);
    }
    arena_free(&scratch);
}

/* A table that the initializer makes reaches the graph through a placeholder with the same resourceId. */
static void tie_resources(const Reader *r, const Section *main, json_t *inputs, const Section *initializer,
                          json_t *outputs)
{
    Map tables = {.arena = r->arena};
    for (int is_input = 0; is_input < 2; is_input++) {
        const char *key = NULL;
        json_t *info = NULL;
        json_object_foreach(is_input ? inputs : outputs, key, info) {
            const json_t *id = json_object_get(info, "resourceId");
            Port port;
            if (!id || resolve(r, is_input ? main : initializer, json_text_of(json_object_get(info, "name")),
                               &port) != ST_OK)
                continue;
            Node **table = (Node **)map_slot(&tables, json_text(r->arena, id, JSON_ENCODE_ANY)),
                 *node = port.node;
            for (int steps = 0; steps < MAX_FORWARDS && node_is(node, OP_Identity) && node->data_count;
                 steps++)
                node = node->inputs[0].source;
            if (!is_input && node_is(node, OP_HashTableV2)) *table = node;
            if (!is_input || !*table || !node_is(port.node, OP_Placeholder)) continue;
            node_set_op(port.node, model_builtin_op(r->model, OP_Identity), NO_ATTRS);
            node_add_input(port.node, port_of(*table, 0));
        }
    }
}

static Node *group_loaders(const Section *initializer)
{
    Graph *graph = initializer->graph;
    Node *group = NULL;
    for (size_t i = 0; i < json_array_size(initializer->defs); i++) {
        if (!initializer->nodes[i] || node_family(initializer->nodes[i]) != FAMILY_TABLE_LOAD) continue;
        if (!group)
            group = graph_add_node(graph, graph_fresh_name(graph, STR("init")),
                                   model_builtin_op(graph->model, OP_NoOp), NO_ATTRS);
        node_add_input(group, control_of(initializer->nodes[i]));
    }
    return group;
}

/* TensorFlow.js skips what names no node. Converters also list weights and tables among the inputs. */
static Status read_endpoints(const Reader *r, const Section *main, json_t *infos, Side side,
                             EndpointList *endpoints)
{
    const char *key = NULL;
    json_t *info = NULL;
    json_object_foreach(infos, key, info) {
        Port port;
        Str tensor = member_text(r, info, "name"), encoded;
        if (resolve(r, main, tensor, &port) != ST_OK || port.index == CONTROL_PORT ||
            port_type(port) == DT_RESOURCE)
            continue;
        if (side == SIDE_INPUTS && map_get(&r->weights, port.node->name)) continue;
        Shape shape = SHAPE_UNKNOWN;
        const json_t *declared = json_object_get(info, "tensorShape");
        TRY(read_message(r, &tf__tensor_shape_proto__descriptor, declared, &encoded));
        if (!declared || !shape_decode(r->arena, encoded, &shape)) shape = SHAPE_UNKNOWN;
        if (node_is_placeholder(port.node)) shape = node_declared_shape(port.node);
        tensor = str_format(r->arena, "%.*s:%d", (int)port.node->name.size, port.node->name.data, port.index);
        VEC_PUSH(r->arena, endpoints,
                 (Endpoint){str_copy(r->arena, str_of(key)), tensor, dtype_base(port_type(port)), shape});
    }
    return ST_OK;
}

static Status read_container(const Reader *r, const Section *main, const json_t *def, const Node *init_op,
                             Str metadata, Container **container)
{
    ServingSignature signature = {.name = STR(DEFAULT_SIGNATURE)};
    TRY(read_endpoints(r, main, json_object_get(def, "inputs"), SIDE_INPUTS, &signature.inputs));
    TRY(read_endpoints(r, main, json_object_get(def, "outputs"), SIDE_OUTPUTS, &signature.outputs));
    if (!signature.outputs.count && !init_op && !metadata.size) return ST_OK;
    *container = container_new(r->arena, NULL, (AssetList){0});
    (*container)->web_metadata = metadata;
    if (signature.outputs.count) container_add_signature(*container, &signature, r->arena);
    if (init_op) container_set_init_op(*container, init_op->name, r->arena);
    return ST_OK;
}

static Status read_versions(const Reader *r, const json_t *topology)
{
    Str encoded;
    TRY(read_message(r, &tf__version_def__descriptor, json_object_get(topology, "versions"), &encoded));
    Tf__VersionDef *versions = message_unpack(r->arena, &tf__version_def__descriptor, encoded);
    if (versions->producer < LEAST_TFJS_PRODUCER) versions->producer = LEAST_TFJS_PRODUCER;
    versions->has_producer = true;
    r->model->producer = versions->producer;
    Buffer fields = {.arena = r->arena};
    wire_put_bytes(&fields, GRAPH_DEF_VERSIONS, message_pack(r->arena, versions));
    r->model->other_fields = buffer_str(&fields);
    return ST_OK;
}

static Str text_without_signature(Arena *arena, json_t *metadata)
{
    json_t *others = json_object();
    if (json_is_object(metadata)) json_object_update(others, metadata);
    json_object_del(others, "signature");
    Str text = json_object_size(others) ? json_text(arena, others, JSON_COMPACT) : STR("");
    json_decref(others);
    return text;
}

static Status read_document(Reader *r, const json_t *document, TfjsSource source, Container **container,
                            size_t *shard_bytes)
{
    const json_t *topology = json_object_get(document, "modelTopology");
    Section main = {r->model->graph, json_object_get(topology, "node"), .names.arena = r->arena};
    Section initializer = {r->model->graph,
                           json_object_get(json_object_get(document, "modelInitializer"), "node"),
                           .names.arena = r->arena};
    if (!json_is_array(main.defs))
        return fail(
            r->err, ST_INVALID,
            "this is no graph model; a TensorFlow.js layers model holds Keras's layers, and no graph");
    TRY(manifest_read(json_object_get(document, "weightsManifest"), source, &r->weights, shard_bytes,
                      r->err));
    TRY(read_versions(r, topology));
    TRY(read_library(r, json_object_get(json_object_get(topology, "library"), "function")));
    TRY(read_section(r, &main, false));
    TRY(read_section(r, &initializer, true));

    json_t *metadata = json_object_get(document, "userDefinedMetadata");
    const json_t *signature = json_object_get(metadata, "signature");
    if (!signature) signature = json_object_get(document, "signature");
    tie_resources(r, &main, json_object_get(signature, "inputs"), &initializer,
                  json_object_get(json_object_get(document, "initializerSignature"), "outputs"));
    const Node *init_op = group_loaders(&initializer);
    mend_graphs(r->model);
    library_link(r->model);
    return read_container(r, &main, signature, init_op, text_without_signature(r->arena, metadata),
                          container);
}

Status tfjs_read(Container **container, Model *model, TfjsSource source, size_t *shard_bytes, Error *err)
{
    if (source.text.size > MAX_TFJS_JSON_BYTES)
        return fail(err, ST_INVALID, "the JSON is larger than the limit of %d MiB",
                    MAX_TFJS_JSON_BYTES >> 20);
    json_t *document = NULL;
    TRY(json_parse(source.text, 0, ST_INVALID, &document, err));
    Reader reader = {model, &model->arena, {.arena = &model->arena}, err};
    Status status = read_document(&reader, document, source, container, shard_bytes);
    json_object_clear(document); /* the guard keeps the root until the work ends */
    json_decref(document);
    return status;
}
