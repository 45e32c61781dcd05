/* The object graph of a frozen model: the methods that callers use, the objects on the way to them, and the
 * tables, assets and constants that they capture. */
#include "base/checked.h"
#include "formats/container/parts.h"
#include "formats/objects.h"
#include "graph/value/tensor_proto.h"

#define GENERIC_OBJECT "_generic_user_object"

enum { MAX_PATH_BYTES = 200 };

typedef VEC(int32_t) IdList;

static bool is_among(Str name, const char *const *names, size_t count)
{
    while (count && !str_is(name, names[count - 1])) count--;
    return count > 0;
}

/* Python revives these without the library that wrote them. */
static bool is_plain_holder(const Tf__SavedObject *object)
{
    static const char *const kinds[] = {GENERIC_OBJECT, "signature_map", "trackable_dict_wrapper",
                                        "trackable_list_wrapper", "trackable_tuple_wrapper"};
    return object->kind_case == TF__SAVED_OBJECT__KIND_USER_OBJECT &&
           is_among(str_of_field(object->user_object->identifier), kinds, COUNT(kinds));
}

static bool is_public(Str name)
{
    static const char *const for_training[] = {"keras_api", "call_and_return_all_conditional_losses",
                                               "regularization_losses"};
    return str_is(name, "__call__") ||
           (!str_starts_with(name, STR("_")) && !is_among(name, for_training, COUNT(for_training)));
}

static bool runs_a_resource(Str name)
{
    static const char *const names[] = {"_create_resource", "_initialize", "_destroy_resource"};
    return is_among(name, names, COUNT(names));
}

/* What public attributes lead to, the nearest first. */
typedef struct Tree {
    IdList objects;
    int32_t *parents;
    Str *paths; /* without data for an object that is not in the tree */
} Tree;

static Tree public_tree(const Container *container, Arena *arena)
{
    Tree tree = {.parents = NEW_ARRAY(arena, int32_t, object_count(container)),
                 .paths = NEW_ARRAY(arena, Str, object_count(container))};
    if (!object_count(container)) return tree;
    VEC_PUSH(arena, &tree.objects, 0);
    tree.paths[0] = STR("");
    for (size_t next = 0; next < tree.objects.count; next++) {
        int32_t id = tree.objects.items[next];
        const Tf__SavedObject *object = object_at(container, id);
        bool is_entered =
            id ? is_plain_holder(object) : object->kind_case == TF__SAVED_OBJECT__KIND_USER_OBJECT;
        for (size_t i = 0; is_entered && i < object->n_children; i++) {
            int32_t child = object->children[i]->node_id;
            Str name = str_of_field(object->children[i]->local_name), path = tree.paths[id];
            if (!object_at(container, child) || tree.paths[child].data || !is_public(name)) continue;
            if (path.size > MAX_PATH_BYTES) path = STR("..");
            tree.paths[child] = str_format(arena, "%.*s%s%.*s", STR_ARG(path), id ? "." : "", STR_ARG(name));
            tree.parents[child] = id;
            VEC_PUSH(arena, &tree.objects, child);
        }
    }
    return tree;
}

static void list_method(SavedMethodList *methods, Map *seen, SavedMethod method)
{
    void **slot = map_slot(seen, method.function);
    if (!*slot) VEC_PUSH(seen->arena, methods, method);
    *slot = seen;
}

SavedMethodList objects_list_methods(const Container *container, Arena *arena)
{
    SavedMethodList methods = {0};
    Map seen = {.arena = arena};
    for (size_t i = 0; i < container->signatures.count; i++) {
        Str name = container->signatures.items[i].name;
        const Tf__SavedBareConcreteFunction *bare = function_of_signature(container, name);
        if (bare && container_keeps_signature(container, name))
            list_method(&methods, &seen,
                        (SavedMethod){str_of_field(bare->concrete_function_name), name, name});
    }
    Tree tree = public_tree(container, arena);
    int32_t signatures = object_child(container, 0, STR("signatures"));
    for (size_t i = 0; i < tree.objects.count; i++) {
        int32_t id = tree.objects.items[i];
        if (tree.parents[id] == signatures) continue;
        StrList functions = object_functions(object_at(container, id), arena);
        for (size_t k = 0; k < functions.count; k++)
            list_method(&methods, &seen, (SavedMethod){functions.items[k], tree.paths[id], STR("")});
    }
    return methods;
}

