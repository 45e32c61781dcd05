#include "passes/outline.h"

#include "graph/calls/call_attrs.h"

/* A constant up to this size is copied into each function, where TensorFlow can fold it. */
enum { MAX_COPIED_BYTES = 1024, MAX_WRAPPERS = 8 };

Shape function_input_shape(const Function *function, size_t index)
{
    const Attr *all = attrs_find(function->attrs, STR("_input_shapes"));
    if (all && all->kind == ATTR_SHAPE && all->count == function->args.count) return all->shapes[index];
    const Attr *own = attrs_find(function->inputs.items[index].attrs, STR("_output_shapes"));
    return own && own->kind == ATTR_SHAPE && own->count == 1 ? own->shapes[0] : SHAPE_UNKNOWN;
}

static Node *add_node(Rewriter *rw, const char *name, NodeSpec spec)
{
    const Node unplaced = {.extra = &no_extra};
    return build_named_node(rw, str_of(name), &unplaced, spec);
}

Port stage_placeholder(Rewriter *rw, Stage *stage, const Function *function, size_t index)
{
    Arena *arena = rw->graph->arena;
    AttrList attrs = ATTRS(attr_of_type(arena, "dtype", function->signature->inputs[index].type),
                           attr_of_shape(arena, "shape", function_input_shape(function, index)));
    Node *node = add_node(rw, "method_input", (NodeSpec){OP_Placeholder, NO_PORTS, attrs});
    node_mark_fed(node, 0);
    VEC_PUSH(arena, &stage->arguments, port_of(node, 0));
    return port_of(node, 0);
}

Port stage_variable(Rewriter *rw, Str name, DType type, Shape shape)
{
    Arena *arena = rw->graph->arena;
    Str shared = str_format(arena, "%.*s:method_%u", STR_ARG(name), rw->graph->id_limit);
    AttrList attrs = ATTRS(attr_of_type(arena, "dtype", type), attr_of_shape(arena, "shape", shape),
                           attr_of_string(arena, "shared_name", shared));
    return port_of(add_node(rw, "method_weights", (NodeSpec){OP_VarHandleOp, NO_PORTS, attrs}), 0);
}

/* As Python would call it. */
static Node *add_call(Rewriter *rw, const char *name, Function *function, Ports inputs)
{
    static const char soft_placement[] = {7 << 3, 1};
    Arena *arena = rw->graph->arena;
    const Signature *signature = function->signature;
    DType *types = NEW_ARRAY(rw->scratch, DType, signature->output_count);
    for (size_t i = 0; i < signature->output_count; i++) types[i] = signature->outputs[i].type;
    AttrList attrs =
        ATTRS(attr_make(arena, STR("f"), ATTR_FUNC, &(FuncRef){.name = function->name}),
              attr_make_list(arena, STR("Tout"), ATTR_TYPE, types, signature->output_count),
              attr_of_string(arena, "config_proto", (Str){soft_placement, sizeof soft_placement}));
    if (function_asks_for_compiler(function))
        attrs = attrs_with(arena, attrs, attr_of_bool(arena, "_XlaMustCompile", true));
    return add_node(rw, name, (NodeSpec){OP_StatefulPartitionedCall, inputs, attrs});
}

void stage_call(Rewriter *rw, Stage *stage, Function *function, Ports inputs)
{
    stage->call = add_call(rw, "method", function, inputs);
    node_mark_target(stage->call);
    for (int32_t i = 0; i < stage->call->output_count; i++) {
        node_mark_fetched(stage->call, i);
        VEC_PUSH(rw->graph->arena, &stage->results, port_of(stage->call, i));
    }
}

void stage_release(Stage *stage)
{
    if (!stage->call) return;
    stage->call->role = NULL;
    for (size_t i = 0; i < stage->arguments.count; i++) stage->arguments.items[i].node->role = NULL;
    graph_invalidate(stage->call->graph);
    stage->call = NULL;
}

