/* Python fills a mutable table from the checkpoint, and then calls its `_initialize`, which does nothing.
 * Without a checkpoint, that function can fill it. */
#include "formats/container/parts.h"
#include "formats/objects.h"
#include "graph/calls/call.h"
#include "graph/ir/raw_edit.h"

Tf__SavedObject *constant_object(Arena *arena, Str node)
{
    enum { OBJECT_CONSTANT = 9, CONSTANT_OPERATION = 1 };
    Buffer object = {.arena = arena};
    size_t constant = wire_open(&object, OBJECT_CONSTANT);
    wire_put_bytes(&object, CONSTANT_OPERATION, node);
    wire_close(&object, constant);
    return message_unpack(arena, &tf__saved_object__descriptor, buffer_str(&object));
}

static Node *add_node(Graph *graph, Str name, OpCode op, const Attr *first, const Attr *second)
{
    AttrList attrs = attrs_with(graph->arena, attrs_with(graph->arena, (AttrList){0}, first), second);
    return graph_add_node(graph, graph_fresh_name(graph, name), model_builtin_op(graph->model, op), attrs);
}

static int32_t add_constant(Container *container, Model *model, Str name, const Tensor *value)
{
    Arena *arena = &model->arena;
    Node *node = add_node(model->graph, name, OP_Const, model_dtype_attr(model, value->dtype),
                          attr_of_tensor(arena, "value", value));
    Tf__SavedObjectGraph *graph = container->rest->object_graph_def;
    Tf__SavedObject *object = constant_object(arena, node->name);
    APPEND_ALL(arena, graph->nodes, graph->n_nodes, &object, 1);
    return (int32_t)graph->n_nodes - 1;
}

/* A dense table saves matrices, and TensorFlow's importer refuses to see anything but vectors imported. */
static Port add_argument(Function *function, Str name, const Tensor *value)
{
    Arena *arena = function->body->arena;
    Port argument = port_of(function_add_argument(function, name, value->dtype), 0);
    if (value->shape.rank == 1) return argument;
    Node *veil =
        add_node(function->body, name, OP_PlaceholderWithDefault, attr_of_type(arena, "dtype", value->dtype),
                 attr_of_shape(arena, "shape", SHAPE_UNKNOWN));
    node_set_op(veil, veil->op, attrs_with(arena, veil->attrs, attr_of_bool(arena, HIDES_SHAPE, true)));
    node_add_input(veil, argument);
    return port_of(veil, 0);
}

static Function *importing_copy(Function *original, const Tensor *keys, const Tensor *values)
{
    Function *function = function_clone(original);
    Arena *arena = function->body->arena;
    Node *import =
        add_node(function->body, STR("import"), OP_LookupTableImportV2,
                 attr_of_type(arena, "Tin", keys->dtype), attr_of_type(arena, "Tout", values->dtype));
    node_add_input(import, port_of(function_add_argument(function, STR("table"), DT_RESOURCE), 0));
    node_add_input(import, add_argument(function, STR("keys"), keys));
    node_add_input(import, add_argument(function, STR("values"), values));
    function_add_control_result(function, import);
    function_mark_stateful(function);
    function_update_signature(function);
    return function;
}

void objects_initialize_table(Container *container, Model *model, int32_t id, const Tensor *keys,
                              const Tensor *values)
{
    Arena *arena = &model->arena;
    const Tf__SavedObject *initializer =
        object_at(container, object_child(container, id, STR("_initialize")));
    StrList names = initializer ? object_functions(initializer, arena) : (StrList){0};
    Function *old = names.count == 1 ? model_find_function(model, names.items[0]) : NULL;
    if (!old || !old->body || old->args.count || !saved_function(container, old->name) ||
        initializer->kind_case != TF__SAVED_OBJECT__KIND_FUNCTION)
        return;

    const Function *function = importing_copy(old, keys, values);
    Tf__SavedConcreteFunction *saved =
        replace_function(container, &initializer->function->concrete_functions[0], function->name, arena);
    saved->n_bound_inputs = function->args.count;
    saved->bound_inputs = NEW_ARRAY(arena, int32_t, saved->n_bound_inputs);
    saved->bound_inputs[0] = id;
    saved->bound_inputs[1] = add_constant(container, model, STR("table_keys"), keys);
    saved->bound_inputs[2] = add_constant(container, model, STR("table_values"), values);
    object_at(container, id)->n_saveable_objects = 0;
}