/* Adds what the loader needs to make the object. False if that includes the checkpoint. */
static bool add_makers(const Container *container, const Tf__SavedObject *object, IdList *ids, Arena *arena)
{
    if (!object || object->n_saveable_objects || object->registered_saver.len) return false;
    StrList functions = object_functions(object, arena);
    for (size_t i = 0; i < functions.count; i++) {
        const Tf__SavedConcreteFunction *function = saved_function(container, functions.items[i]);
        if (!function) return false;
        for (size_t k = 0; k < function->n_bound_inputs; k++) VEC_PUSH(arena, ids, function->bound_inputs[k]);
    }
    bool is_resource = object->kind_case == TF__SAVED_OBJECT__KIND_RESOURCE;
    for (size_t i = 0; is_resource && i < object->n_children; i++)
        if (runs_a_resource(str_of_field(object->children[i]->local_name)))
            VEC_PUSH(arena, ids, object->children[i]->node_id);
    return is_resource || functions.count || object->kind_case == TF__SAVED_OBJECT__KIND_FUNCTION ||
           object->kind_case == TF__SAVED_OBJECT__KIND_ASSET ||
           object->kind_case == TF__SAVED_OBJECT__KIND_CONSTANT;
}

bool objects_hold(Container *container, Model *model, int32_t id)
{
    Arena *arena = &model->arena;
    if (!container->is_held) container->is_held = NEW_ARRAY(arena, bool, object_count(container));
    IdList pending = {0}, added = {0};
    VEC_PUSH(arena, &pending, id);
    bool can_hold = true;
    while (pending.count && can_hold) {
        id = VEC_POP(&pending);
        if (object_at(container, id) && container->is_held[id]) continue;
        can_hold = add_makers(container, object_at(container, id), &pending, arena);
        if (can_hold) VEC_PUSH(arena, &added, id);
        if (can_hold) container->is_held[id] = true;
    }
    for (size_t i = 0; i < added.count; i++) {
        container->is_held[added.items[i]] = can_hold;
        if (can_hold) mark_object(model, object_at(container, added.items[i]));
    }
    return can_hold;
}

typedef struct Rebuild {
    const Container *container;
    const Map *frozen;
    Arena *arena;
    int32_t *new_ids; /* NO_OBJECT for what goes */
    Map constants;    /* and variables, from the names of their nodes */
    Map listed;
    VEC(Tf__SavedObject *) objects;
    VEC(Tf__SavedObjectGraph__ConcreteFunctionsEntry *) functions;
} Rebuild;

static int32_t add_object(Rebuild *r, const Tf__SavedObject *like)
{
    VEC_PUSH(r->arena, &r->objects, arena_copy(r->arena, like, 1, sizeof *like));
    return (int32_t)r->objects.count - 1;
}

static void keep_object(Rebuild *r, int32_t id)
{
    if (r->new_ids[id] == NO_OBJECT) r->new_ids[id] = add_object(r, object_at(r->container, id));
}

static int32_t captured_id(Rebuild *r, Capture capture)
{
    if (capture.object != NO_OBJECT) return r->new_ids[capture.object];
    int32_t **id = (int32_t **)map_slot(&r->constants, capture.constant);
    if (*id) return **id;
    *id = NEW(r->arena, int32_t);
    return **id = add_object(r, constant_object(r->arena, capture.constant));
}

/* Gives the function's new name. Without `method` it stays as it is. */
static ProtobufCBinaryData keep_function(Rebuild *r, Str name, const FrozenMethod *method)
{
    const Tf__SavedObjectGraph__ConcreteFunctionsEntry *old = map_get(&r->container->saved_functions, name);
    if (method) name = method->function;
    void **listed = map_slot(&r->listed, name);
    if (*listed) return field_of_str(name);
    Tf__SavedObjectGraph__ConcreteFunctionsEntry *entry = *listed = arena_copy(r->arena, old, 1, sizeof *old);
    Tf__SavedConcreteFunction *function = entry->value =
        arena_copy(r->arena, old->value, 1, sizeof *old->value);
    entry->key = field_of_str(name);
    if (method) function->n_bound_inputs = method->captures.count;
    function->bound_inputs = NEW_ARRAY(r->arena, int32_t, function->n_bound_inputs);
    for (size_t i = 0; i < function->n_bound_inputs; i++)
        function->bound_inputs[i] =
            method ? captured_id(r, method->captures.items[i]) : r->new_ids[old->value->bound_inputs[i]];
    VEC_PUSH(r->arena, &r->functions, entry);
    return entry->key;
}

