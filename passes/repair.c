/* Old freezers turn a variable into a Const but leave the ops that took it by reference. TensorFlow refuses
 * such a graph, so no run is at stake. Each op becomes the one that gives the same result from a plain value.
 */
#include "graph/flow/order.h"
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

static Status run(PassCtx *ctx)
{
    NodeList order = graph_order(ctx->graph);
    for (size_t i = 0; i < order.count && rewrite_allowed(ctx->rw); i++) {
        Node *node = sweep_up(order, i);
        if (node_is_removed(node) || !needs_repair(node)) continue;
        repair(ctx, node);
        rewrite_commit(ctx->rw, "ref-to-constant", node);
    }
    return ST_OK;
}

const Pass pass_repair = {
    .name = "repair",
    .help = "mend the RefSwitch and Assign nodes that old freezers leave on constants",
    .level = 1,
    .needs_op = takes_ref,
    .keeps = ALL_DUTIES,
    .run = run,
};