/* A function under construction. */
typedef struct Outline {
    Function *function;
    const Function *like;
    Rewriter rw;
    VEC(Shape) shapes;
    Map stand_ins; /* by the id of a top-level node */
    NodeList *captured;
    bool has_stray_input, has_variables;
} Outline;

static Outline outline_begin(const Rewriter *top, const Function *like)
{
    Function *function = function_new(top->graph->model, like->name);
    function->is_pinned = true;
    flow_update(function->body);
    return (Outline){
        function,
        like,
        {.graph = function->body, .journal = top->journal, .scratch = top->scratch, .err = top->err},
        .stand_ins.arena = top->scratch};
}

static Port add_parameter(Outline *outline, Parameter parameter, DType type, Shape shape)
{
    Node *argument = function_add_argument(outline->function, parameter.name, type);
    parameter.name = argument->name;
    parameter.guarantee = NULL;
    VEC_LAST(&outline->function->inputs) = parameter;
    VEC_PUSH(outline->rw.scratch, &outline->shapes, shape);
    rewrite_refresh(argument);
    return port_of(argument, 0);
}

static Port copy_parameter(Outline *outline, const Function *from, size_t index)
{
    return add_parameter(outline, from->inputs.items[index], from->signature->inputs[index].type,
                         function_input_shape(from, index));
}

static Function *outline_end(Outline *outline, const Port *results, Node *effects)
{
    Function *function = outline->function;
    Arena *arena = function->body->arena;
    for (size_t i = 0; i < outline->like->results.count; i++) {
        /* Python cannot return an argument as it is. */
        Node *result =
            add_node(&outline->rw, "Identity", (NodeSpec){OP_Identity, PORTS(results[i]), NO_ATTRS});
        function_add_result(function, outline->like->outputs.items[i].name, port_of(result, 0));
    }
    if (effects) function_add_control_result(function, effects);
    function->attrs = attrs_with(arena, function->attrs,
                                 attr_make_list(arena, STR("_input_shapes"), ATTR_SHAPE,
                                                outline->shapes.items, outline->shapes.count));
    if (outline->like->signature->is_stateful || outline->has_variables) function_mark_stateful(function);
    function_update_signature(function);
    rewrite_finish(function->body);
    return function;
}

static Node **stand_in_slot(Outline *outline, const Node *node)
{
    return (Node **)map_slot(&outline->stand_ins, (Str){(const char *)&node->id, sizeof node->id});
}

static bool outline_leaf(Copier *copier, Port original, Port *stand_in)
{
    Outline *outline = copier->context;
    Node *node = original.node, **argument = stand_in_slot(outline, node);
    const Tensor *value = node->input_count ? NULL : node_const_value(node);
    bool is_large =
        value && (value->dtype == DT_STRING ? value->count > 1 : tensor_bytes(value) > MAX_COPIED_BYTES);
    if (!*argument && (is_large || node_is(node, OP_VarHandleOp))) {
        Parameter parameter = {.name = str_format(node->graph->arena, "%s_%zu",
                                                  value ? "constant" : "variable", outline->captured->count)};
        *argument = add_parameter(outline, parameter, port_type(port_of(node, 0)),
                                  value ? value->shape : SHAPE_SCALAR)
                        .node;
        outline->has_variables |= !value;
        node_mark_fetched(node, 0);
        VEC_PUSH(node->graph->arena, outline->captured, node);
    }
    outline->has_stray_input |= !*argument && node_is(node, OP_Placeholder);
    *stand_in = original.index == CONTROL_PORT ? (Port){0} : port_of(*argument, 0);
    return *argument;
}

