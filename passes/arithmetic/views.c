/* Views, which change a tensor's shape but not the order of its elements, and transposes. No element is
 * computed with, so these rules are exact. */
#include "passes/arithmetic/rules.h"

/* The operand of a Reshape to `shape`. One unknown size can be left to -1, unless another one is 0. */
static bool spell_shape(Shape shape, Ints *sizes)
{
    int unknown = 0;
    bool is_empty = false;
    sizes->count = shape.rank;
    for (int i = 0; i < shape.rank; i++) {
        if (shape.dims[i] > INT32_MAX) return false;
        unknown += !dim_is_known(shape.dims[i]);
        is_empty |= shape.dims[i] == 0;
        sizes->at[i] = dim_is_known(shape.dims[i]) ? shape.dims[i] : -1;
    }
    return shape.rank != RANK_UNKNOWN && unknown <= !is_empty;
}

static bool reshape_to_constant(PassCtx *ctx, Node *view, Port source)
{
    Ints sizes;
    if (!spell_shape(output_shape(view), &sizes)) return false;
    Port shape = build_int_vector(ctx->rw, view, "shape", DT_I32, sizes.at, sizes.count);
    return replace_with(ctx, view, OP_Reshape, PORTS(source, shape));
}

/* Beside a 0, what -1 stands for depends on the other sizes of the input, and not only on their product. */
static bool keeps_its_operand(const Node *view, Shape shape)
{
    return node_is(view, OP_Reshape) &&
           (shape_count(shape) > 0 || same_but_for_ones(shape, input_shape(view, 0)) ||
            !may_guess_beside_zero(node_input(view, 1)));
}

bool can_reshape_from(Node *view, Shape shape)
{
    Ints sizes;
    return keeps_its_operand(view, shape) || shape_same(shape, output_shape(view)) ||
           spell_shape(output_shape(view), &sizes);
}

bool reshape_from(PassCtx *ctx, Node *view, Port source)
{
    Shape shape = port_fact(source)->shape;
    if (shape_same(shape, output_shape(view))) return forward_to(ctx, view, source);
    if (!keeps_its_operand(view, shape) && reshape_to_constant(ctx, view, source)) return true;
    return change_input(ctx, view, 0, source);
}

static bool drop_idle_view(PassCtx *ctx, Node *node)
{
    Port source = node_input(node, 0);
    return node_is_view(node) && ports_have_same_shape(port_of(node, 0), source) &&
           forward_to(ctx, node, source);
}

/* Only the last shape of a chain of views matters. */
static bool merge_views(PassCtx *ctx, Node *node)
{
    if (!node_is_view(node)) return false;
    Node *inner = computed_by(node_input(node, 0));
    if (!inner || !node_is_view(inner)) return false;
    Port source = node_input(inner, 0);
    if (ports_have_same_shape(port_of(node, 0), source)) return forward_to(ctx, node, source);
    if (!node_is(node, OP_Reshape) && !node_sole_use(inner)) return false;
    return can_reshape_from(node, input_shape(inner, 0)) && reshape_from(ctx, node, source);
}

/* A computed shape with one unknown size, as in a flatten that keeps the batch, is a constant with -1. */
static bool make_shape_constant(PassCtx *ctx, Node *reshape)
{
    return !port_value(node_input(reshape, 1)) && reshape_to_constant(ctx, reshape, node_input(reshape, 0));
}

/* Squeeze(ExpandDims(x, a), [a]) is x, whatever its rank. */
static bool cancel_expansion(PassCtx *ctx, Node *squeeze)
{
    const Node *expand = operand_of(squeeze, 0, OP_ExpandDims);
    const Attr *axes = node_attr_list(squeeze, "squeeze_dims", ATTR_INT);
    int64_t axis;
    return expand && axes->count == 1 && port_int(node_input(expand, 1), &axis) && axis == axes->ints[0] &&
           forward_to(ctx, squeeze, node_input(expand, 0));
}

static bool is_reduction(const Node *node)
{
    return node_family(node) == FAMILY_REDUCTION;
}

/* Operands of one shape were not broadcast, whatever that shape is. */
static bool lists_no_axes(Port axes)
{
    const Node *args = computed_with(axes, OP_BroadcastGradientArgs);
    return shape_count(port_fact(axes)->shape) == 0 ||
           (args && port_equal(node_input(args, 0), node_input(args, 1)));
}

static bool drop_empty_reduction(PassCtx *ctx, Node *node)
{
    return is_reduction(node) && lists_no_axes(node_input(node, 1)) &&
           forward_to(ctx, node, node_input(node, 0));
}

