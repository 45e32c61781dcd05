#include "lib/saved_variables.h"

#include "formats/objects.h"
#include "graph/calls/call.h"
#include "proto/message.h"

/* A call of a concrete function passes its captured objects last. */
static void tie_by_call(LoadPlan *plan, const Container *container, const Call *call, const Str *keys)
{
    const Tf__SavedConcreteFunction *saved = saved_function(container, call->callees[0]->name);
    if (!saved || call->kind != CALL_PARTITIONED || saved->n_bound_inputs > (size_t)call->argument_count)
        return;
    for (size_t i = 0; i < saved->n_bound_inputs; i++) {
        int32_t id = saved->bound_inputs[i];
        const Node *source =
            call_argument(call, call->argument_count - (int32_t)(saved->n_bound_inputs - i)).node;
        if (node_is_variable(source) && object_is_variable(object_at(container, id)) && keys[id].size)
            freeze_plan_restore(plan, source, keys[id]);
    }
}

/* For a graph whose calls were inlined. Exporting adds suffixes to repeated names, so each must be unique. */
static void tie_by_name(LoadPlan *plan, const Container *container, Graph *graph, const Str *keys)
{
    Map by_name = {.arena = graph->arena};
    for (size_t id = 0; id < object_count(container); id++) {
        const Tf__SavedObject *object = object_at(container, (int32_t)id);
        if (!object_is_variable(object)) continue;
        const Str **key = (const Str **)map_slot(&by_name, str_of_field(object->variable->name));
        if (*key) return;
        *key = &keys[id];
    }
    FOR_EACH_NODE(node, graph) {
        const Str *key = node_is_variable(node) ? map_get(&by_name, node_resource_name(node)) : NULL;
        if (key && key->size) freeze_plan_restore(plan, node, *key);
    }
}

void plan_saved_variables(LoadPlan *plan, const Container *container, Model *model, const Str *keys)
{
    FOR_EACH_NODE(node, model->graph) {
        Call call;
        if (call_resolve(node, &model->arena, &call)) tie_by_call(plan, container, &call, keys);
    }
    tie_by_name(plan, container, model->graph, keys);
}
