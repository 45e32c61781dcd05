/* The rules of the products pass. */
#ifndef GRAPHOPT_PASSES_PRODUCTS_PRODUCTS_H
#define GRAPHOPT_PASSES_PRODUCTS_PRODUCTS_H

#include "passes/draft.h"

/* Whether it is a product of float32 or float64 tensors of known ranks, whose result is not known. */
bool is_float_product(Node *node);

bool merge_layers(PassCtx *ctx, Node *layer);
bool reorder_products(PassCtx *ctx, Node *product);
bool plan_contraction(PassCtx *ctx, Node *product);
bool fuse_bias(PassCtx *ctx, Node *product);

/* The constant that a node adds along the last axes of its input `data`, which they match; or one without a
 * node. */
Port added_bias(Node *node, int32_t data, int64_t count);

#endif
