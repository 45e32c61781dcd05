#include "eval/import_view.h"

#include "eval/evaluate.h"
#include "eval/infer.h"
#include "graph/calls/call.h"

ImportView import_view_new(const Graph *graph, Arena *arena)
{
    return (ImportView){arena, NEW_ARRAY(arena, Fact *, graph->id_limit), graph->id_limit};
}

const Fact *import_view_fact(const ImportView *view, Port port)
{
    const Fact *outputs = port.node->id < view->id_limit ? view->outputs[port.node->id] : NULL;
    return outputs && port.index >= 0 && port.index < port.node->output_count ? &outputs[port.index]
                                                                              : &unknown_fact;
}

const Fact **import_view_inputs(const ImportView *view, const Node *node)
{
    const Fact **inputs = NEW_ARRAY(view->arena, const Fact *, node->data_count);
    for (int32_t i = 0; i < node->data_count; i++) {
        inputs[i] = import_view_fact(view, node_input(node, i));
        if (inputs[i]->dtype == DT_INVALID)
            inputs[i] =
                arena_copy(view->arena, &FACT_UNKNOWN(dtype_base(node_input_type(node, i))), 1, sizeof(Fact));
    }
    return inputs;
}

static Shape listed_shape(const Node *node, const char *name, int32_t port)
{
    const Attr *shapes = node_attr_list(node, name, ATTR_SHAPE);
    return (size_t)port < shapes->count ? shapes->shapes[port] : SHAPE_UNKNOWN;
}

Shape hinted_shape(const Node *node, int32_t port)
{
    return listed_shape(node, "_output_shapes", port);
}

Shape stated_shape(const Node *node, int32_t port)
{
    return listed_shape(node, "output_shapes", port);
}

/* A back edge comes from a node that is not added yet, so a loop's Merge knows nothing. */
static void pass_shapes(const Node *node, const Fact *const *inputs, Fact *outputs, Arena *arena)
{
    Fact passed = *inputs[0];
    for (int32_t i = 1; node_is_merge(node) && i < node->data_count; i++)
        passed = fact_join(arena, &passed, inputs[i]);
    for (int32_t i = 0; i < node->output_count; i++) {
        bool is_position = node_is_merge(node) && i == 1;
        outputs[i].shape = is_position ? SHAPE_SCALAR : passed.shape;
        outputs[i].contents = is_position ? NULL : passed.contents;
        if (node_is_switch(node) && node->data_count == 2 && inputs[1]->value)
            outputs[i].value = passed.value;
    }
}

static Status infer_as_imported(Node *node, const Fact *const *inputs, Fact *outputs, Arena *arena,
                                Error *err)
{
    know_nothing(node, outputs);
    if (!node_is_well_typed(node)) return ST_OK;
    if (node_call_kind(node) == CALL_NONE) TRY(evaluate_import(node, inputs, arena, err));
    if (node->output_count == 0) return ST_OK;
    if (node_is_placeholder(node)) {
        outputs[0].shape = node_declared_shape(node);
    } else if (node_is_control_flow(node)) {
        if (node->data_count) pass_shapes(node, inputs, outputs, arena);
    } else if (node_call_kind(node) != CALL_NONE) {
        for (int32_t i = 0; i < node->output_count; i++) outputs[i].shape = stated_shape(node, i);
    } else {
        Error ignored;
        (void)infer_outputs(node, inputs, outputs, SMALL_BUDGET, arena, &ignored);
    }
    return ST_OK;
}

Status import_view_add(ImportView *view, Node *node, const Fact *const *inputs, Error *err)
{
    if (node->output_count == COUNT_UNKNOWN || node->id >= view->id_limit) return ST_OK;
    Fact *outputs = view->outputs[node->id] = NEW_ARRAY(view->arena, Fact, node->output_count);
    Status status = infer_as_imported(node, inputs, outputs, view->arena, err);
    for (int32_t i = 0; i < node->output_count; i++) {
        Shape both;
        if (shape_unify(view->arena, outputs[i].shape, hinted_shape(node, i), &both)) outputs[i].shape = both;
    }
    return status;
}
