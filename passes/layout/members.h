/* The nodes that can do their work with the axes of their tensors in any order. */
#ifndef GRAPHOPT_PASSES_LAYOUT_MEMBERS_H
#define GRAPHOPT_PASSES_LAYOUT_MEMBERS_H

#include "passes/draft.h"

/* TensorFlow's broadcasting kernels take no more. */
enum { MAX_LAYOUT_RANK = 5 };

/* New axis i is old axis order[i], and old axis a is new axis place[a]. */
typedef struct Layout {
    int rank;
    int64_t order[MAX_RANK], place[MAX_RANK];
} Layout;

bool can_change_layout(Node *node, int rank, Arena *arena);

/* For such a node: whether that input, or the result, follows the layout. An input may have a lower rank. */
bool input_has_layout(const Node *node, int32_t index);
bool result_has_layout(const Node *node);

/* The node's work on `inputs`, of which those that have a layout are in the new one. So is the result, if it
 * has one; otherwise it is the old result. `inputs` is overwritten. */
Port draft_in_layout(Draft *draft, const Node *node, const Layout *layout, Port *inputs);

#endif
