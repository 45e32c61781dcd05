/* Finding things in the object graph. */
#include "formats/objects.h"

#include "formats/container/parts.h"

size_t object_count(const Container *container)
{
    return container && container->rest->object_graph_def ? container->rest->object_graph_def->n_nodes : 0;
}

Tf__SavedObject *object_at(const Container *container, int32_t id)
{
    return id >= 0 && (size_t)id < object_count(container) ? container->rest->object_graph_def->nodes[id]
                                                           : NULL;
}

int32_t object_child(const Container *container, int32_t id, Str name)
{
    const Tf__SavedObject *object = object_at(container, id);
    for (size_t i = 0; object && i < object->n_children; i++)
        if (str_equal(str_of_field(object->children[i]->local_name), name))
            return object->children[i]->node_id;
    return NO_OBJECT;
}

Tf__SavedBareConcreteFunction *function_of_signature(const Container *container, Str signature)
{
    int32_t signatures = object_child(container, 0, STR("signatures"));
    const Tf__SavedObject *object = object_at(container, object_child(container, signatures, signature));
    bool is_bare = object && object->kind_case == TF__SAVED_OBJECT__KIND_BARE_CONCRETE_FUNCTION;
    return is_bare ? object->bare_concrete_function : NULL;
}

Tf__SavedConcreteFunction *saved_function(const Container *container, Str name)
{
    const Tf__SavedObjectGraph__ConcreteFunctionsEntry *entry = map_get(&container->saved_functions, name);
    return entry ? entry->value : NULL;
}

StrList object_functions(const Tf__SavedObject *object, Arena *arena)
{
    StrList names = {0};
    if (object->kind_case == TF__SAVED_OBJECT__KIND_BARE_CONCRETE_FUNCTION)
        VEC_PUSH(arena, &names, str_of_field(object->bare_concrete_function->concrete_function_name));
    if (object->kind_case == TF__SAVED_OBJECT__KIND_FUNCTION)
        for (size_t i = 0; i < object->function->n_concrete_functions; i++)
            VEC_PUSH(arena, &names, str_of_field(object->function->concrete_functions[i]));
    return names;
}

typedef Tf__TrackableObjectGraph__TrackableObject Trackable;

static Str value_key(const Trackable *trackable)
{
    for (size_t i = 0; i < trackable->n_attributes; i++)
        if (str_is(str_of_field(trackable->attributes[i]->name), "VARIABLE_VALUE") ||
            str_is(str_of_field(trackable->attributes[i]->name), "table"))
            return str_of_field(trackable->attributes[i]->checkpoint_key);
    return STR("");
}

const Str *object_checkpoint_keys(const Container *container, Str saved, Arena *arena)
{
    Str *keys = NEW_ARRAY(arena, Str, object_count(container));
    const Tf__TrackableObjectGraph *graph =
        message_unpack(arena, &tf__trackable_object_graph__descriptor, saved);
    if (!graph || !graph->n_nodes || !object_count(container)) return keys;
    int32_t *matches = NEW_ARRAY(arena, int32_t, graph->n_nodes); /* 1 + the object */
    bool *is_matched = NEW_ARRAY(arena, bool, object_count(container));
    VEC(int32_t) queue = {0};
    VEC_PUSH(arena, &queue, 0);
    matches[0] = is_matched[0] = true;
    for (size_t next = 0; next < queue.count; next++) {
        const Trackable *trackable = graph->nodes[queue.items[next]];
        int32_t id = matches[queue.items[next]] - 1;
        const Tf__SavedObject *object = object_at(container, id);
        keys[id] = value_key(trackable);
        Map children = {.arena = arena};
        for (size_t i = 0; i < object->n_children; i++)
            *map_slot(&children, str_of_field(object->children[i]->local_name)) = object->children[i];
        for (size_t i = 0; i < trackable->n_children; i++) {
            const ObjectReference *ours =
                map_get(&children, str_of_field(trackable->children[i]->local_name));
            int32_t theirs = trackable->children[i]->node_id;
            if (!ours || !object_at(container, ours->node_id) || is_matched[ours->node_id] || theirs < 0 ||
                (size_t)theirs >= graph->n_nodes || matches[theirs])
                continue;
            is_matched[ours->node_id] = true;
            matches[theirs] = 1 + ours->node_id;
            VEC_PUSH(arena, &queue, theirs);
        }
    }
    return keys;
}