Function *stage_outline(const Rewriter *top, const Stage *stage, const Function *like,
                        const int32_t *parameters, NodeList *captured)
{
    Outline outline = outline_begin(top, like);
    outline.captured = captured;
    for (size_t i = 0; i < stage->arguments.count; i++) {
        Node *argument = copy_parameter(&outline, like, (size_t)parameters[i]).node;
        *stand_in_slot(&outline, stage->arguments.items[i].node) = argument;
    }
    Copier copier = {&outline.rw, .leaf = outline_leaf, .context = &outline};
    Port *results = NEW_ARRAY(top->scratch, Port, stage->results.count);
    for (size_t i = 0; i < stage->results.count; i++)
        results[i] = copy_subgraph(&copier, stage->results.items[i]);
    bool has_only_effects = stage->call && !stage->results.count;
    Function *function = outline_end(
        &outline, results, has_only_effects ? copy_subgraph(&copier, control_of(stage->call)).node : NULL);
    function->is_pinned = !outline.has_stray_input && outline.rw.status == ST_OK;
    return function->is_pinned ? function : NULL;
}

Function *route_wrap(const Rewriter *top, Route route, const Function *like, size_t count,
                     size_t first_capture)
{
    Outline outline = outline_begin(top, like);
    Port *own = NEW_ARRAY(top->scratch, Port, count),
         *inputs = NEW_ARRAY(top->scratch, Port, route.callee->args.count);
    for (size_t i = 0; i < count; i++) own[i] = copy_parameter(&outline, like, i);
    for (size_t i = 0; i < route.callee->args.count; i++)
        inputs[i] = i < first_capture ? own[route.arguments[i]] : copy_parameter(&outline, route.callee, i);
    Node *call = add_call(&outline.rw, "StatefulPartitionedCall", route.callee,
                          (Ports){inputs, route.callee->args.count});
    Port *results = NEW_ARRAY(top->scratch, Port, like->results.count);
    for (size_t i = 0; i < like->results.count; i++) results[i] = port_of(call, route.results[i]);
    return outline_end(&outline, results, call);
}

static Port behind_identities(Port port)
{
    while (node_is(port.node, OP_Identity) && port.node->data_count == 1) port = node_input(port.node, 0);
    return port;
}

/* The one call of a function that has no other work; else NULL. */
static Node *only_call(const Function *function)
{
    Node *call = NULL;
    if (function_asks_for_compiler(function) || function_sealing_attr(function)) return NULL;
    FOR_EACH_NODE(node, function->body) {
        if (node_is(node, OP__Arg) || node_is(node, OP__Retval) || node_is(node, OP_Identity) ||
            node_is(node, OP_NoOp))
            continue;
        if (call || node_call_kind(node) != CALL_PARTITIONED) return NULL;
        call = node;
    }
    return call;
}

static bool follow_wrapper(Route *route, size_t result_count, Arena *arena)
{
    Node *node = only_call(route->callee);
    Call call;
    if (!node || !call_resolve(node, arena, &call) || call_sealing_attr(&call) ||
        node_asks_for_compiler(node) > function_asks_for_compiler(call.callees[0]))
        return false;
    Route next = {call.callees[0], NEW_ARRAY(arena, int32_t, call.argument_count),
                  NEW_ARRAY(arena, int32_t, result_count)};
    for (int32_t i = 0; i < call.argument_count; i++) {
        const Node *source = behind_identities(call_argument(&call, i)).node;
        if (!node_is(source, OP__Arg) || (size_t)parameter_index(source) >= route->callee->args.count)
            return false;
        next.arguments[i] = route->arguments[parameter_index(source)];
    }
    for (size_t i = 0; i < result_count; i++) {
        Port source = behind_identities(node_input(route->callee->results.items[route->results[i]], 0));
        if (source.node != node) return false;
        next.results[i] = source.index;
    }
    *route = next;
    return true;
}

Route route_of(Function *function, Arena *arena)
{
    Route route = {function, NEW_ARRAY(arena, int32_t, function->args.count),
                   NEW_ARRAY(arena, int32_t, function->results.count)};
    for (size_t i = 0; i < function->args.count; i++) route.arguments[i] = (int32_t)i;
    for (size_t i = 0; i < function->results.count; i++) route.results[i] = (int32_t)i;
    for (int depth = 0; depth < MAX_WRAPPERS && follow_wrapper(&route, function->results.count, arena);)
        depth++;
    return route;
}
