/* A node that always fails does no harm in a branch that is never taken, and kernels take forms that shape
 * functions do not. But TensorFlow infers shapes when it imports a graph, and refuses the whole graph for
 * such a node once rewrites let it see the shapes. Likewise it refuses a feed that contradicts an inferred
 * shape. A PlaceholderWithDefault of unknown shape hides them again. Sound because that passes its input on.
 */
#include "passes/import_guard.h"

#include "eval/evaluate.h"
#include "eval/import_view.h"
#include "eval/infer.h"
#include "graph/flow/order.h"

static bool is_fed_inside(const Node *node)
{
    return node_is_fed(node) && !node_is_placeholder(node) && node->output_count > 0;
}

static bool any_node(const Graph *graph, bool (*holds)(const Node *node))
{
    FOR_EACH_NODE(node, graph)
        if (holds(node)) return true;
    return false;
}

Map feedable_shapes(Graph *graph, Arena *arena)
{
    Map shapes = {.arena = arena};
    if (!any_node(graph, is_fed_inside)) return shapes;
    ImportView view = import_view_new(graph, arena);
    NodeList order = graph_order(graph);
    for (size_t i = 0; i < order.count; i++) {
        Node *node = order.items[i];
        Error ignored;
        (void)import_view_add(&view, node, import_view_inputs(&view, node), &ignored);
        if (is_fed_inside(node)) *map_slot(&shapes, node->name) = view.outputs[node->id];
    }
    return shapes;
}

static bool says_more(Shape shape, Shape other)
{
    if (shape.rank == RANK_UNKNOWN || shape.rank != other.rank) return shape.rank != RANK_UNKNOWN;
    for (int axis = 0; axis < shape.rank; axis++)
        if (dim_is_known(shape.dims[axis]) && shape.dims[axis] != other.dims[axis]) return true;
    return false;
}

/* Where none of these holds, the importer knows no more than the facts do, and is content with them. */
static bool is_suspect(const Node *node, Arena *arena)
{
    if ((node->flags & (NODE_DEAD | NODE_FAILS)) || is_fed_inside(node)) return true;
    for (int32_t i = 0; node->facts && i < node->output_count; i++)
        if (says_more(hinted_shape(node, i), node->facts[i].shape) ||
            says_more(stated_shape(node, i), node->facts[i].shape))
            return true;
    const OpDef *row = node_row(node);
    if ((!row->import_form && !row->import_check) || !(node->flags & NODE_WELL_TYPED)) return false;
    const Fact **inputs = NEW_ARRAY(arena, const Fact *, node->data_count);
    for (int32_t i = 0; i < node->data_count; i++) inputs[i] = input_fact(node, i);
    Error ignored;
    return evaluate_import(node, inputs, arena, &ignored) != ST_OK;
}

static bool has_suspect(const Graph *graph)
{
    Arena scratch = {0};
    bool found = false;
    FOR_EACH_NODE(node, graph) {
        found = is_suspect(node, &scratch);
        if (found) break;
        if (node_row(node)->import_form || node_row(node)->import_check) arena_reset(&scratch);
    }
    arena_free(&scratch);
    return found;
}

typedef struct Guard {
    PassCtx *ctx;
    const Map *feedable;
    ImportView view;
    bool has_begun;
} Guard;

/* Adds the node to the view, and says whether anything is wrong with it there. */
static bool is_exposed(Guard *g, Node *node, const Fact *const *inputs, Error *why)
{
    if (import_view_add(&g->view, node, inputs, why) != ST_OK) return true;
    const Fact *before =
        is_fed_inside(node) && !node->graph->function ? map_get(g->feedable, node->name) : NULL;
    for (int32_t i = 0; before && i < node->output_count; i++) {
        Port port = port_of(node, i);
        if (!port_is_fed(port) || !says_more(import_view_fact(&g->view, port)->shape, before[i].shape))
            continue;
        error_set(why, "it could no longer be fed every shape");
        return true;
    }
    return false;
}

static bool can_hide(const Node *node, int32_t index)
{
    DType type = node_input_type(node, index);
    const Node *source = node->inputs[index].source;
    bool is_hidden = node_is_placeholder(source) && node_declared_shape(source).rank < 0;
    bool is_plain = type > DT_INVALID && type < DT_COUNT && dtype_kind(type) != KIND_HANDLE;
    return is_plain && !is_hidden && port_type(node_input(node, index)) != DT_INVALID;
}

static void hide_inputs(Guard *g, Node *node, const Fact *const *hidden)
{
    PassCtx *ctx = g->ctx;
    const Attr *mark = attr_of_bool(ctx->arena, HIDES_SHAPE, true);
    for (int32_t i = 0; i < node->data_count; i++) {
        if (!can_hide(node, i)) continue;
        const Attr *type = model_dtype_attr(ctx->model, node_input_type(node, i));
        const Attr *shape = attr_of_shape(ctx->arena, "shape", hidden[i]->shape);
        NodeSpec spec = {OP_PlaceholderWithDefault, PORTS(node_input(node, i)), ATTRS(type, shape, mark)};
        Node *veil = build_node(ctx->rw, node, "unchecked", spec);
        rewrite_move_use(ctx->rw, &node->inputs[i], port_of(veil, 0));
    }
}

static void guard_node(Guard *g, Node *node)
{
    Error why, ignored;
    const Fact **inputs = import_view_inputs(&g->view, node);
    if (!is_exposed(g, node, inputs, &why)) return;
    const Fact **hidden = import_view_inputs(&g->view, node);
    for (int32_t i = 0; i < node->data_count; i++)
        if (can_hide(node, i)) hidden[i] = hidden_from_importer(node, i, inputs[i], g->view.arena);
    /* One that is refused whatever its inputs are was refused before, too. */
    if (is_exposed(g, node, hidden, &ignored)) return;
    if (!g->has_begun) journal_begin(g->ctx->journal, "import-guard", g->ctx->graph);
    g->has_begun = true;
    hide_inputs(g, node, hidden);
    pass_remark(g->ctx, node, "its inputs are hidden from TensorFlow's importer: %s", why.message);
    rewrite_commit(g->ctx->rw, "hide-shapes", node);
}

static void drop_refuted_hints(Guard *g, Node *node)
{
    for (int32_t i = 0; i < node->output_count; i++) {
        Shape both, seen = import_view_fact(&g->view, port_of(node, i))->shape;
        if (!shape_unify(g->view.arena, seen, hinted_shape(node, i), &both))
            rewrite_drop_attr(g->ctx->rw, node, STR("_output_shapes"));
    }
}

Status guard_import(PassCtx *ctx, const Map *feedable)
{
    infer_facts(ctx->graph);
    if (!has_suspect(ctx->graph)) return ST_OK;
    Guard g = {ctx, feedable, import_view_new(ctx->graph, ctx->scratch), false};
    NodeList order = graph_order(ctx->graph);
    order.items = arena_copy(ctx->scratch, (const void *)order.items, order.count, sizeof(Node *));
    for (size_t i = 0; i < order.count; i++) {
        Node *node = order.items[i];
        if (node_is_removed(node)) continue;
        guard_node(&g, node);
        drop_refuted_hints(&g, node);
    }
    return ctx->rw->status;
}
