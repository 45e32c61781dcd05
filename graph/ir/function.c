/* Making, copying and retyping functions. */
#include "graph/ir/function.h"

#include "graph/ir/node.h"
#include "graph/ir/raw_edit.h"
#include "proto/fields.h"
#include "proto/wire.h"

Function *model_find_function(const Model *model, Str name)
{
    const Op *op = map_get(&model->ops, name);
    return op ? op->function : NULL;
}

GraphList graphs_of(const Model *model, Arena *arena)
{
    GraphList graphs = {0};
    VEC_PUSH(arena, &graphs, model->graph);
    for (size_t i = 0; i < model->functions.count; i++)
        if (model->functions.items[i]->body) VEC_PUSH(arena, &graphs, model->functions.items[i]->body);
    return graphs;
}

void graph_invalidate(Graph *graph)
{
    Function *function = graph->function;
    if (function && function->read_version == graph->version) function->read_version++;
    graph->version++;
}

Status shape_of_argument(ShapeCtx *c)
{
    const Function *function = c->node->graph->function;
    uint64_t index = (uint64_t)node_attr_int(c->node, "index");
    if (!function || index >= function->args.count || function->args.items[index] != c->node) return ST_OK;
    if (function->inputs.items[index].guarantee) c->out[0] = *function->inputs.items[index].guarantee;
    return ST_OK;
}

static AttrList parameter_attrs(Arena *arena, DType type, size_t index)
{
    const Attr **items = NEW_ARRAY(arena, const Attr *, 2);
    items[0] = attr_of_type(arena, "T", type);
    items[1] = attr_of_int(arena, "index", (int64_t)index);
    return (AttrList){items, 2};
}

static void set_parameter_attrs(Node *node, DType type, size_t index)
{
    node_set_op(node, node->op, parameter_attrs(node->graph->arena, type, index));
    node->facts = NULL;
}

static Node *add_parameter_node(Graph *body, NodeList *nodes, OpCode op, Str name, DType type)
{
    AttrList attrs = parameter_attrs(body->arena, type, nodes->count);
    Node *node = graph_add_node(body, name, model_builtin_op(body->model, op), attrs);
    node_mark_target(node);
    VEC_PUSH(body->arena, nodes, node);
    return node;
}

Node *function_declare_argument(Function *function, Parameter parameter, DType type)
{
    VEC_PUSH(function->body->arena, &function->inputs, parameter);
    return add_parameter_node(function->body, &function->args, OP__Arg, parameter.name, type);
}

static Str result_node_name(Arena *arena, Str result)
{
    return str_format(arena, "%.*s_RetVal", STR_ARG(result));
}

Node *function_declare_result(Function *function, Parameter parameter, DType type, Port source)
{
    Graph *body = function->body;
    Str name = graph_fresh_name(body, result_node_name(body->arena, parameter.name));
    Node *node = add_parameter_node(body, &function->results, OP__Retval, name, type);
    node_add_input(node, source);
    VEC_PUSH(body->arena, &function->outputs, parameter);
    return node;
}

/* TensorFlow wants a parameter's name in lower case, and different from those of all nodes and parameters. */
static Str fresh_parameter_name(Graph *body, Str wanted)
{
    for (uint32_t suffix = body->id_limit;; suffix++) {
        if (!graph_find(body, wanted) && !graph_find(body, result_node_name(body->arena, wanted)) &&
            str_equal(graph_fresh_name(body, wanted), wanted))
            return wanted;
        wanted = str_format(body->arena, "%.*s_%u", STR_ARG(wanted), suffix);
    }
}

/* While the signature is edited, `_input_shapes` lives in the parameters, so that it follows them and is not
 * copied for each edit. A list of another length than the arguments says nothing that can be kept. */
static void take_input_shapes(Function *function)
{
    const Attr *attr = attrs_find(function->attrs, STR("_input_shapes"));
    if (!attr) return;
    function->attrs = attrs_without(function->body->arena, function->attrs, attr->name);
    function->owes_input_shapes = attr->kind == ATTR_SHAPE && attr->count == function->args.count;
    for (size_t i = 0; i < attr->count && function->owes_input_shapes; i++)
        function->inputs.items[i].input_shape = attr->shapes[i];
}

