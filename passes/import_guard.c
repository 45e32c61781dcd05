/* A node that always fails does no harm in a branch that is never taken. But TensorFlow infers shapes when it
 * imports a graph, and refuses the whole graph for such a node once rewrites let it see the shapes. A
 * PlaceholderWithDefault of unknown shape hides them again. Sound because that passes its input on. */
#include "passes/import_guard.h"

#include "eval/evaluate.h"
#include "eval/infer.h"

enum { MAX_STEPS = 16 };

/* The importer computes what follows from constants, but not through control flow. */
static bool importer_may_know_value(Port port)
{
    const Node *node = port.node;
    for (int i = 0; i < MAX_STEPS && !node_is_control_flow(node) && !node_is_placeholder(node); i++) {
        bool needs_first_input = node_is(node, OP_Identity) || node_has_trait(node, TRAIT_ELEMENTWISE);
        if (!needs_first_input || node->data_count == 0) return true;
        node = node->inputs[0].source;
    }
    return !node_is_control_flow(node) && !node_is_placeholder(node);
}

static Fact *as_the_importer_sees(Port port, Arena *arena)
{
    Fact *fact = arena_copy(arena, port_fact(port), 1, sizeof(Fact));
    if (!importer_may_know_value(port) || fact->approximate)
        *fact = (Fact){fact->dtype, .shape = fact->shape, .contents = fact->contents};
    if (node_is_placeholder(port.node)) fact->shape = node_declared_shape(port.node);
    return fact;
}

static bool can_hide(const Node *node, int32_t index)
{
    DType type = node_input_type(node, index);
    const Node *source = node->inputs[index].source;
    bool is_hidden = node_is_placeholder(source) && node_declared_shape(source).rank < 0;
    bool is_plain = type > DT_INVALID && type < DT_COUNT && dtype_kind(type) != KIND_HANDLE;
    return is_plain && !is_hidden && port_type(node_input(node, index)) != DT_INVALID;
}

static bool may_be_refused(const Node *node, bool once_hidden, Arena *arena, Error *why)
{
    const Fact **inputs = NEW_ARRAY(arena, const Fact *, node->data_count);
    for (int32_t i = 0; i < node->data_count; i++) {
        Fact *seen = as_the_importer_sees(node_input(node, i), arena);
        if (once_hidden && can_hide(node, i)) *seen = FACT_UNKNOWN(seen->dtype);
        inputs[i] = seen;
    }
    return evaluate_shapes(node, inputs, NEW_ARRAY(arena, Fact, node->output_count), arena, why) ==
           ST_INVALID;
}

static void hide_inputs(PassCtx *ctx, Node *node)
{
    const Attr *unknown = attr_of_shape(ctx->arena, "shape", SHAPE_UNKNOWN);
    const Attr *mark = attr_of_bool(ctx->arena, HIDES_SHAPE, true);
    for (int32_t i = 0; i < node->data_count; i++) {
        if (!can_hide(node, i)) continue;
        const Attr *type = model_dtype_attr(ctx->model, node_input_type(node, i));
        NodeSpec spec = {OP_PlaceholderWithDefault, PORTS(node_input(node, i)), ATTRS(type, unknown, mark)};
        Node *veil = build_node(ctx->rw, node, "unchecked", spec);
        rewrite_move_use(ctx->rw, &node->inputs[i], port_of(veil, 0));
    }
}

static bool has_dead_node(const Graph *graph)
{
    if (!graph->may_have_dead_nodes) return false;
    FOR_EACH_NODE(node, graph)
        if (node->flags & NODE_DEAD) return true;
    return false;
}

Status guard_import(PassCtx *ctx)
{
    infer_facts(ctx->graph);
    if (has_dead_node(ctx->graph)) infer_facts_in_every_branch(ctx->graph);
    if (!ctx->graph->may_have_failing_nodes) return ST_OK;
    bool has_begun = false;
    FOR_EACH_NODE(node, ctx->graph) {
        Error why;
        if (!(node->flags & NODE_FAILS)) continue;
        /* One that fails whatever its inputs are was refused before, too. */
        if (may_be_refused(node, true, ctx->scratch, &why) ||
            !may_be_refused(node, false, ctx->scratch, &why))
            continue;
        if (!has_begun) journal_begin(ctx->journal, "import-guard", ctx->graph);
        has_begun = true;
        hide_inputs(ctx, node);
        pass_remark(ctx, node,
                    "it fails when it runs, so its inputs are hidden from TensorFlow's importer: %s",
                    why.message);
        rewrite_commit(ctx->rw, "hide-shapes", node);
    }
    return ctx->rw->status;
}