static void restate_functions(Rebuild *r, Tf__SavedObject *object, bool is_held)
{
    StrList names = object_functions(object, r->arena);
    ProtobufCBinaryData *kept = NEW_ARRAY(r->arena, ProtobufCBinaryData, names.count);
    size_t count = 0;
    for (size_t i = 0; i < names.count; i++) {
        const FrozenMethod *method = is_held ? NULL : map_get(r->frozen, names.items[i]);
        if (is_held || method) kept[count++] = keep_function(r, names.items[i], method);
    }
    Tf__FunctionSpec *spec = NULL;
    if (object->kind_case == TF__SAVED_OBJECT__KIND_FUNCTION) {
        object->function->concrete_functions = kept;
        object->function->n_concrete_functions = count;
        spec = object->function->function_spec;
    } else if (count) {
        object->bare_concrete_function->concrete_function_name = kept[0];
        spec = object->bare_concrete_function->function_spec;
    }
    /* Whatever must be compiled is now a call inside, and the rest need not compile. */
    if (spec && !is_held) spec->has_jit_compile = false;
}

static void restate_object(Rebuild *r, Tf__SavedObject *object, bool is_held)
{
    size_t count = 0;
    for (size_t i = 0; i < object->n_children; i++) {
        ObjectReference *child = object->children[i];
        if (!object_at(r->container, child->node_id) || r->new_ids[child->node_id] == NO_OBJECT) continue;
        child->node_id = r->new_ids[child->node_id];
        object->children[count++] = child;
    }
    object->n_children = count;
    object->n_slot_variables = object->n_saveable_objects = object->n_dependencies = 0;
    object->has_registered_saver = false;
    if (!is_held) object->has_registered_name = false;
    if (object->kind_case == TF__SAVED_OBJECT__KIND_USER_OBJECT && !is_plain_holder(object)) {
        object->user_object->identifier = field_of_str(STR(GENERIC_OBJECT));
        object->user_object->has_metadata = false;
    }
    restate_functions(r, object, is_held);
}

/* By this name both the root and the checkpoint's root hold a variable, which is how a loader matches them.
 */
static Str variable_attribute(Arena *arena, size_t index)
{
    return str_format(arena, "_variable_%zu", index);
}

static void put_child(Buffer *out, size_t id, Str name)
{
    enum { OBJECT_CHILD = 1, CHILD_ID = 1, CHILD_NAME = 2 };
    size_t child = wire_open(out, OBJECT_CHILD);
    wire_put_int(out, CHILD_ID, id);
    wire_put_bytes(out, CHILD_NAME, name);
    wire_close(out, child);
}

static int32_t add_variable(Rebuild *r, const Node *node)
{
    enum { OBJECT_VARIABLE = 7, VARIABLE_DTYPE = 1, VARIABLE_SHAPE = 2, VARIABLE_NAME = 6 };
    Buffer object = {.arena = r->arena};
    size_t variable = wire_open(&object, OBJECT_VARIABLE);
    wire_put_int(&object, VARIABLE_DTYPE, node_attr_type(node, "dtype"));
    size_t shape = wire_open(&object, VARIABLE_SHAPE);
    shape_encode(&object, node_declared_shape(node));
    wire_close(&object, shape);
    wire_put_bytes(&object, VARIABLE_NAME, node->name);
    wire_close(&object, variable);
    return add_object(r, message_unpack(r->arena, &tf__saved_object__descriptor, buffer_str(&object)));
}

/* Returns the references that the root gains, encoded. */
static Str add_variables(Rebuild *r, const Graph *graph)
{
    Buffer children = {.arena = r->arena};
    for (size_t i = 0; i < r->container->variables.count; i++) {
        Str name = r->container->variables.items[i].key;
        int32_t id = add_variable(r, graph_find(graph, name));
        *map_slot(&r->constants, name) = arena_copy(r->arena, &id, 1, sizeof id);
        put_child(&children, (size_t)id, variable_attribute(r->arena, i));
    }
    return buffer_str(&children);
}

