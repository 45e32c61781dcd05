#include "graph/edit/loop.h"

#include "graph/edit/builder.h"

enum { MAX_IDENTITIES = 16 };

LoopVariable loop_variable(Node *merge)
{
    int32_t back = edge_is_back_edge(&merge->inputs[1]);
    return (LoopVariable){merge->inputs[1 - back].source, merge, merge->inputs[back].source};
}

bool node_is_loop_switch(const Node *node)
{
    if (!node_is_switch(node) || node->data_count != 2 || node->output_count != 2 || !node->frame)
        return false;
    return node->inputs[1].source == node->frame->loop_cond;
}

const Node *loop_pivot_merge(const Node *node)
{
    for (int i = 0; i < MAX_IDENTITIES && !node_is_loop_merge(node); i++) {
        bool passes_on = node_is(node, OP_Identity) || node_is_loop_switch(node);
        if (!passes_on || node->data_count == 0 || node_has_controls(node)) return NULL;
        node = node->inputs[0].source;
    }
    return node_is_loop_merge(node) ? node : NULL;
}

Node *loop_merge_behind(Port port)
{
    for (int i = 0; i < MAX_IDENTITIES && !(port.node->flags & NODE_PINNED); i++) {
        Node *node = port.node;
        if (node_is_loop_merge(node)) return port.index == 0 && node->frame->is_regular ? node : NULL;
        bool passes_on = node_is(node, OP_Identity) || (node_is_loop_switch(node) && port.index == 1);
        if (!passes_on || node->data_count == 0) break;
        port = node_input(node, 0);
    }
    return NULL;
}

bool loop_variable_is_unchanged(LoopVariable variable)
{
    return variable.next->data_count == 1 && variable.enter->data_count == 1 &&
           !(variable.merge->flags & (NODE_MUTABLE | NODE_PINNED)) &&
           loop_merge_behind(node_input(variable.next, 0)) == variable.merge;
}

static void add_member(Map *seen, NodeList *members, Node *node)
{
    void **slot = map_slot(seen, (Str){(const char *)&node->id, sizeof node->id});
    if (!*slot) VEC_PUSH(seen->arena, members, node);
    *slot = node;
}

bool loop_members(const Frame *frame, size_t limit, Arena *arena, NodeList *members)
{
    Map seen = {.arena = arena};
    *members = (NodeList){0};
    for (size_t i = 0; i < frame->enters.count; i++)
        if (!node_is_removed(frame->enters.items[i])) add_member(&seen, members, frame->enters.items[i]);
    for (size_t i = 0; i < members->count && members->count <= limit; i++) {
        const Node *member = members->items[i];
        FOR_EACH_USE(use, member)
            if (!node_is_exit(use->user) || member->frame != frame) add_member(&seen, members, use->user);
    }
    return members->count <= limit;
}

Port build_constant_enter(Rewriter *rw, const Frame *frame, Node *beside, Port outer)
{
    Arena *arena = rw->graph->arena;
    AttrList attrs =
        ATTRS(attr_of_string(arena, "frame_name", frame->name), attr_of_bool(arena, "is_constant", true));
    /* The executor takes this from whichever Enter comes first, so all must agree. */
    const Attr *parallelism = attrs_find(frame->enters.items[0]->attrs, STR("parallel_iterations"));
    if (parallelism) attrs = attrs_with(arena, attrs, parallelism);
    return port_of(build_node(rw, beside, "Enter", (NodeSpec){OP_Enter, PORTS(outer), attrs}), 0);
}

NodeSpec identity_in_place_of(Rewriter *rw, const Node *original, Port input)
{
    DType type = node_output_type(original, 0);
    const Attr *attr = node_attr(original, "T", ATTR_TYPE);
    if (!attr) attr = attr_of_type(rw->graph->arena, "T", dtype_base(type));
    return (NodeSpec){dtype_is_ref(type) ? OP_RefIdentity : OP_Identity,
                      {arena_copy(rw->scratch, &input, 1, sizeof input), 1},
                      attrs_with(rw->scratch, NO_ATTRS, attr)};
}
