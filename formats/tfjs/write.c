/* Spells a graph so that TensorFlow.js computes what TensorFlow would. Its executor differs in these ways:
 *   - it has other defaults for attributes, or none, so all are written;
 *   - it takes a control input for one more operand, and a Const for live from the start;
 *   - it looks any name up among all the weights first, so names are unique across functions;
 *   - it numbers a function's ports as it does those of the top level, and keeps one result or key for each
 * node. */
#include <stdlib.h>

#include "formats/tfjs/parts.h"
#include "graph/calls/call.h"
#include "graph/edit/rewriter.h"
#include "graph/value/attr_proto.h"
#include "graph/value/tensor_proto.h"
#include "proto/container.pb-c.h"
#include "proto/fields.h"

typedef struct Writer {
    Arena *arena;
    Manifest *manifest;
    Map names;
    size_t suffix;
    bool *is_called; /* by function index */
    FunctionList called;
    Error *err;
} Writer;

/* How one node is written. */
typedef struct Spelling {
    Str name;
    StoredWeights weight; /* if it has levels, the node is a Const */
    const Node *levels;   /* of a weight that the graph expands */
    bool is_fused;
    Fusion fusion;
    Str weight_name; /* once the manifest has it */
} Spelling;

typedef struct GraphWriter {
    Writer *writer;
    Graph *graph;
    Spelling *spellings; /* by id */
    json_t *nodes;
} GraphWriter;

static Str claim_name(Writer *w, Str wanted)
{
    Str name = wanted;
    while (map_get(&w->names, name))
        name = str_format(w->arena, "%.*s_%zu", (int)wanted.size, wanted.data, ++w->suffix);
    *map_slot(&w->names, name) = w;
    return name;
}

static Str derived_name(Writer *w, Str name, const char *hint)
{
    return claim_name(w, str_format(w->arena, "%.*s/%s", (int)name.size, name.data, hint));
}

static GraphWriter begin_graph(Writer *w, Graph *graph)
{
    Spelling *spellings = NEW_ARRAY(w->arena, Spelling, graph->id_limit);
    FOR_EACH_NODE(node, graph) {
        Spelling *spelling = &spellings[node->id];
        spelling->name = graph->function && !node_is(node, OP__Arg) ? claim_name(w, node->name) : node->name;
        spelling->is_fused = find_fusion(node, &spelling->fusion, w->arena);
        if (node_const_value(node)) spelling->weight.levels = node_const_value(node);
        StoredWeights stored;
        const Node *last = stored_weights_find(node, &stored);
        if (!last || !manifest_takes(stored)) continue;
        spellings[last->id].weight = stored;
        spellings[last->id].levels = node->inputs[0].source;
    }
    return (GraphWriter){w, graph, spellings, NULL};
}

static PortList inputs_of(const GraphWriter *g, const Node *node, bool controls)
{
    const Spelling *spelling = &g->spellings[node->id];
    PortList ports = {0};
    if (!controls && (spelling->weight.levels || spelling->is_fused))
        return spelling->is_fused ? spelling->fusion.inputs : ports;
    if (controls && node_is_merge(node)) return ports; /* it would give the value of any of them */
    FOR_EACH_INPUT(edge, node)
        if (edge_is_control(edge) == controls) VEC_PUSH(g->writer->arena, &ports, edge_source(edge));
    if (controls && spelling->levels) {
        FOR_EACH_CONTROL_INPUT(edge, spelling->levels) VEC_PUSH(g->writer->arena, &ports, edge_source(edge));
    }
    return ports;
}

static Str port_name(const GraphWriter *g, Port port)
{
    Str name = g->spellings[port.node->id].name;
    if (port.index == CONTROL_PORT) return str_format(g->writer->arena, "^%.*s", (int)name.size, name.data);
    return port.index ? str_format(g->writer->arena, "%.*s:%d", (int)name.size, name.data, port.index) : name;
}

static StrList port_names(const GraphWriter *g, PortList ports)
{
    StrList names = {0};
    for (size_t i = 0; i < ports.count; i++) VEC_PUSH(g->writer->arena, &names, port_name(g, ports.items[i]));
    return names;
}

/* Protobuf leaves out a zero, and TensorFlow.js then reads no number. */
static json_t *with_zero_sizes(json_t *attr)
{
    const json_t *dims = json_object_get(json_object_get(attr, "shape"), "dim");
    for (size_t i = 0; i < json_array_size(dims); i++)
        if (!json_object_get(json_array_get(dims, i), "size"))
            json_put(json_array_get(dims, i), STR("size"), json_string("0"));
    return attr;
}

