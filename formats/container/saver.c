/* The nodes with which a session restores and saves variables, and what tells a loader of them. */
#include "formats/container/parts.h"
#include "graph/ir/raw_edit.h"

enum { SAVER_FILENAME = 1, SAVER_SAVE_TENSOR, SAVER_RESTORE_OP, SAVER_VERSION = 7 };
enum { VARIABLE_NAME = 1, VARIABLE_INITIALIZER, VARIABLE_SNAPSHOT, VARIABLE_IS_RESOURCE = 5 };

#define NO_ATTRS ((AttrList){0})

static Node *add_node(Graph *graph, const char *name, OpCode op, AttrList attrs)
{
    attrs.items =
        (const Attr *const *)arena_copy(graph->arena, (const void *)attrs.items, attrs.count, sizeof(Attr *));
    Node *node = graph_add_node(graph, graph_fresh_name(graph, str_of(name)),
                                model_builtin_op(graph->model, op), attrs);
    node_mark_target(node);
    return node;
}

static Node *add_strings(Graph *graph, const char *name, Shape shape, const Str *strings)
{
    const Tensor *value = tensor_wrap(graph->arena, DT_STRING, shape, strings);
    return add_node(
        graph, name, OP_Const,
        ATTRS(model_dtype_attr(graph->model, DT_STRING), attr_of_tensor(graph->arena, "value", value)));
}

static Str tensor_name(const Node *node)
{
    return str_format(node->graph->arena, "%.*s:0", (int)node->name.size, node->name.data);
}

/* Python's loader insists on this ending. */
Str variable_checkpoint_key(Arena *arena, Str node)
{
    return str_format(arena, "%.*s/.ATTRIBUTES/VARIABLE_VALUE", (int)node.size, node.data);
}

typedef struct Saver {
    Graph *graph;
    Node *filename, *restore, *save, *restore_all, *saved;
    StrList variable_defs;
} Saver;

static Saver begin_saver(Graph *graph, SavedTensorList variables)
{
    Arena *arena = graph->arena;
    Str *keys = NEW_ARRAY(arena, Str, variables.count), *slices = NEW_ARRAY(arena, Str, variables.count);
    DType *types = NEW_ARRAY(arena, DType, variables.count);
    for (size_t i = 0; i < variables.count; i++) {
        keys[i] = variable_checkpoint_key(arena, variables.items[i].key);
        types[i] = variables.items[i].value->dtype;
    }
    Node *usual = add_strings(graph, "save/filename/input", SHAPE_SCALAR,
                              arena_copy(arena, &STR("model"), 1, sizeof(Str)));
    Saver saver = {.graph = graph};
    saver.filename = add_node(
        graph, "save/filename", OP_PlaceholderWithDefault,
        ATTRS(model_dtype_attr(graph->model, DT_STRING), attr_of_shape(arena, "shape", SHAPE_SCALAR)));
    node_add_input(saver.filename, port_of(usual, 0));
    node_mark_fed(saver.filename, 0);

    Shape list = shape_vector(arena, (Dim)variables.count);
    Node *inputs[] = {saver.filename, add_strings(graph, "save/tensor_names", list, keys), NULL};
    inputs[2] = add_strings(graph, "save/shape_and_slices", list, slices);
    AttrList typed = ATTRS(attr_make_list(arena, STR("dtypes"), ATTR_TYPE, types, variables.count));
    saver.restore = add_node(graph, "save/RestoreV2", OP_RestoreV2, typed);
    saver.save = add_node(graph, "save/SaveV2", OP_SaveV2, typed);
    for (size_t i = 0; i < 3; i++) {
        node_add_input(saver.restore, port_of(inputs[i], 0));
        node_add_input(saver.save, port_of(inputs[i], 0));
    }
    saver.restore_all = add_node(graph, "save/restore_all", OP_NoOp, NO_ATTRS);
    saver.saved =
        add_node(graph, "save/control_dependency", OP_Identity, ATTRS(attr_of_type(arena, "T", DT_STRING)));
    node_add_input(saver.saved, port_of(saver.filename, 0));
    node_add_input(saver.saved, control_of(saver.save));
    return saver;
}

static void add_variable(Saver *saver, Node *variable, int32_t index)
{
    Graph *graph = saver->graph;
    Arena *arena = graph->arena;
    bool is_resource = node_is(variable, OP_VarHandleOp);
    AttrList typed =
        ATTRS(attr_of_type(arena, is_resource ? "dtype" : "T", node_attr_type(variable, "dtype")));
    Node *read = add_node(graph, "save/read", is_resource ? OP_ReadVariableOp : OP_Identity, typed);
    node_add_input(read, port_of(variable, 0));
    node_add_input(saver->save, port_of(read, 0));

    if (!is_resource)
        typed =
            attrs_with(arena, typed,
                       attr_of_bool(arena, "validate_shape", shape_is_known(node_declared_shape(variable))));
    Node *assign = add_node(graph, "save/Assign", is_resource ? OP_AssignVariableOp : OP_Assign, typed);
    node_add_input(assign, port_of(variable, 0));
    node_add_input(assign, port_of(saver->restore, index));
    node_add_input(saver->restore_all, control_of(assign));

    Buffer def = {.arena = arena};
    wire_put_bytes(&def, VARIABLE_NAME, tensor_name(variable));
    wire_put_bytes(&def, VARIABLE_INITIALIZER, assign->name);
    wire_put_bytes(&def, VARIABLE_SNAPSHOT, tensor_name(read));
    if (is_resource) wire_put_int(&def, VARIABLE_IS_RESOURCE, 1);
    VEC_PUSH(arena, &saver->variable_defs, buffer_str(&def));
}

void container_save_variables(Container *container, Model *model, SavedTensorList variables)
{
    Arena *arena = &model->arena;
    Saver saver = begin_saver(model->graph, variables);
    for (size_t i = 0; i < variables.count; i++) {
        add_variable(&saver, graph_find(model->graph, variables.items[i].key), (int32_t)i);
        VEC_PUSH(
            arena, &container->saved,
            (SavedTensor){variable_checkpoint_key(arena, variables.items[i].key), variables.items[i].value});
    }
    container->variables = variables;

    Tf__MetaGraphDef *rest = container->rest;
    Buffer def = {.arena = arena}, collection = {.arena = arena};
    wire_put_bytes(&def, SAVER_FILENAME, tensor_name(saver.filename));
    wire_put_bytes(&def, SAVER_SAVE_TENSOR, tensor_name(saver.saved));
    wire_put_bytes(&def, SAVER_RESTORE_OP, saver.restore_all->name);
    wire_put_int(&def, SAVER_VERSION, TF__SAVER_DEF__CHECKPOINT_FORMAT_VERSION__V2);
    rest->saver_def = message_unpack(arena, &tf__saver_def__descriptor, buffer_str(&def));
    REMOVE_IF(rest->collection_def, rest->n_collection_def,
              collection_kind(str_of_field(rest->collection_def[at]->key)) == COLLECTION_VARIABLES);
    put_collection(&collection, STR("variables"), TF__COLLECTION_DEF__KIND_BYTES_LIST, saver.variable_defs);
    container_append(container, buffer_str(&collection), arena);
}
