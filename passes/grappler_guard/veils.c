/* The nodes that the guards add. Grappler knows nothing of a veil's value, and follows no path through a
 * barrier. */
#include "passes/grappler_guard/guard.h"

void guard_begin(Guard *guard)
{
    if (!guard->has_begun) journal_begin(guard->ctx->journal, "grappler-guard", guard->ctx->graph);
    guard->has_begun = true;
}

/* Of the edges from `source`, those from `first` up to `limit`. */
static void put_veil(Guard *guard, Edge *first, const Edge *limit, Port source, Shape declared,
                     const char *rule)
{
    Rewriter *rw = guard->ctx->rw;
    DType type = port_type(source);
    if (type == DT_INVALID || dtype_kind(dtype_base(type)) == KIND_HANDLE) return;
    guard_begin(guard);
    Port veil = build_veil(rw, first->user, "apart", source, declared);
    for (Edge *edge = first; edge < limit; edge++)
        if (port_equal(edge_source(edge), source)) rewrite_move_use(rw, edge, veil);
    rewrite_commit(rw, rule, first->user);
}

void veil_from(Guard *guard, Node *user, int32_t first, Port source, const char *rule)
{
    put_veil(guard, user->inputs + first, user->inputs + user->data_count, source, port_fact(source)->shape,
             rule);
}

void veil_edge(Guard *guard, Edge *edge, const char *rule)
{
    put_veil(guard, edge, edge + 1, edge_source(edge), port_fact(edge_source(edge))->shape, rule);
}

void veil_edge_and_shape(Guard *guard, Edge *edge, const char *rule)
{
    put_veil(guard, edge, edge + 1, edge_source(edge), SHAPE_UNKNOWN, rule);
}

Port build_token(Guard *guard, Node *source)
{
    Arena *arena = guard->ctx->arena;
    guard_begin(guard);
    const Attr *value = attr_of_tensor(arena, "value", tensor_scalar_int(arena, DT_BOOL, true));
    return port_of(build_node(guard->ctx->rw, source, "token",
                              (NodeSpec){OP_Const, PORTS(control_of(source)), ATTRS(value)}),
                   0);
}

Port veiled_control(Guard *guard, Node *user, Node *source)
{
    return control_of(
        build_veil(guard->ctx->rw, user, "after", build_token(guard, source), SHAPE_SCALAR).node);
}

void put_barrier(Guard *guard, Port from, Port value, const char *rule)
{
    PassCtx *ctx = guard->ctx;
    guard_begin(guard);
    AttrList attrs = ATTRS(attr_of_type(ctx->arena, "T", port_type_by_use(value)),
                           attr_of_bool(ctx->arena, HIDES_PATH, true));
    Node *barrier = build_node(ctx->rw, from.node, "barrier", (NodeSpec){OP_Merge, PORTS(value), attrs});
    Port to = from.index == CONTROL_PORT ? control_of(barrier) : port_of(barrier, 0);
    for (Edge *use = from.node->uses, *next = NULL; use; use = next) {
        next = use->next_use;
        if (use->port == from.index && !node_is_barrier(use->user) && use->user != value.node)
            rewrite_move_use(ctx->rw, use, to);
    }
    rewrite_commit(ctx->rw, rule, from.node);
}