static void put_node(GraphWriter *g, Str name, Str op, StrList inputs, AttrList attrs)
{
    Arena *arena = g->writer->arena;
    json_t *node = json_pack("{s:o, s:o}", "name", json_str(name), "op", json_str(op)),
           *members = json_object();
    if (inputs.count) json_put(node, STR("input"), json_str_list(inputs));
    for (size_t i = 0; i < attrs.count; i++) {
        if (str_starts_with(attrs.items[i]->name, STR("_"))) continue;
        Buffer encoded = {.arena = arena};
        attr_encode(&encoded, attrs.items[i]);
        json_put(members, attrs.items[i]->name,
                 with_zero_sizes(message_to_json(arena, &tf__attr_value__descriptor, buffer_str(&encoded))));
    }
    json_put(node, STR("attr"), members);
    json_array_append_new(g->nodes, node);
}

static Str put_identity(GraphWriter *g, Str name, Str source, DType type, StrList controls)
{
    Arena *arena = g->writer->arena;
    StrList inputs = {0};
    VEC_PUSH(arena, &inputs, source);
    for (size_t i = 0; i < controls.count; i++) VEC_PUSH(arena, &inputs, controls.items[i]);
    put_node(g, name, STR("Identity"), inputs, ATTRS(attr_of_type(arena, "T", dtype_base(type))));
    return name;
}

/* The node has only the type and the shape. */
static void put_const(GraphWriter *g, Str name, DType type, Shape shape, StrList controls)
{
    Arena *arena = g->writer->arena;
    Buffer value = {.arena = arena};
    size_t tensor = wire_open(&value, ATTR_VALUE_TENSOR);
    wire_put_int(&value, TENSOR_PROTO_DTYPE, type);
    size_t dims = wire_open(&value, TENSOR_PROTO_SHAPE);
    shape_encode(&value, shape);
    wire_close(&value, dims);
    wire_close(&value, tensor);
    put_node(g, name, STR("Const"), controls,
             ATTRS(attr_of_type(arena, "dtype", type), attr_decode(arena, STR("value"), buffer_str(&value))));
}

static Status put_weight(GraphWriter *g, const Node *node, StrList controls)
{
    Spelling *spelling = &g->spellings[node->id];
    DType type = spelling->levels ? DT_F32 : spelling->weight.levels->dtype;
    if (!spelling->weight_name.size) {
        spelling->weight_name =
            controls.count ? derived_name(g->writer, spelling->name, "value") : spelling->name;
        TRY(manifest_add(g->writer->manifest, spelling->weight_name, spelling->weight, g->writer->err));
    }
    put_const(g, spelling->weight_name, type, spelling->weight.levels->shape, controls);
    if (controls.count) put_identity(g, spelling->name, spelling->weight_name, type, controls);
    return ST_OK;
}

static int compare_attrs(const void *a, const void *b)
{
    return str_compare((*(const Attr *const *)a)->name, (*(const Attr *const *)b)->name);
}

/* In order of name, so that a model that is read back is written the same. */
static AttrList with_defaults(const Node *node, AttrList attrs, Arena *arena)
{
    const Signature *signature = node ? node->op->signature : NULL;
    VEC(const Attr *) all = {0};
    for (size_t i = 0; signature && i < signature->attr_count; i++)
        if (signature->attrs[i].default_value && !attrs_find(node->attrs, signature->attrs[i].name))
            VEC_PUSH(arena, &all,
                     attr_renamed(arena, signature->attrs[i].default_value, signature->attrs[i].name));
    for (size_t i = 0; node && i < node->attrs.count; i++) VEC_PUSH(arena, &all, node->attrs.items[i]);
    for (size_t i = 0; i < attrs.count; i++) VEC_PUSH(arena, &all, attrs.items[i]);
    for (size_t i = 0; node && node_is_placeholder(node) && i < all.count; i++)
        if (str_is(all.items[i]->name, "shape"))
            all.items[i] = attr_of_shape(arena, "shape", node_declared_shape(node));
    if (all.count) qsort((void *)all.items, all.count, sizeof(Attr *), compare_attrs);
    return (AttrList){all.items, all.count};
}

static bool counts_its_inputs(const Node *node)
{
    const Signature *signature = node->op->signature;
    for (size_t i = 0; signature && i < signature->input_count; i++)
        if (signature->inputs[i].is_type_list || signature->inputs[i].count_attr.size) return true;
    return !signature;
}

