/* Tensors that only repeat a smaller one, and masks that keep everything. */
#include "passes/arithmetic/rules.h"

/* TensorFlow's elementwise kernels broadcast over at most this many axes. */
enum { MAX_BROADCAST_RANK = 5 };

static bool tiles_only_ones(const Node *tile)
{
    Shape shape = input_shape(tile, 0);
    for (int i = 0; i < shape.rank; i++) {
        Element multiple = fact_element(input_fact(tile, 1), i);
        if (shape.dims[i] != 1 && !(multiple.known && multiple.value == 1)) return false;
    }
    return shape.rank != RANK_UNKNOWN;
}

static bool only_prepends_ones(Node *view)
{
    Shape before = input_shape(view, 0);
    Shape after = output_shape(view);
    if (before.rank == RANK_UNKNOWN || after.rank < before.rank || after.rank >= IMAGE_RANK) return false;
    int added = after.rank - before.rank;
    for (int i = 0; i < after.rank; i++)
        if (!dim_same(after.dims[i], i < added ? 1 : before.dims[i - added])) return false;
    return true;
}

/* The input that the node's result is a broadcast of, or -1. */
static int32_t broadcast_input(Node *node)
{
    if (node_is(node, OP_Fill)) return input_shape(node, 1).rank == 0 ? 1 : -1;
    if (node_is(node, OP_BroadcastTo) || (node_is(node, OP_Tile) && tiles_only_ones(node))) return 0;
    return node_is_view(node) && only_prepends_ones(node) ? 0 : -1;
}

/* Whether `other` alone stretches `small` as far as `large` was stretched. */
static bool stretches_as_far(Shape small, Shape large, Shape other)
{
    if (small.rank == RANK_UNKNOWN || large.rank == RANK_UNKNOWN || other.rank == RANK_UNKNOWN) return false;
    if (large.rank > max_i64(small.rank, other.rank) || max_i64(large.rank, other.rank) > MAX_BROADCAST_RANK)
        return false;
    for (int axis = -large.rank; axis < 0; axis++) {
        Dim size = shape_dim(large, axis);
        Dim other_size = shape_dim(other, axis);
        bool is_unstretched = size == 1 || dim_same(size, shape_dim(small, axis));
        if (!is_unstretched && !dim_same(size, other_size) && other_size <= 1) return false;
    }
    return true;
}

/* Which of two equal zeros Maximum and Minimum pick depends on the kernel's path, as Pow's rounding does. */
static bool is_exact_however_broadcast(const Node *node)
{
    if (node_is(node, OP_Equal) || node_is(node, OP_NotEqual))
        return node_attr_bool(node, "incompatible_shape_error");
    DType type = port_type(node_input(node, 0));
    if (!dtype_rounds(type)) return true;
    return dtype_is_float(type) && node_has_trait(node, TRAIT_EXACT) && !node_is(node, OP_Maximum) &&
           !node_is(node, OP_Minimum);
}

static bool drop_broadcast(PassCtx *ctx, Node *node)
{
    if (!node_has_trait(node, TRAIT_BROADCASTS) || node->data_count != 2) return false;
    for (int32_t i = 0; i < 2; i++) {
        Node *large = node->inputs[i].source;
        int32_t input =
            large->data_count > 0 && computed_by(node_input(node, i)) ? broadcast_input(large) : -1;
        if (input < 0 || !is_exact_however_broadcast(node)) continue;
        Shape small = input_shape(large, input);
        if (stretches_as_far(small, output_shape(large), input_shape(node, 1 - i)) ||
            (small.rank == 0 && ports_have_same_shape(node_input(node, 0), node_input(node, 1))))
            return change_input(ctx, node, i, node_input(large, input));
    }
    return false;
}

static bool fill_with(PassCtx *ctx, Node *node, Port shape, double value)
{
    const Tensor *scalar = tensor_of_doubles(ctx->arena, output_type(node), SHAPE_SCALAR, &value);
    return replace_with(ctx, node, OP_Fill, PORTS(shape, build_const(ctx->rw, node, "value", scalar)));
}

/* The other operand of a binary node that has the scalar `value` on one side. */
static bool beside_scalar(const Node *node, double value, Port *other)
{
    for (int32_t i = 0; i < 2; i++) {
        if (input_shape(node, i).rank != 0 || !port_is_all(node_input(node, i), value)) continue;
        *other = node_input(node, 1 - i);
        return true;
    }
    return false;
}

/* The RandomUniform that `port` comes from, maybe through "* 1 + 0"; or NULL. */
static const Node *uniform_noise(Port port)
{
    const Node *sum = computed_by(port);
    if (sum && node_is_add(sum) && !beside_scalar(sum, 0, &port)) return NULL;
    const Node *product = computed_with(port, OP_Mul);
    if (product && !beside_scalar(product, 1, &port)) return NULL;
    Node *noise = port.node;
    if (!node_is(noise, OP_RandomUniform) || node_is_fed(noise) || (noise->flags & NODE_PINNED)) return NULL;
    return node_is_well_typed(noise) ? noise : NULL;
}

/* TensorFlow makes noise in [0, 1) by taking 1 from a float in [1, 2), so adding 1 again is exact. */
static bool fill_floored_mask(PassCtx *ctx, Node *floor)
{
    const Node *sum = computed_by(node_input(floor, 0));
    Port term;
    const Node *noise = sum && node_is_add(sum) && beside_scalar(sum, 1, &term) ? uniform_noise(term) : NULL;
    return noise && fill_with(ctx, floor, node_input(noise, 0), 1);
}

static bool fill_compared_mask(PassCtx *ctx, Node *comparison)
{
    if (input_shape(comparison, 1).rank != 0 || !port_is_all(node_input(comparison, 1), 0)) return false;
    const Node *noise = uniform_noise(node_input(comparison, 0));
    return noise && fill_with(ctx, comparison, node_input(noise, 0), 1);
}

static const Rule rules[] = {
    {OP_UNKNOWN, "implied-broadcast", drop_broadcast},
    {OP_Floor, "full-mask", fill_floored_mask},
    {OP_GreaterEqual, "full-mask", fill_compared_mask},
};
RULE_FAMILY(broadcast_rules);