static void put_input_shapes(Function *function)
{
    if (!function->owes_input_shapes) return;
    Arena *arena = function->body->arena;
    Shape *shapes = NEW_ARRAY(arena, Shape, function->args.count);
    for (size_t i = 0; i < function->args.count; i++) shapes[i] = function->inputs.items[i].input_shape;
    const Attr *attr = attr_make_list(arena, STR("_input_shapes"), ATTR_SHAPE, shapes, function->args.count);
    function->attrs = attrs_with(arena, function->attrs, attr);
    function->owes_input_shapes = false;
}

Node *function_add_argument(Function *function, Str name, DType type)
{
    take_input_shapes(function);
    Parameter parameter = {.name = fresh_parameter_name(function->body, name), .input_shape = SHAPE_UNKNOWN};
    return function_declare_argument(function, parameter, type);
}

Node *function_add_result(Function *function, Str name, Port source)
{
    Parameter parameter = {.name = fresh_parameter_name(function->body, name)};
    return function_declare_result(function, parameter, dtype_base(port_type(source)), source);
}

void function_add_control_result(Function *function, Node *node)
{
    node_mark_target(node);
    VEC_PUSH(function->body->arena, &function->control_results, (ControlResult){node->name, node});
}

static void detach_parameters(NodeList *nodes, ParameterList *parameters, const bool *dropped)
{
    size_t kept = 0;
    for (size_t i = 0; i < nodes->count; i++) {
        Node *node = nodes->items[i];
        if (dropped[i]) {
            node->role = NULL;
            continue;
        }
        if (kept != i) set_parameter_attrs(node, node_attr_type(node, "T"), kept);
        nodes->items[kept] = node;
        parameters->items[kept++] = parameters->items[i];
    }
    nodes->count = parameters->count = kept;
}

void function_detach_arguments(Function *function, const bool *dropped)
{
    take_input_shapes(function);
    detach_parameters(&function->args, &function->inputs, dropped);
}

void function_detach_results(Function *function, const bool *dropped)
{
    detach_parameters(&function->results, &function->outputs, dropped);
}

static void reorder_parameters(Arena *arena, NodeList *nodes, ParameterList *parameters, const size_t *order)
{
    Node **old_nodes = (Node **)arena_copy(arena, (void *)nodes->items, nodes->count, sizeof(Node *));
    const Parameter *old_parameters = arena_copy(arena, parameters->items, nodes->count, sizeof(Parameter));
    for (size_t i = 0; i < nodes->count; i++) {
        Node *node = nodes->items[i] = old_nodes[order[i]];
        parameters->items[i] = old_parameters[order[i]];
        set_parameter_attrs(node, node_attr_type(node, "T"), i);
    }
}

void function_reorder_arguments(Function *function, const size_t *order)
{
    take_input_shapes(function);
    reorder_parameters(function->body->arena, &function->args, &function->inputs, order);
}

void function_reorder_results(Function *function, const size_t *order)
{
    reorder_parameters(function->body->arena, &function->results, &function->outputs, order);
}

void function_narrow_argument(Function *function, size_t index, Shape shape)
{
    Arena *arena = function->body->arena;
    AttrList *attrs = &function->inputs.items[index].attrs;
    *attrs = attrs_with(arena, *attrs, attr_make_list(arena, STR("_output_shapes"), ATTR_SHAPE, &shape, 1));
    take_input_shapes(function);
    function->inputs.items[index].input_shape = shape_make(arena, shape.rank, shape.dims);
}

void function_retype_argument(Function *function, size_t index, DType type)
{
    take_input_shapes(function);
    function->inputs.items[index] =
        (Parameter){.name = function->inputs.items[index].name, .input_shape = SHAPE_UNKNOWN};
    set_parameter_attrs(function->args.items[index], type, index);
}

void function_retype_result(Function *function, size_t index, DType type)
{
    function->outputs.items[index] = (Parameter){.name = function->outputs.items[index].name};
    set_parameter_attrs(function->results.items[index], type, index);
}

static const ArgSignature *describe_parameters(Arena *arena, NodeList nodes, ParameterList parameters)
{
    ArgSignature *args = NEW_ARRAY(arena, ArgSignature, nodes.count);
    for (size_t i = 0; i < nodes.count; i++)
        args[i] = (ArgSignature){parameters.items[i].name, .type = node_attr_type(nodes.items[i], "T")};
    return args;
}