static Tf__SavedObject *with_fields(const Tf__SavedObject *object, Str fields, Arena *arena)
{
    Buffer encoded = {.arena = arena};
    buffer_add(&encoded, message_pack(arena, object));
    buffer_add(&encoded, fields);
    return message_unpack(arena, &tf__saved_object__descriptor, buffer_str(&encoded));
}

static void keep_paths_to_methods(Rebuild *r)
{
    Tree tree = public_tree(r->container, r->arena);
    keep_object(r, 0);
    int32_t signatures = object_child(r->container, 0, STR("signatures"));
    if (object_at(r->container, signatures) && is_plain_holder(object_at(r->container, signatures)))
        keep_object(r, signatures);
    for (size_t i = 0; i < tree.objects.count; i++) {
        int32_t id = tree.objects.items[i];
        StrList functions = object_functions(object_at(r->container, id), r->arena);
        bool is_kept = false;
        for (size_t k = 0; k < functions.count; k++)
            is_kept |= map_get(r->frozen, functions.items[k]) != NULL;
        for (; is_kept && r->new_ids[id] == NO_OBJECT; id = tree.parents[id]) keep_object(r, id);
    }
}

void objects_keep_methods(Container *container, const Graph *top, const Map *frozen)
{
    Arena *arena = top->arena;
    int32_t count = (int32_t)object_count(container);
    Rebuild r = {
        container, frozen, arena, NEW_ARRAY(arena, int32_t, count), {.arena = arena}, .listed.arena = arena};
    for (int32_t id = 0; id < count; id++) r.new_ids[id] = NO_OBJECT;
    keep_paths_to_methods(&r);
    for (int32_t id = 0; container->is_held && id < count; id++)
        if (container->is_held[id]) keep_object(&r, id);
    Str variables = add_variables(&r, top);
    for (int32_t id = 0; id < count; id++)
        if (r.new_ids[id] != NO_OBJECT)
            restate_object(&r, r.objects.items[r.new_ids[id]], container->is_held && container->is_held[id]);

    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the root is always kept
    r.objects.items[0] = with_fields(r.objects.items[0], variables, arena);

    Tf__SavedObjectGraph *graph = container->rest->object_graph_def;
    graph->nodes = r.objects.items;
    graph->n_nodes = r.objects.count;
    graph->concrete_functions = r.functions.items;
    graph->n_concrete_functions = r.functions.count;
    container->is_restated = true;
    container_index(container, arena);
    objects_keep(container, arena);
}

static Str encode_checkpoint_objects(SavedTensorList variables, Arena *arena)
{
    enum { GRAPH_NODES = 1, OBJECT_ATTRIBUTE = 2, ATTRIBUTE_NAME = 1, ATTRIBUTE_KEY = 3 };
    Buffer graph = {.arena = arena};
    size_t root = wire_open(&graph, GRAPH_NODES);
    for (size_t i = 0; i < variables.count; i++) put_child(&graph, 1 + i, variable_attribute(arena, i));
    wire_close(&graph, root);
    for (size_t i = 0; i < variables.count; i++) {
        size_t object = wire_open(&graph, GRAPH_NODES), attribute = wire_open(&graph, OBJECT_ATTRIBUTE);
        wire_put_bytes(&graph, ATTRIBUTE_NAME, STR("VARIABLE_VALUE"));
        wire_put_bytes(&graph, ATTRIBUTE_KEY, variable_checkpoint_key(arena, variables.items[i].key));
        wire_close(&graph, attribute);
        wire_close(&graph, object);
    }
    return buffer_str(&graph);
}

void objects_keep(Container *container, Arena *arena)
{
    Str encoded = encode_checkpoint_objects(container->variables, arena);
    const Tensor *value = tensor_splat(arena, DT_STRING, SHAPE_SCALAR, &encoded);
    VEC_PUSH(arena, &container->saved, (SavedTensor){STR(CHECKPOINT_OBJECTS_KEY), value});
    container->keeps_objects = true;
}
