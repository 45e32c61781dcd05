/* Writes matrix products in the forms that TensorFlow runs fastest. Sound because sums of products are only
 * regrouped. */
#include "passes/products/products.h"

#include "passes/registry.h"

bool is_float_product(Node *node)
{
    if (!computed_by(port_of(node, 0)) || node->data_count != 2 || (node->flags & (NODE_DEAD | NODE_FAILS)))
        return false;
    for (int32_t i = 0; i < 2; i++)
        if (node_input_type(node, i) != output_type(node) || input_shape(node, i).rank == RANK_UNKNOWN)
            return false;
    return dtype_regroups(output_type(node)) && output_shape(node).rank != RANK_UNKNOWN &&
           !port_value(port_of(node, 0));
}

static const Rule rules[] = {
    {OP_UNKNOWN, "merged-layers", merge_layers},
    {OP_UNKNOWN, "product-order", reorder_products},
    {OP_UNKNOWN, "plain-product", plan_contraction},
    {OP_UNKNOWN, "fused-bias", fuse_bias},
};

static bool is_product(const Node *node)
{
    Family family = node_family(node);
    return family == FAMILY_MATRIX_PRODUCT || family == FAMILY_EINSUM || node_is(node, OP_Conv2D) ||
           family == FAMILY_DEPTHWISE;
}

static Status run(PassCtx *ctx)
{
    return apply_rules_where(ctx, rules, COUNT(rules), is_product);
}

const Pass pass_products = {.name = "products",
                            .help =
                                "regroup matrix products, and write them in the forms that TensorFlow fuses",
                            .level = 3,
                            .needs_facts = true,
                            .comes_last = true,
                            .needs_op = is_product,
                            .run = run};
