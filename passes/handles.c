#include "passes/handles.h"

bool forwards_handle(const Node *node)
{
    return node_is(node, OP_Identity) || node_is(node, OP_RefIdentity) || node_is(node, OP_StopGradient) ||
           node_is_switch(node) || node_is_enter(node) || node_is_exit(node) || node_is_next_iteration(node);
}

bool only_reads_handle(const Node *node)
{
    switch (node->op->code) {
    case OP_ReadVariableOp:
    case OP_ResourceGather:
    case OP_ResourceGatherNd:
    case OP_VariableShape:
    case OP_VarIsInitializedOp:
    case OP_IsVariableInitialized:
    case OP_DisableCopyOnRead: return true;
    default: return false;
    }
}

void drop_handle_hints(Rewriter *rw, Node *node)
{
    static const char *const hints[] = {"_output_shapes", "_handle_dtypes", "_handle_shapes",
                                        "_read_only_resource_inputs"};
    for (size_t i = 0; i < COUNT(hints); i++) rewrite_drop_attr(rw, node, str_of(hints[i]));
}

static void gather_from_value(Rewriter *rw, Node *node)
{
    Arena *arena = rw->graph->arena;
    Port table = node_input(node, 0), indices = node_input(node, 1);
    int64_t batch_dims = node_attr_int(node, "batch_dims");
    if (!batch_dims) {
        OpCode op = node_is(node, OP_ResourceGatherNd) ? OP_GatherNd : OP_Gather;
        rewrite_overwrite(rw, node, (NodeSpec){op, PORTS(table, indices), NO_ATTRS});
        return;
    }
    Port axis = build_const(rw, node, "axis", tensor_scalar_int(arena, DT_I32, batch_dims));
    rewrite_overwrite(rw, node,
                      (NodeSpec){OP_GatherV2, PORTS(table, indices, axis),
                                 ATTRS(attr_of_int(arena, "batch_dims", batch_dims))});
}

void read_from_value(Rewriter *rw, Node *node)
{
    Arena *arena = rw->graph->arena;
    Port value = node_input(node, 0);
    switch (node->op->code) {
    case OP_ReadVariableOp:
        rewrite_overwrite(rw, node, (NodeSpec){OP_Identity, PORTS(value), NO_ATTRS});
        break;
    case OP_ResourceGather:
    case OP_ResourceGatherNd: gather_from_value(rw, node); break;
    case OP_VariableShape: {
        const Attr *type = attr_of_type(arena, "out_type", node_attr_type(node, "out_type"));
        rewrite_overwrite(rw, node, (NodeSpec){OP_Shape, PORTS(value), ATTRS(type)});
        break;
    }
    case OP_DisableCopyOnRead: rewrite_replace(rw, node, (NodeSpec){OP_NoOp, NO_PORTS, NO_ATTRS}); break;
    default: rewrite_to_const(rw, node, tensor_scalar_int(arena, DT_BOOL, true)); /* it is initialized */
    }
}
