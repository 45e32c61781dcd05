#include "graph/ir/node_traits.h"

bool node_input_is_among(const Node *node, int32_t index, Inputs inputs)
{
    if (index < 0 || index >= node->data_count) return false;
    switch (inputs) {
    case NO_INPUT: return false;
    case INPUT_0:
    case INPUT_1:
    case INPUT_2: return index == (int32_t)inputs - INPUT_0;
    case LAST_INPUT: return index == node->data_count - 1;
    case ALL_BUT_FIRST: return index > 0;
    case ALL_BUT_LAST: return index < node->data_count - 1;
    case ALL_INPUTS: break;
    }
    return true;
}

int32_t node_first_input_among(const Node *node, Inputs inputs)
{
    if (inputs == LAST_INPUT) return node->data_count - 1;
    for (int32_t index = 0; index <= INPUT_2 - INPUT_0; index++)
        if (node_input_is_among(node, index, inputs)) return index;
    return -1;
}

static bool has_channels_first(const Node *node)
{
    return str_starts_with(node_attr_string(node, "data_format"), STR("NC"));
}

int node_channel_axis(const Node *node, int rank)
{
    Axes axes = node_row(node)->axes;
    if (rank < 1 || (axes != AXES_IMAGE && axes != AXES_VECTOR)) return -1;
    return rank > 1 && has_channels_first(node) ? 1 : rank - 1;
}

int node_batch_rank(const Node *node, int rank)
{
    switch (node_row(node)->axes) {
    case AXES_IMAGE: return rank > 1 && !node_attr_bool(node, "is_training");
    case AXES_VECTOR: return rank > 1 ? rank - 1 : 0;
    case AXES_MATRIX: return rank > 2 ? rank - 2 : 0;
    case AXES_UNSTATED: break;
    }
    return 0;
}

bool node_depends_on_position(const Node *node)
{
    if (node_family(node) == FAMILY_IDENTITY || node->data_count == 0) return false;
    DType from = node_input_type(node, node->data_count - 1), to = node_output_type(node, 0);
    if (dtype_kind(from) == KIND_COMPLEX || dtype_kind(to) == KIND_COMPLEX) return true;
    return dtype_rounds(from) &&
           (!node_has_trait(node, TRAIT_EXACT) || node_has_float_trait(node, FLOAT_POSITIONAL));
}

bool attr_ints_are_all(const Node *node, const char *list, int64_t value)
{
    const Attr *attr = node_attr_list(node, list, ATTR_INT);
    for (size_t i = 0; i < attr->count; i++)
        if (attr->ints[i] != value) return false;
    return true;
}

const char *flip_attr_name(const Node *product, int32_t input)
{
    if (node_is(product, OP_MatMul)) return input ? "transpose_b" : "transpose_a";
    return input ? "adj_y" : "adj_x";
}

bool operand_is_flipped(const Node *product, int32_t input)
{
    return node_attr_bool(product, flip_attr_name(product, input));
}
