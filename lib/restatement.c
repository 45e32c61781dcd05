#include "lib/restatement.h"

#include "formats/objects.h"
#include "lib/initializers.h"
#include "passes/bind.h"
#include "proto/message.h"

/* From each key whose tensor was pinned or narrowed to its InputChange. The parts of a composite share a key,
 * and stay as they are declared. */
static Map find_changes(const Graph *graph, EndpointList inputs, const bool *is_bound)
{
    Map changes = {.arena = graph->arena};
    for (size_t i = 0; i < inputs.count; i++) {
        Str key = inputs.items[i].key;
        const Node *node = lookup_port(graph, inputs.items[i].tensor).node;
        if (!node || !is_bound[node->id] || (i > 0 && str_equal(key, inputs.items[i - 1].key)) ||
            (i + 1 < inputs.count && str_equal(key, inputs.items[i + 1].key)))
            continue;
        InputChange change = {node_const_value(node), node_declared_shape(node)};
        *map_slot(&changes, key) = arena_copy(graph->arena, &change, 1, sizeof change);
    }
    return changes;
}

/* The name of a copy of the signature's function that has the changes; empty if there is no such function. */
static Str bound_function(const Container *container, Model *model, Str signature, const Map *changes,
                          Journal *journal)
{
    const Tf__SavedBareConcreteFunction *bare = function_of_signature(container, signature);
    if (!bare) return STR("");
    Str name = str_of_field(bare->concrete_function_name);
    Function *function = model_find_function(model, name);
    if (!function || !function->body || !saved_function(container, name) ||
        bare->n_argument_keywords > function->args.count)
        return STR("");
    ArgumentBinding *bindings = NEW_ARRAY(&model->arena, ArgumentBinding, function->args.count);
    for (size_t i = 0; i < bare->n_argument_keywords; i++) {
        const InputChange *change = map_get(changes, str_of_field(bare->argument_keywords[i]));
        if (change) bindings[i] = (ArgumentBinding){change->value, change->value ? NULL : &change->shape};
    }
    return bind_arguments_of_copy(function, bindings, journal)->name;
}

void restate_signatures(Container *container, Model *model, const Roles *roles, Journal *journal)
{
    if (!roles->bound.count) return;
    bool *is_bound = NEW_ARRAY(&model->arena, bool, model->graph->id_limit);
    for (size_t i = 0; i < roles->bound.count; i++) is_bound[roles->bound.items[i]->id] = true;
    for (size_t i = 0; i < container->signatures.count; i++) {
        Str name = container->signatures.items[i].name;
        Map changes = find_changes(model->graph, container->signatures.items[i].inputs, is_bound);
        if (changes.entries.count)
            container_restate(container, name, &changes,
                              bound_function(container, model, name, &changes, journal), &model->arena);
    }
}
