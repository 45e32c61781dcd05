#include "graph/ir/raw_edit.h"

#include "graph/ir/model.h"
#include "graph/ir/node.h"

static void touch(Node *node)
{
    node->encoded = (Str){0};
    node->graph->version++;
}

static size_t *count_of(Graph *graph, const Op *op)
{
    while (graph->op_counts.count <= op->index) VEC_PUSH(graph->arena, &graph->op_counts, (OpTally){0});
    graph->op_counts.items[op->index].op = op;
    return &graph->op_counts.items[op->index].count;
}

static Node *node_new(Graph *graph, Str name, const Op *op, AttrList attrs)
{
    if (graph->id_limit == INT32_MAX) out_of_memory();
    Node *node = arena_alloc_raw(graph->arena, 1, sizeof(Node));
    *node = (Node){.name = name,
                   .inputs = (Edge *)no_inputs,
                   .id = graph->id_limit++,
                   .extra = &no_extra,
                   .graph = graph};
    node_set_op(node, op, attrs);
    return node;
}

Node *graph_add_node(Graph *graph, Str name, const Op *op, AttrList attrs)
{
    Node *node = node_new(graph, name, op, attrs);
    Node **holder = (Node **)map_slot(&graph->names, name);
    if (*holder && !node_is_removed(*holder))
        node->flags |= NODE_DUPLICATE;
    else
        *holder = node;
    VEC_PUSH(graph->arena, &graph->nodes, node);
    graph->node_count++;
    return node;
}

Node *graph_resolve(Graph *graph, Str name)
{
    Node *node = map_get(&graph->names, name);
    if (node) return node;
    node = node_new(graph, name, model_op(graph->model, STR("")), (AttrList){0});
    node->flags |= NODE_MISSING;
    *map_slot(&graph->names, name) = node;
    return node;
}

/* Points the neighbours in the use list at an edge that is new at this address. */
static void attach(Edge *edge)
{
    *(edge->previous_use ? &edge->previous_use->next_use : &edge->source->uses) = edge;
    if (edge->next_use) edge->next_use->previous_use = edge;
}

static void link_edge(Edge *edge, Node *user, Port source)
{
    *edge = (Edge){.source = source.node, .user = user, .next_use = source.node->uses, .port = source.index};
    attach(edge);
    source.node->use_count++;
}

static void unlink_edge(Edge *edge)
{
    *(edge->previous_use ? &edge->previous_use->next_use : &edge->source->uses) = edge->next_use;
    if (edge->next_use) edge->next_use->previous_use = edge->previous_use;
    edge->source->use_count--;
}

static void move_edge(Edge *to, const Edge *from)
{
    if (to == from) return;
    *to = *from;
    attach(to);
}

void node_reserve_inputs(Node *node, int32_t count)
{
    if (count <= node->input_capacity) return;
    Edge *inputs = arena_alloc_raw(node->graph->arena, (size_t)count, sizeof(Edge));
    for (int32_t i = 0; i < node->input_count; i++) move_edge(&inputs[i], &node->inputs[i]);
    node->inputs = inputs;
    node->input_capacity = count;
}

Edge *node_add_input(Node *node, Port source)
{
    if (node->input_count > INT32_MAX / 2) out_of_memory();
    if (node->input_count == node->input_capacity) node_reserve_inputs(node, node->input_count * 3 / 2 + 1);
    Edge *edge = &node->inputs[node->input_count++];
    if (source.index != CONTROL_PORT) {
        Edge *first_control = &node->inputs[node->data_count++];
        move_edge(edge, first_control);
        edge = first_control;
    }
    link_edge(edge, node, source);
    touch(node);
    if (source.index != CONTROL_PORT) node->flags &= ~(uint32_t)NODE_WELL_TYPED;
    return edge;
}

void node_remove_input(Node *node, int32_t index)
{
    unlink_edge(&node->inputs[index]);
    if (index < node->data_count) {
        node->data_count--;
        node->flags &= ~(uint32_t)NODE_WELL_TYPED;
        for (; index < node->data_count; index++) move_edge(&node->inputs[index], &node->inputs[index + 1]);
    }
    move_edge(&node->inputs[index], &node->inputs[--node->input_count]);
    touch(node);
}

void node_clear_inputs(Node *node)
{
    FOR_EACH_INPUT(edge, node) unlink_edge(edge);
    node->data_count = node->input_count = 0;
    touch(node);
}

void edge_set_source(Edge *edge, Port source)
{
    unlink_edge(edge);
    link_edge(edge, edge->user, source);
    touch(edge->user);
    edge->user->flags &= ~(uint32_t)NODE_WELL_TYPED;
}

void node_set_op(Node *node, const Op *op, AttrList attrs)
{
    int32_t old_count = node->output_count;
    if (node->op) --*count_of(node->graph, node->op);
    ++*count_of(node->graph, op);
    node->op = op;
    node->attrs = attrs;
    const Signature *signature = op->signature;
    node->output_count =
        signature ? node_count_args(node, signature->outputs, signature->output_count) : COUNT_UNKNOWN;
    if (node->output_count > old_count) node->facts = NULL;
    node->flags &= ~(uint32_t)NODE_WELL_TYPED;
    touch(node);
}

void node_set_device(Node *node, Str device)
{
    if (str_equal(node->extra->device, device)) return;
    NodeExtra *extra = arena_copy(node->graph->arena, node->extra, 1, sizeof(NodeExtra));
    extra->device = device;
    node->extra = extra;
    touch(node);
}

void node_rename(Node *node, Str name)
{
    *map_slot(&node->graph->names, name) = node;
    node->name = name;
    touch(node);
    FOR_EACH_USE(use, node) touch(use->user);
}

void node_remove(Node *node)
{
    node_clear_inputs(node);
    node->flags |= NODE_REMOVED;
    node->facts = NULL;
    node->graph->node_count--;
    --*count_of(node->graph, node->op);
}
