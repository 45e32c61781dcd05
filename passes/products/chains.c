/* (x A) B is x (A B), and either may be far less work. Between constant A and B there may be a bias. */
#include "passes/products/products.h"

static bool is_matrix_product(Node *node)
{
    return node && node_family(node) == FAMILY_MATRIX_PRODUCT && is_float_product(node);
}

static Factor factor_of(const Node *product, int32_t input)
{
    return (Factor){node_input(product, input), operand_is_flipped(product, input)};
}

/* Weights that apply to the last axis, as a matrix; or a factor without a node. */
static Factor channel_map(Draft *draft, Node *layer)
{
    Port weights = node_input(layer, 1);
    Shape shape = input_shape(layer, 1);
    if (node_is(layer, OP_Conv2D))
        return (Factor){.port = draft_reshape(
                            draft, weights,
                            (Shape){2, (const Dim[]){shape_count(shape) / shape.dims[3], shape.dims[3]}},
                            weights)};
    return factor_of(layer, 1);
}

static bool has_finite_weights(const Node *layer)
{
    return constant_behind(node_input(layer, 1)) && tensor_is_finite(constant_behind(node_input(layer, 1)));
}

/* The work of merging is done once, but constant-fold has a limit on it. */
static bool is_small_merge(const Node *first, Node *second)
{
    enum { MAX_MERGE_WORK = 1 << 27 };
    return (double)shape_count(input_shape(first, 1)) * (double)shape_dim(output_shape(second), -1) <=
           MAX_MERGE_WORK;
}

bool merge_layers(PassCtx *ctx, Node *layer)
{
    bool is_image = node_is(layer, OP_Conv2D);
    if (!is_float_product(layer) || !(is_image ? is_pointwise_convolution(layer) : is_matrix_product(layer)))
        return false;
    Node *sum = computed_for_one(node_input(layer, 0)), *first = sum;
    Port bias = {0};
    if (sum && sum->data_count == 2 && shape_dim(input_shape(layer, 0), -1) > 0)
        bias = added_bias(sum, 0, shape_dim(input_shape(layer, 0), -1));
    if (bias.node) first = computed_for_one(node_input(sum, 0));
    if (!first || !(is_image ? is_plain_convolution(first) : is_matrix_product(first)) ||
        (!is_image && (operand_is_flipped(layer, 0) || input_shape(first, 1).rank != 2 ||
                       input_shape(layer, 1).rank != 2)))
        return false;
    if (!constant_behind(node_input(first, 1)) || !constant_behind(node_input(layer, 1)) ||
        (bias.node && !constant_behind(bias)))
        return false;
    if (!is_small_merge(first, layer))
        return decline(ctx, "merged-layers", layer, "the weights are too large to merge");

    Draft draft = draft_new(ctx, "merged-layers", layer);
    draft.margin = 0.1;
    Factor second = channel_map(&draft, layer);
    Port merged = draft_product(&draft, channel_map(&draft, first), second), result;
    Dim channels = shape_dim(output_shape(layer), -1);
    if (is_image) {
        const Dim *window = input_shape(first, 1).dims;
        merged = draft_reshape(&draft, merged,
                               (Shape){4, (const Dim[]){window[0], window[1], window[2], channels}}, merged);
        result = draft_with_input(&draft, first, 1, merged);
    } else {
        result = draft_product(&draft, factor_of(first, 0), (Factor){.port = merged});
    }
    if (bias.node) {
        Port row = draft_reshape(&draft, bias,
                                 (Shape){2, (const Dim[]){1, shape_count(port_fact(bias)->shape)}}, bias);
        Port pushed = draft_product(&draft, (Factor){.port = row}, second);
        result =
            DRAFT(&draft, OP_BiasAdd, result, draft_reshape(&draft, pushed, (Shape){1, &channels}, pushed));
    }
    draft_replace(&draft, port_of(layer, 0), result);
    if (draft_gain(&draft) > 0 && !(has_finite_weights(first) && has_finite_weights(layer)))
        draft_fail(&draft, "a weight is not finite");
    return draft_apply(&draft);
}

static bool has_known_sizes(const Node *product)
{
    for (int32_t i = 0; i < 2; i++)
        if (shape_dim(input_shape(product, i), -1) < 1 || shape_dim(input_shape(product, i), -2) < 1)
            return false;
    return true;
}

/* The new inner product may be far larger than the old one for other sizes than the assumed, so all must be
 * known. */
bool reorder_products(PassCtx *ctx, Node *product)
{
    for (int32_t side = 0; side < 2 && is_matrix_product(product); side++) {
        Node *inner = computed_for_one(node_input(product, side));
        if (!is_matrix_product(inner) || operand_is_flipped(product, side)) continue;
        if (!has_known_sizes(inner) || !has_known_sizes(product))
            return decline(ctx, "product-order", product, "the sizes of the matrices are not known");
        Draft draft = draft_new(ctx, "product-order", product);
        draft.margin = 0.25;
        Factor a = factor_of(inner, 0), b = factor_of(inner, 1), other = factor_of(product, 1 - side);
        Port result = side == 0 ? draft_product(&draft, a, (Factor){.port = draft_product(&draft, b, other)})
                                : draft_product(&draft, (Factor){.port = draft_product(&draft, other, a)}, b);
        if (draft_apply_as(&draft, product, result)) return true;
    }
    return false;
}
