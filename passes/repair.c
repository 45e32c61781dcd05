/* Old freezers turn a variable into a Const but leave the ops that took it by reference or by its handle.
 * TensorFlow refuses such a graph, so no run is at stake. Each op becomes the one that gives the same result
 * from a plain value.
 */
#include "graph/flow/order.h"
#include "passes/handles.h"
#include "passes/registry.h"

typedef struct Repair {
    OpCode broken, plain;
} Repair;

static const Repair repairs[] = {
    {OP_Assign, OP_Identity}, {OP_AssignAdd, OP_Add},    {OP_AssignSub, OP_Sub},
    {OP_RefEnter, OP_Enter},  {OP_RefExit, OP_Exit},     {OP_RefIdentity, OP_Identity},
    {OP_RefMerge, OP_Merge},  {OP_RefSwitch, OP_Switch}, {OP_RefNextIteration, OP_NextIteration},
};

static bool has_plain_value(const Node *node, int32_t index)
{
    DType type = port_type(node_input(node, index));
    return type != DT_INVALID && !dtype_is_ref(type);
}

/* Input 0 is the ref, but for a RefMerge, where all are. */
static bool lost_its_ref(const Node *node)
{
    int32_t refs = node_is(node, OP_RefMerge) ? node->data_count : node->data_count > 0;
    for (int32_t i = 0; i < refs; i++)
        if (has_plain_value(node, i)) return true;
    return false;
}

static OpCode plain_op(const Node *node)
{
    for (size_t i = 0; i < COUNT(repairs); i++)
        if (node_is(node, repairs[i].broken)) return repairs[i].plain;
    return OP_UNKNOWN;
}

static bool takes_ref(const Node *node)
{
    return plain_op(node) != OP_UNKNOWN;
}

static bool needs_repair(const Node *node)
{
    return takes_ref(node) && lost_its_ref(node) && (!node_is(node, OP_Assign) || node->data_count == 2);
}

static void repair(PassCtx *ctx, Node *node)
{
    NodeSpec spec = {.op = plain_op(node)};
    if (node_is(node, OP_Assign)) {
        /* The edge to the former variable may be what keeps the node in its branch. */
        Port variable = node_input(node, 0);
        spec.inputs = PORTS(node_input(node, 1));
        rewrite_overwrite(ctx->rw, node, spec);
        rewrite_depend(ctx->rw, node, variable);
        return;
    }
    Port *inputs = NEW_ARRAY(ctx->scratch, Port, node->data_count);
    for (int32_t i = 0; i < node->data_count; i++) inputs[i] = node_input(node, i);
    spec.inputs = (Ports){inputs, (size_t)node->data_count};
    spec.attrs = attrs_without(ctx->arena, node->attrs, STR("use_locking"));
    rewrite_overwrite(ctx->rw, node, spec);
}

static bool writes_handle(const Node *node)
{
    return node_is(node, OP_AssignVariableOp) || node_is(node, OP_AssignAddVariableOp) ||
           node_is(node, OP_AssignSubVariableOp);
}

static bool may_take_handle(const Node *node)
{
    return forwards_handle(node) || node_is_merge(node) || only_reads_handle(node) || writes_handle(node);
}

/* The type of the value that arrives in place of a handle; else DT_INVALID. A loop's Merge comes before its
 * back edge is mended. */
static DType value_for_handle(const Node *node)
{
    if (!node->data_count || !may_take_handle(node) || node_input_type(node, 0) != DT_RESOURCE)
        return DT_INVALID;
    DType found = DT_INVALID;
    for (int32_t i = 0; i < (node_is_merge(node) ? node->data_count : 1); i++) {
        if (edge_is_back_edge(&node->inputs[i])) continue;
        DType type = port_type(node_input(node, i));
        if (!has_plain_value(node, i) || type == DT_RESOURCE || (found != DT_INVALID && found != type))
            return DT_INVALID;
        found = type;
    }
    DType read_as = node_attr_type(node, "dtype");
    return read_as == DT_INVALID || read_as == found ? found : DT_INVALID;
}

static void repair_handle(PassCtx *ctx, Node *node, DType type)
{
    if (writes_handle(node))
        rewrite_replace(ctx->rw, node, (NodeSpec){OP_NoOp, NO_PORTS, NO_ATTRS});
    else if (only_reads_handle(node))
        read_from_value(ctx->rw, node);
    else
        rewrite_set_attr(ctx->rw, node, attr_of_type(ctx->arena, "T", type));
    drop_handle_hints(ctx->rw, node);
    node->facts = NULL;
}

static bool may_be_broken(const Node *node)
{
    return takes_ref(node) || only_reads_handle(node) || writes_handle(node) || node_is_enter(node) ||
           node_is_switch(node);
}

static Status run(PassCtx *ctx)
{
    NodeList order = graph_order(ctx->graph);
    for (size_t i = 0; i < order.count && rewrite_allowed(ctx->rw); i++) {
        Node *node = sweep_up(order, i);
        if (node_is_removed(node)) continue;
        DType type = value_for_handle(node);
        if (type != DT_INVALID) {
            repair_handle(ctx, node, type);
            rewrite_commit(ctx->rw, "handle-to-constant", node);
        } else if (needs_repair(node)) {
            repair(ctx, node);
            rewrite_commit(ctx->rw, "ref-to-constant", node);
        }
    }
    return ST_OK;
}

const Pass pass_repair = {
    .name = "repair",
    .help = "mend the RefSwitch, Assign and ReadVariableOp nodes that old freezers leave on constants",
    .level = 1,
    .needs_op = may_be_broken,
    .keeps = ALL_DUTIES,
    .run = run,
};
