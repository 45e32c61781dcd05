#include "passes/outputs.h"

/* Each output gets an Identity that waits for the node if it must, and that is bypassed where it can be. */
bool hand_over_outputs(PassCtx *ctx, Node *node, const Node *holder, int32_t first)
{
    if (node_is_named(node)) return false;
    VEC(Edge *) uses = {0};
    FOR_EACH_USE(use, node)
        if (!edge_is_control(use)) VEC_PUSH(ctx->scratch, &uses, use);
    if (uses.count == 0 || node_output_type(node, 0) == DT_INVALID) return false;

    Node **stand_ins = NEW_ARRAY(ctx->scratch, Node *, node->output_count);
    for (size_t i = 0; i < uses.count; i++) {
        int32_t index = uses.items[i]->port;
        if (!stand_ins[index]) {
            AttrList type = ATTRS(attr_of_type(ctx->arena, "T", dtype_base(node_output_type(node, index))));
            NodeSpec spec = {OP_Identity, PORTS(node_input(holder, first + index)), type};
            stand_ins[index] = build_node(ctx->rw, node, "output", spec);
            rewrite_depend(ctx->rw, stand_ins[index], control_of(node));
        }
        rewrite_move_use(ctx->rw, uses.items[i], port_of(stand_ins[index], 0));
    }
    for (int32_t i = 0; i < node->output_count; i++)
        if (stand_ins[i]) rewrite_bypass(ctx->rw, stand_ins[i]);
    return true;
}

bool declare_output_shapes(PassCtx *ctx, Node *node, const char *attr_name, ShapeNarrower narrows)
{
    const Attr *old = attrs_find(node->attrs, str_of(attr_name));
    if (!old || old->kind != ATTR_SHAPE || !old->is_list || old->count != (size_t)node->output_count)
        return false;
    Shape *shapes = arena_copy(ctx->scratch, old->shapes, old->count, sizeof(Shape));
    bool changed = false;
    for (int32_t i = 0; i < node->output_count; i++) {
        Shape narrower;
        if (!narrows(ctx->arena, shapes[i], port_fact(port_of(node, i))->shape, &narrower)) continue;
        shapes[i] = narrower;
        changed = true;
    }
    if (changed)
        rewrite_set_attr(ctx->rw, node,
                         attr_make_list(ctx->arena, old->name, ATTR_SHAPE, shapes, old->count));
    return changed;
}