static void note_call(void *context, Function *function)
{
    Writer *w = context;
    if (!w->is_called[function->index]) VEC_PUSH(w->arena, &w->called, function);
    w->is_called[function->index] = true;
}

static Status put_graph_node(GraphWriter *g, const Node *node)
{
    Writer *w = g->writer;
    const Spelling *spelling = &g->spellings[node->id];
    PortList operands = inputs_of(g, node, false);
    StrList inputs = port_names(g, operands), controls = port_names(g, inputs_of(g, node, true));
    if (spelling->weight.levels) return put_weight(g, node, controls);
    if (node_is(node, OP_Const)) return fail(w->err, ST_INVALID, "graphopt cannot read its value");

    const Fusion *fusion = spelling->is_fused ? &spelling->fusion : NULL;
    if (fusion && fusion->slopes) {
        VEC_PUSH(w->arena, &inputs, derived_name(w, spelling->name, "slopes"));
        TRY(manifest_add(w->manifest, VEC_LAST(&inputs), (StoredWeights){.levels = fusion->slopes}, w->err));
        put_const(g, VEC_LAST(&inputs), DT_F32, fusion->slopes->shape, (StrList){0});
    }
    if (controls.count && inputs.count && (fusion || counts_its_inputs(node))) {
        inputs.items[0] = put_identity(g, derived_name(w, spelling->name, "after"), inputs.items[0],
                                       port_type(operands.items[0]), controls);
        controls.count = 0;
    }
    for (size_t i = 0; i < controls.count; i++) VEC_PUSH(w->arena, &inputs, controls.items[i]);
    put_node(g, spelling->name, fusion ? str_of(fusion->op) : node->op->name, inputs,
             with_defaults(fusion ? fusion->layer : node, fusion ? fusion->attrs : NO_ATTRS, w->arena));
    node_visit_functions(node, note_call, w);
    return ST_OK;
}

/* Starts a list of nodes with `roots` and all that they need, in the graph's order. */
static Status put_ancestors(GraphWriter *g, NodeList roots)
{
    Arena *arena = g->writer->arena;
    bool *is_needed = NEW_ARRAY(arena, bool, g->graph->id_limit);
    while (roots.count) {
        const Node *node = VEC_POP(&roots);
        if (is_needed[node->id]) continue;
        is_needed[node->id] = true;
        for (int controls = 0; controls < 2; controls++) {
            PortList inputs = inputs_of(g, node, controls);
            for (size_t i = 0; i < inputs.count; i++) VEC_PUSH(arena, &roots, inputs.items[i].node);
        }
    }
    g->nodes = json_array();
    FOR_EACH_NODE(node, g->graph) {
        Status status = is_needed[node->id] && !node_is(node, OP__Arg) ? put_graph_node(g, node) : ST_OK;
        if (status != ST_OK) return error_wrap(g->writer->err, status, "node '%.*s'", STR_ARG(node->name));
    }
    return ST_OK;
}

static json_t *describe_parameters(Arena *arena, const ArgSignature *parameters, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        Buffer def = {.arena = arena};
        wire_put_bytes(&def, PARAMETER_NAME, parameters[i].name);
        wire_put_int(&def, PARAMETER_TYPE, parameters[i].type);
        json_array_append_new(list,
                              message_to_json(arena, &tf__op_def__arg_def__descriptor, buffer_str(&def)));
    }
    return list;
}

static Status put_function(Writer *w, const Function *function, json_t *functions)
{
    if (!function->body) return fail(w->err, ST_INVALID, "TensorFlow.js has no generic functions");
    GraphWriter g = begin_graph(w, function->body);
    NodeList roots = {0};
    for (size_t i = 0; i < function->results.count; i++)
        VEC_PUSH(w->arena, &roots, function->results.items[i]->inputs[0].source);
    TRY(put_ancestors(&g, roots));

    const Signature *signature = function->signature;
    json_t *results = json_object();
    bool *is_result = NEW_ARRAY(w->arena, bool, function->body->id_limit);
    for (size_t i = 0; i < function->results.count; i++) {
        const Node *result = function->results.items[i];
        Port source = node_input(result, 0);
        Str name = port_name(&g, source);
        /* A loop disposes of the tensors that its functions gave, weights too. */
        if (source.index || is_result[source.node->id] || g.spellings[source.node->id].weight.levels)
            name = put_identity(&g, g.spellings[result->id].name, name, signature->outputs[i].type,
                                (StrList){0});
        is_result[source.node->id] = true;
        json_put(results, signature->outputs[i].name, json_str(name));
    }
    json_array_append_new(
        functions,
        json_pack("{s:{s:o, s:o, s:o}, s:o, s:o}", "signature", "name", json_str(function->name), "inputArg",
                  describe_parameters(w->arena, signature->inputs, signature->input_count), "outputArg",
                  describe_parameters(w->arena, signature->outputs, signature->output_count), "nodeDef",
                  g.nodes, "ret", results));
    return ST_OK;
}

