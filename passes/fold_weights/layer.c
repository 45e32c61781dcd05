/* Finds the channels of each kind of layer, in its input, its output and its weights. */
#include "passes/fold_weights/layer.h"

bool node_is_layer(const Node *node)
{
    Family family = node_family(node);
    return family == FAMILY_CONVOLUTION || family == FAMILY_DEPTHWISE ||
           family == FAMILY_TRANSPOSED_CONVOLUTION || family == FAMILY_MATRIX_PRODUCT ||
           family == FAMILY_EINSUM;
}

static int64_t count_from(Shape shape, int first)
{
    return shape_count((Shape){shape.rank - first, shape.dims + first});
}

/* The side whose channels are `rank` axes of the weights, from `first` on. */
static Side side_at(Shape weights, int first, int rank, int inner, int tensor_rank)
{
    Side side = {.channels = {.rank = rank, .inner = inner, .tensor_rank = tensor_rank}};
    memcpy(side.channels.dims, weights.dims + first, (size_t)rank * sizeof(Dim));
    side.run = count_from(weights, first + rank);
    int64_t count = count_from(weights, first) / side.run;
    side.channels.count = rank > 0 && count <= MAX_CHANNELS ? count : 0;
    return side;
}

/* A grouped convolution has more channels on one side than its filter shows. */
static void forget_if_grouped(Side *side, Shape tensor)
{
    if (shape_dim(tensor, -1 - side->channels.inner) != side->channels.count) side->channels.count = 0;
}

static bool read_convolution(Layer *layer)
{
    Node *node = layer->node;
    Shape filter = input_shape(node, 1);
    int rank = node_row(node)->spatial_rank + 2;
    if (filter.rank != rank || shape_count(filter) < 1) return false;
    int inner = node_has_channels_first(node) ? rank - 2 : 0;
    Side leading = side_at(filter, rank - 2, 1, inner, rank);
    Side trailing = side_at(filter, rank - 1, 1, inner, rank);
    if (node_family(node) == FAMILY_TRANSPOSED_CONVOLUTION) {
        *layer = (Layer){.node = node, .data = 2, .weights = 1, .in = trailing, .out = leading};
        forget_if_grouped(&layer->out, output_shape(node));
        return true;
    }
    layer->in = leading;
    layer->out = trailing;
    if (node_family(node) == FAMILY_DEPTHWISE) {
        layer->out = side_at(filter, rank - 2, 2, inner, rank);
        layer->out.channels.rank = 1;
        layer->out.channels.dims[0] = layer->out.channels.count;
    }
    forget_if_grouped(&layer->in, input_shape(node, 0));
    Str padding = node_attr_string(node, "padding");
    bool is_pointwise = shape_count(filter) == count_from(filter, rank - 2);
    layer->sums_every_weight = str_is(padding, "VALID") || (str_is(padding, "SAME") && is_pointwise);
    return true;
}

/* Weights on the right make the last axis the channels, and weights on the left the one before it. */
static bool read_product(Layer *layer)
{
    Node *node = layer->node;
    if (port_value(node_input(node, 0))) *layer = (Layer){.node = node, .data = 1, .weights = 0};
    Shape weights = input_shape(node, layer->weights);
    if (weights.rank < 2 || shape_count(weights) < 1) return false;
    bool outputs_last = (layer->weights == 1) != operand_is_flipped(node, layer->weights);
    int data_inner = (layer->data == 1) != operand_is_flipped(node, layer->data);
    layer->out = side_at(weights, weights.rank - 2 + outputs_last, 1, layer->data,
                         (int)max_i64(output_shape(node).rank, 2));
    layer->in = side_at(weights, weights.rank - 1 - outputs_last, 1, data_inner,
                        (int)max_i64(input_shape(node, layer->data).rank, 2));
    layer->sums_every_weight = weights.rank == 2;
    return true;
}

static bool has_label(Str labels, char label)
{
    return labels.size && memchr(labels.data, label, labels.size);
}

/* The last labels of `tensor` that run side by side in the weights too, and that `third` lacks. */
static Side einsum_side(Shape weights, Str weight_labels, Str tensor, Str third, int tensor_rank)
{
    const char *last =
        tensor.size ? memchr(weight_labels.data, tensor.data[tensor.size - 1], weight_labels.size) : NULL;
    int end = last ? (int)(last - weight_labels.data) + 1 : 0;
    int rank = 0;
    while (rank < end && (size_t)rank < tensor.size) {
        char label = tensor.data[tensor.size - 1 - (size_t)rank];
        if (label != weight_labels.data[end - 1 - rank] || has_label(third, label)) break;
        rank++;
    }
    return side_at(weights, end - rank, rank, 0, (int)max_i64(tensor_rank, rank));
}

static bool are_distinct_letters(Str labels)
{
    for (size_t i = 0; i < labels.size; i++)
        if (labels.data[i] == '.' || has_label((Str){labels.data, i}, labels.data[i])) return false;
    return true;
}

static bool read_einsum(Layer *layer)
{
    Node *node = layer->node;
    if (node->data_count != 2) return false;
    Shape weights = input_shape(node, 1);
    Str rest = node_attr_string(node, "equation");
    Str data_labels = str_split(&rest, ',');
    Str weight_labels = str_split(&rest, '-');
    if (!str_starts_with(rest, STR(">")) || shape_count(weights) < 1) return false;
    if (weight_labels.size != (size_t)weights.rank || !are_distinct_letters(weight_labels)) return false;
    Str output_labels = str_drop(rest, 1);
    layer->out = einsum_side(weights, weight_labels, output_labels, data_labels, output_shape(node).rank);
    layer->in = einsum_side(weights, weight_labels, data_labels, output_labels, input_shape(node, 0).rank);
    return true;
}

bool read_layer(Node *node, Layer *layer)
{
    if (!node_is_layer(node) || (node->flags & NODE_DEAD) || !computed_by(port_of(node, 0))) return false;
    /* A known result is constant-fold's, and rescaling would make that knowledge false. */
    if (!dtype_is_float(output_type(node)) || port_fact(port_of(node, 0))->value) return false;
    *layer = (Layer){.node = node, .data = 0, .weights = 1};
    if (node_family(node) == FAMILY_EINSUM) return read_einsum(layer);
    if (node_family(node) != FAMILY_MATRIX_PRODUCT) return read_convolution(layer);
    /* BatchMatMulV3 may widen its operands. */
    return node_input_type(node, 0) == output_type(node) && node_input_type(node, 1) == output_type(node) &&
           read_product(layer);
}