void function_update_signature(Function *function)
{
    Graph *body = function->body;
    Signature *signature = arena_copy(body->arena, function->signature, 1, sizeof *signature);
    signature->inputs = describe_parameters(body->arena, function->args, function->inputs);
    signature->input_count = function->args.count;
    signature->outputs = describe_parameters(body->arena, function->results, function->outputs);
    signature->output_count = function->results.count;
    function->signature = model_op(body->model, function->name)->signature = signature;
    put_input_shapes(function);
    body->version++;
}

void function_mark_stateful(Function *function)
{
    Arena *arena = function->body->arena;
    if (function->signature->is_stateful) return;
    Signature *signature = arena_copy(arena, function->signature, 1, sizeof *signature);
    signature->is_stateful = true;
    function->signature = signature;
    Buffer fields = {.arena = arena};
    buffer_add(&fields, function->signature_other_fields);
    wire_put_int(&fields, SIGNATURE_IS_STATEFUL, 1);
    function->signature_other_fields = buffer_str(&fields);
}

static void add_to_library(Model *model, Function *function, Str base, size_t *suffix)
{
    function->name = base;
    while (map_get(&model->ops, function->name) || op_code_find(function->name) != OP_UNKNOWN)
        function->name = str_format(&model->arena, "%.*s_%zu", STR_ARG(base), ++*suffix);
    Op *op = model_op(model, function->name);
    op->function = function;
    op->signature = function->signature;
    function->body = graph_new(model, function);
    function->index = model->functions.count;
    VEC_PUSH(&model->arena, &model->functions, function);
    model->has_library = true;
}

Function *function_new(Model *model, Str base)
{
    Function *function = NEW(&model->arena, Function);
    function->signature = NEW(&model->arena, Signature);
    function->effect = EFFECT_PURE;
    add_to_library(model, function, base, &function->copy_count);
    return function;
}

static NodeList copies_of(Graph *body, NodeList nodes)
{
    NodeList copies = {0};
    for (size_t i = 0; i < nodes.count; i++)
        VEC_PUSH(body->arena, &copies, graph_find(body, nodes.items[i]->name));
    return copies;
}

static ParameterList copy_parameters(Arena *arena, ParameterList list)
{
    return (ParameterList){arena_copy(arena, list.items, list.count, sizeof(Parameter)), list.count,
                           list.count};
}

static void copy_nodes(Graph *to, const Graph *from)
{
    graph_reserve(to, from->node_count);
    FOR_EACH_NODE(node, from) {
        Node *copy = graph_add_node(to, node->name, node->op, node->attrs);
        copy->extra = node->extra;
        copy->flags |= node->flags & (NODE_NEW | NODE_ORIGIN);
        if (node->role) node_mark_target(copy);
    }
    FOR_EACH_NODE(node, from) {
        Node *copy = graph_find(to, node->name);
        node_reserve_inputs(copy, node->input_count);
        FOR_EACH_INPUT(edge, node)
            node_add_input(copy, port_of(graph_find(to, edge->source->name), edge->port));
        copy->encoded = node->encoded;
    }
}

Function *function_clone_uncounted(Function *original)
{
    Model *model = original->body->model;
    Arena *arena = &model->arena;
    Function *copy = NEW(arena, Function);
    *copy = (Function){
        .signature = original->signature,
        .attrs = attrs_without(arena, original->attrs, STR("api_implements")),
        .other_fields = original->other_fields,
        .signature_other_fields = original->signature_other_fields,
        .inputs = copy_parameters(arena, original->inputs),
        .outputs = copy_parameters(arena, original->outputs),
        .effect = original->effect,
        .has_loose_effects = original->has_loose_effects,
        .keeps_state = original->keeps_state,
        .duties = original->duties,
        .origin = original->origin ? original->origin : original,
    };
    add_to_library(model, copy, copy->origin->name, &copy->origin->copy_count);
    copy_nodes(copy->body, original->body);
    copy->args = copies_of(copy->body, original->args);
    copy->results = copies_of(copy->body, original->results);
    for (size_t i = 0; i < original->control_results.count; i++) {
        ControlResult result = original->control_results.items[i];
        result.node = graph_find(copy->body, result.node->name);
        VEC_PUSH(arena, &copy->control_results, result);
    }
    return copy;
}
