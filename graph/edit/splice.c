#include "graph/edit/splice.h"

#include "base/buffer.h"
#include "graph/ir/model.h"
#include "graph/ir/raw_edit.h"

static AttrList lasting(Arena *arena, AttrList attrs)
{
    return (AttrList){arena_copy(arena, attrs.items, attrs.count, sizeof(Attr *)), attrs.count};
}

Port splice_before(Node *node, const char *hint, NodeSpec spec)
{
    Graph *graph = node->graph;
    Buffer name = {.arena = graph->arena};
    buffer_add(&name, node->name);
    buffer_printf(&name, "/%s", hint);
    Node *step = graph_add_node(graph, graph_fresh_name(graph, buffer_str(&name)),
                                model_builtin_op(graph->model, spec.op), lasting(graph->arena, spec.attrs));
    step->flags |= NODE_NEW;
    if (node->extra->device.size) node_set_device(step, node->extra->device);
    for (size_t i = 0; i < spec.inputs.count; i++) node_add_input(step, spec.inputs.items[i]);
    for (int32_t i = node->data_count; !spec.inputs.count && i < node->input_count; i++)
        node_add_input(step, node_input(node, i));
    return port_of(step, 0);
}

void splice_end(Node *node, NodeSpec spec)
{
    Graph *graph = node->graph;
    while (node->data_count) node_remove_input(node, node->data_count - 1);
    for (size_t i = 0; i < spec.inputs.count; i++) node_add_input(node, spec.inputs.items[i]);
    node_set_op(node, model_builtin_op(graph->model, spec.op), lasting(graph->arena, spec.attrs));
    node->facts = NULL;
}
