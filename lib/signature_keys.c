#include "lib/signature_keys.h"

#include "base/str_list.h"
#include "lib/initializers.h"

static void teach_signature(const ServingSignature *signature, Model *model)
{
    for (Side side = SIDE_INPUTS; signature && side <= SIDE_OUTPUTS; side++) {
        EndpointList endpoints = signature_side(signature, side);
        for (size_t i = 0; i < endpoints.count; i++) {
            void **slot = map_slot(&model->aliases, endpoints.items[i].key);
            if (!*slot) *slot = &endpoints.items[i].tensor;
        }
    }
}

void keys_teach(const Container *container, const char *chosen, Model *model)
{
    model->aliases = (Map){.arena = &model->arena};
    if (!container) return;
    teach_signature(container_find_signature(container, str_of(chosen ? chosen : DEFAULT_SIGNATURE)), model);
    for (size_t i = 0; !chosen && i < container->signatures.count; i++)
        teach_signature(&container->signatures.items[i], model);
}

/* From each key to a StrList. */
static Map tensors_by_key(const Container *container, Side side, StrList in_use, Arena *arena)
{
    Map unlisted = {.arena = arena}, by_key = {.arena = arena};
    for (size_t i = 0; i < in_use.count; i++) *map_slot(&unlisted, in_use.items[i]) = &in_use.items[i];
    for (size_t i = 0; i < container->signatures.count; i++) {
        EndpointList endpoints = signature_side(&container->signatures.items[i], side);
        for (const Endpoint *endpoint = endpoints.items; endpoint < endpoints.items + endpoints.count;
             endpoint++) {
            if (!map_get(&unlisted, endpoint->tensor)) continue;
            void **slot = map_slot(&by_key, endpoint->key);
            if (!*slot) *slot = NEW(arena, StrList);
            StrList *tensors = *slot;
            if (!str_list_has(*tensors, endpoint->tensor)) VEC_PUSH(arena, tensors, endpoint->tensor);
        }
    }
    return by_key;
}

StrList keys_expand(const Container *container, const Graph *graph, Side side, StrList in_use, StrList items)
{
    if (!container || !items.count) return items;
    Arena *arena = graph->arena;
    Map by_key = tensors_by_key(container, side, in_use, arena);
    StrList expanded = {0};
    for (size_t i = 0; i < items.count; i++) {
        Str rest = items.items[i], name = str_split(&rest, '=');
        const StrList *tensors = lookup_port(graph, name).node ? NULL : map_get(&by_key, name);
        if (!tensors) VEC_PUSH(arena, &expanded, items.items[i]);
        for (size_t k = 0; tensors && k < tensors->count; k++) {
            Buffer item = {.arena = arena};
            buffer_add(&item, tensors->items[k]);
            buffer_add(&item, str_drop(items.items[i], name.size));
            VEC_PUSH(arena, &expanded, str_copy(arena, buffer_str(&item)));
        }
    }
    return expanded;
}
