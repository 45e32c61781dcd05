/* Transforms that remove nodes or edges, or reorder nodes. Each keeps what conds and loops need to run. */
#include "graph/flow/order.h"
#include "passes/transforms/steps.h"

enum { DATA_INPUTS_TRIED = 8 };

static bool can_stand_for_its_input(const Node *node, int64_t most_inputs)
{
    if (node->data_count < 1 || node->data_count > most_inputs || node->output_count == 0) return false;
    if (node_is_named(node) || node_is_control_flow(node) || !node_uses_only_first_output(node)) return false;
    DType taken = dtype_base(port_type(node_input(node, 0))), given = node_output_type(node, 0);
    return taken != DT_INVALID && (given == taken || !node->op->signature);
}

static void remove_all(TransformCtx *c, Str op, int64_t most_inputs)
{
    NodeList order = graph_order(c->graph);
    for (size_t i = 0; i < order.count; i++) {
        Node *node = order.items[i];
        if (node_is_removed(node) || !str_equal(node->op->name, op) ||
            !can_stand_for_its_input(node, most_inputs))
            continue;
        if (!node_is(node, OP_Identity))
            rewrite_forward(c->rw, node, node_input(node, 0));
        else if (!rewrite_bypass(c->rw, node))
            continue;
        rewrite_commit(c->rw, "remove", node);
    }
}

Status remove_nodes(TransformCtx *c)
{
    StrList ops = step_values(c->scratch, c->step, "op");
    int64_t most_inputs = 1;
    TRY(step_count(c->step, "max_inputs", &most_inputs, c->err));
    if (!ops.count) return fail(c->err, ST_USAGE, "op is missing");
    for (size_t i = 0; i < ops.count; i++) remove_all(c, ops.items[i], most_inputs);
    return ST_OK;
}

/* Whether the edge puts its node into a loop or a branch. */
static bool gates(const Node *node, const Edge *control)
{
    const Scope *scope = port_scope(edge_source(control));
    Frame *frame = node_input_frame(node);
    if (node_is_merge(node) || (!scope->parent && !frame->parent)) return false;
    for (int32_t i = 0; i < node->data_count && i < DATA_INPUTS_TRIED; i++)
        if (scope_implies(frame, port_scope(node_input(node, i)), scope)) return false;
    return true;
}

Status remove_control_dependencies(TransformCtx *c)
{
    NodeList order = graph_order(c->graph);
    for (size_t i = 0; i < order.count; i++) {
        Node *node = order.items[i];
        int32_t count = node->input_count;
        if (node_is_removed(node)) continue;
        for (int32_t k = count - 1; k >= node->data_count; k--)
            if (!gates(node, &node->inputs[k])) rewrite_drop_input(c->rw, node, k);
        if (node->input_count < count) rewrite_commit(c->rw, "control", node);
    }
    return ST_OK;
}

Status sort_by_execution_order(TransformCtx *c)
{
    graph_compact(c->graph);
    NodeList order = graph_order(c->graph);
    for (size_t i = 0; i < order.count; i++) c->graph->nodes.items[i] = order.items[i];
    c->graph->version++;
    return ST_OK;
}