/* The shape that a reduction would have with the other value of keep_dims. */
static bool toggled_shape(const Node *reduction, Dim *dims, Shape *shape)
{
    Shape input = input_shape(reduction, 0);
    bool is_reduced[MAX_RANK] = {false};
    Ints axes;
    if (input.rank == RANK_UNKNOWN || !port_ints(node_input(reduction, 1), &axes)) return false;
    for (int i = 0; i < axes.count; i++) {
        if (!normalize_axis(input.rank, &axes.at[i])) return false;
        is_reduced[axes.at[i]] = true;
    }
    bool keeps = !node_attr_bool(reduction, "keep_dims");
    *shape = (Shape){0, dims};
    for (int i = 0; i < input.rank; i++)
        if (keeps || !is_reduced[i]) dims[shape->rank++] = is_reduced[i] ? 1 : input.dims[i];
    return true;
}

/* A view that restores or drops the reduced axes is what keep_dims does. */
static bool toggle_keep_dims(PassCtx *ctx, Node *view)
{
    if (!is_reduction(view->inputs[0].source) || !node_is_view(view)) return false;
    Node *reduction = computed_by(node_input(view, 0));
    Dim dims[MAX_RANK];
    Shape shape;
    if (!reduction || !node_sole_use(reduction) || !toggled_shape(reduction, dims, &shape)) return false;
    if (!shape_same(shape, output_shape(view))) return false;
    const Attr *keep_dims = attr_of_bool(ctx->arena, "keep_dims", !node_attr_bool(reduction, "keep_dims"));
    Ports inputs = PORTS(node_input(reduction, 0), node_input(reduction, 1));
    rewrite_replace(ctx->rw, view, (NodeSpec){reduction->op->code, inputs, ATTRS(keep_dims)});
    return true;
}

static bool is_identity_order(const Ints *order)
{
    for (int i = 0; i < order->count; i++)
        if (order->at[i] != i) return false;
    return true;
}

static bool compose_orders(const Node *first, const Node *second, Ints *order)
{
    Ints inner;
    if (!port_ints(node_input(first, 1), &inner) || !port_ints(node_input(second, 1), order)) return false;
    if (inner.count != order->count) return false;
    for (int i = 0; i < order->count; i++) {
        if (order->at[i] < 0 || order->at[i] >= inner.count) return false;
        order->at[i] = inner.at[order->at[i]];
    }
    return true;
}

bool transposes_cancel(const Node *first, const Node *second)
{
    Ints order;
    return compose_orders(first, second, &order) && is_identity_order(&order);
}

static bool drop_idle_transpose(PassCtx *ctx, Node *node)
{
    Ints order;
    return port_ints(node_input(node, 1), &order) && is_identity_order(&order) &&
           forward_to(ctx, node, node_input(node, 0));
}

static bool merge_transposes(PassCtx *ctx, Node *node)
{
    Node *inner = operand_of(node, 0, OP_Transpose);
    Ints order;
    if (!inner || !compose_orders(inner, node, &order)) return false;
    if (is_identity_order(&order)) return forward_to(ctx, node, node_input(inner, 0));
    if (!node_sole_use(inner)) return false;
    DType type = port_type(node_input(node, 1));
    Port merged = build_int_vector(ctx->rw, node, "perm", type, order.at, order.count);
    return replace_with(ctx, node, OP_Transpose, PORTS(node_input(inner, 0), merged));
}

static bool drop_idle_reverse(PassCtx *ctx, Node *node)
{
    Ints axes;
    if (!port_ints(node_input(node, 1), &axes)) return false;
    for (int i = 0; i < axes.count; i++)
        if (shape_dim(input_shape(node, 0), axes.at[i]) != 1) return false;
    return forward_to(ctx, node, node_input(node, 0));
}

/* A check of a shape that is already known to fit. */
static bool drop_proven_shape_check(PassCtx *ctx, Node *node)
{
    Shape wanted = node_attr_shape(node, "shape");
    Shape shape = input_shape(node, 0);
    if (wanted.rank != RANK_UNKNOWN && wanted.rank != shape.rank) return false;
    for (int i = 0; i < wanted.rank; i++)
        if (dim_is_known(wanted.dims[i]) && wanted.dims[i] != shape.dims[i]) return false;
    return forward_to(ctx, node, node_input(node, 0));
}

static const Rule rules[] = {
    {OP_UNKNOWN, "idle-view", drop_idle_view},
    {OP_UNKNOWN, "view-of-view", merge_views},
    {OP_UNKNOWN, "empty-reduction", drop_empty_reduction},
    {OP_UNKNOWN, "keep-dims", toggle_keep_dims},
    {OP_Reshape, "constant-reshape", make_shape_constant},
    {OP_Squeeze, "squeeze-of-expand", cancel_expansion},
    {OP_Transpose, "idle-transpose", drop_idle_transpose},
    {OP_Transpose, "transpose-of-transpose", merge_transposes},
    {OP_ReverseV2, "idle-reverse", drop_idle_reverse},
    {OP_EnsureShape, "proven-shape", drop_proven_shape_check},
};
RULE_FAMILY(view_rules);
