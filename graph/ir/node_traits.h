/* What an op's row says of one node. */
#ifndef GRAPHOPT_GRAPH_IR_NODE_TRAITS_H
#define GRAPHOPT_GRAPH_IR_NODE_TRAITS_H

#include "graph/ir/node.h"

static inline const OpDef *node_row(const Node *node)
{
    return node->op->def;
}

static inline Family node_family(const Node *node)
{
    return node_row(node)->family;
}

static inline bool node_has_float_trait(const Node *node, FloatTrait trait)
{
    return node_row(node)->floats & trait;
}

/* Whether data input `index` is one of `inputs`; and the first that is, or -1. */
bool node_input_is_among(const Node *node, int32_t index, Inputs inputs);
int32_t node_first_input_among(const Node *node, Inputs inputs);

static inline bool node_moves_input(const Node *node, int32_t index)
{
    return node_input_is_among(node, index, node_row(node)->moves);
}

/* For a main input of this rank: the axis of the channels, or -1; and how many leading axes are batches,
 * along which the op treats each entry by itself. */
int node_channel_axis(const Node *node, int rank);
int node_batch_rank(const Node *node, int rank);

/* Whether a matrix product transposes that input, and the name of the attribute that says so. */
bool operand_is_flipped(const Node *product, int32_t input);
const char *flip_attr_name(const Node *product, int32_t input);

/* For strides, dilations and the like. True of an empty list. */
bool attr_ints_are_all(const Node *node, const char *list, int64_t value);

/* Whether the bits of an elementwise result can depend on where the element lies in its tensor. */
bool node_depends_on_position(const Node *node);

#endif
