/* transform_graph looks up --inputs and --outputs anew in each transform that reads them. So a name may be
 * one that the recipe gives, and need not be in the graph at all unless such a transform runs. */
#include "base/buffer.h"
#include "passes/transforms/steps.h"

static Str name_before_recipe(Recipe recipe, Str name)
{
    for (size_t i = recipe.count; i-- > 0;) {
        const Step *step = &recipe.items[i];
        Str old_name, new_name;
        Error ignored;
        if (str_is(step->name, "rename_node") &&
            step_required(step, "old_node_name", &old_name, &ignored) == ST_OK &&
            step_required(step, "new_node_name", &new_name, &ignored) == ST_OK && str_equal(new_name, name))
            name = old_name;
    }
    return name;
}

StrList transform_locate(const Graph *graph, Recipe recipe, StrList *tensors)
{
    StrList found = {0}, absent = {0};
    for (size_t i = 0; i < tensors->count; i++) {
        Str tensor = tensors->items[i];
        int32_t port;
        bool spells_port;
        Str name = parse_input_name(tensor, &port, &spells_port), earlier = name_before_recipe(recipe, name);
        if (graph_find(graph, earlier)) {
            Buffer text = {.arena = graph->arena};
            buffer_add(&text, (Str){tensor.data, (size_t)(name.data - tensor.data)});
            buffer_add(&text, earlier);
            buffer_add(&text, str_drop(tensor, (size_t)(name.data - tensor.data) + name.size));
            VEC_PUSH(graph->arena, &found, buffer_str(&text));
        } else if (graph_find(graph, name)) {
            VEC_PUSH(graph->arena, &found, tensor);
        } else {
            VEC_PUSH(graph->arena, &absent, tensor);
        }
    }
    *tensors = found;
    return absent;
}

static Status need_all(TransformCtx *c, StrList absent)
{
    return absent.count ? fail(c->err, ST_USAGE, "%s", absent.items[0].data) : ST_OK;
}

Status transform_need_inputs(TransformCtx *c)
{
    return need_all(c, c->job->absent_inputs);
}

Status transform_need_outputs(TransformCtx *c)
{
    return need_all(c, c->job->absent_outputs);
}