static Status put_topology(GraphWriter *g, json_t *document, const char *key)
{
    Writer *w = g->writer;
    json_t *topology = message_to_json(w->arena, &tf__graph_def__descriptor, g->graph->model->other_fields),
           *library = json_object();
    json_object_del(topology, "debugInfo");
    if (!json_object_get(topology, "versions")) json_put(topology, STR("versions"), json_object());
    if (g->graph->model->producer < LEAST_TFJS_PRODUCER)
        json_put(json_object_get(topology, "versions"), STR("producer"), json_integer(LEAST_TFJS_PRODUCER));
    json_put(topology, STR("node"), g->nodes);
    json_put(topology, STR("library"), library);
    json_put(document, str_of(key), topology);
    for (size_t i = 0; i < w->called.count; i++) {
        if (!i) json_put(library, STR("function"), json_array());
        Status status = put_function(w, w->called.items[i], json_object_get(library, "function"));
        if (status != ST_OK)
            return error_wrap(w->err, status, "function '%.*s'", STR_ARG(w->called.items[i]->name));
    }
    while (w->called.count) w->is_called[VEC_POP(&w->called)->index] = false;
    return ST_OK;
}

static Port find_tensor(const Graph *graph, Str name)
{
    Port port = {0};
    bool spells_port = false;
    port.node = graph_find(graph, parse_input_name(name, &port.index, &spells_port));
    return port;
}

static json_t *describe_signature(GraphWriter *g, ServingSignature signature)
{
    Arena *arena = g->writer->arena;
    bool *has_key = NEW_ARRAY(arena, bool, g->graph->id_limit);
    for (size_t i = 0; i < signature.inputs.count; i++)
        has_key[find_tensor(g->graph, signature.inputs.items[i].tensor).node->id] = true;
    signature.outputs.items =
        arena_copy(arena, signature.outputs.items, signature.outputs.count, sizeof(Endpoint));
    FOR_EACH_ITEM(output, signature.outputs) {
        Port port = find_tensor(g->graph, output->tensor);
        if (has_key[port.node->id] || port.index) {
            Str name = put_identity(g, derived_name(g->writer, port.node->name, "output"), port_name(g, port),
                                    output->dtype, (StrList){0});
            output->tensor = str_format(arena, "%s:0", name.data);
        }
        has_key[port.node->id] = true;
    }
    Buffer encoded = {.arena = arena};
    signature_def_encode(&encoded, &signature);
    return message_to_json(arena, &tf__signature_def__descriptor, buffer_str(&encoded));
}

Status topology_write(json_t *document, Manifest *manifest, const Container *container, Model *model,
                      Error *err)
{
    Arena *arena = manifest->arena;
    Writer w = {arena,
                manifest,
                {.arena = arena},
                .is_called = NEW_ARRAY(arena, bool, model->functions.count),
                .err = err};
    GraphList graphs = graphs_of(model, arena);
    for (size_t i = 0; i < graphs.count; i++) {
        FOR_EACH_NODE(node, graphs.items[i])
            if (i == 0 || node_is(node, OP__Arg)) *map_slot(&w.names, node->name) = &w;
    }
    GraphWriter g = begin_graph(&w, model->graph);
    NodeList served = {0}, initializers = {0};
    FOR_EACH_NODE(node, model->graph)
        if (node->role && (node->role->fetched || node->role->fed)) VEC_PUSH(arena, &served, node);
    TRY(put_ancestors(&g, served));
    json_put(document, STR("signature"),
             describe_signature(&g, *container_find_signature(container, STR(DEFAULT_SIGNATURE))));
    TRY(put_topology(&g, document, "modelTopology"));

    for (size_t i = 0; i < container->init_ops.count; i++)
        VEC_PUSH(arena, &initializers, graph_find(model->graph, container->init_ops.items[i]));
    if (!initializers.count) return ST_OK;
    TRY(put_ancestors(&g, initializers));
    return put_topology(&g, document, "modelInitializer");
}
