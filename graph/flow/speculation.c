#include "graph/flow/speculation.h"

#include "graph/ir/node_traits.h"

static bool can_broadcast(Shape a, Shape b)
{
    if (a.rank == 0 || b.rank == 0) return true;
    if (a.rank == RANK_UNKNOWN || b.rank == RANK_UNKNOWN) return false;
    for (int axis = 1; axis <= a.rank && axis <= b.rank; axis++) {
        Dim x = shape_dim(a, -axis), y = shape_dim(b, -axis);
        if (x != 1 && y != 1 && !dim_same(x, y)) return false;
    }
    /* TensorFlow's kernels do not broadcast in more dimensions. */
    return (a.rank <= 5 && b.rank <= 5) || shape_same(a, b);
}

/* The shape function has then seen all that such a kernel checks. */
static bool has_known_layout(const Node *node)
{
    for (int32_t i = 0; i < node->data_count; i++) {
        const Fact *input = input_fact(node, i);
        if (!shape_is_known(input->shape) || (!node_moves_input(node, i) && !input->value)) return false;
    }
    return node->facts && !(node->flags & NODE_FAILS);
}

bool node_is_harmless(const Node *node)
{
    if (node_lacks_kernel(node)) return false;
    if (node_has_trait(node, TRAIT_FAILS_ON_LAYOUT)) return has_known_layout(node);
    if (!node_has_trait(node, TRAIT_TOTAL)) return false;
    if (node_has_trait(node, TRAIT_FAILS_ON_INTEGERS) && !dtype_rounds(node_input_type(node, 0)))
        return false;
    for (int32_t i = 1; i < node->data_count && node_has_trait(node, TRAIT_BROADCASTS); i++)
        for (int32_t k = 0; k < i; k++)
            if (!can_broadcast(input_fact(node, k)->shape, input_fact(node, i)->shape)) return false;
    return true;
}
