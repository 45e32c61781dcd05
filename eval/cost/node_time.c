/* A node's time: a fixed part, its arithmetic by the weight in its row, and the bytes that its family moves.
 */
#include "eval/cost/constants.h"
#include "eval/cost/sizes.h"
#include "graph/calls/call.h"
#include "graph/ir/node_traits.h"
#include "ops/nn/equation.h"
#include "ops/work.h"

/* Eigen gathers a convolution's patches one element at a time unless the channels fill whole vectors. */
enum { VECTOR_ELEMENTS = 8 };

/* The product of the sizes from axis `first` up to `end`. */
static double extent(Shape shape, int first, int end)
{
    double product = 1;
    for (int axis = first < 0 ? 0 : first; axis < end && axis < shape.rank; axis++)
        product *= (double)shape.dims[axis];
    return product;
}

static double elements(const Fact *fact)
{
    return extent(fact->shape, 0, fact->shape.rank);
}

static double bytes(const Fact *fact)
{
    return elements(fact) * (double)dtype_size(fact->dtype);
}

static double input_bytes(const Node *node)
{
    double total = 0;
    for (int32_t i = 0; i < node->data_count; i++) total += bytes(input_fact(node, i));
    return total;
}

/* A copy of `part`, which lies in `whole` in runs that end at the last axis on which the two differ. */
static double copy_time(const Fact *part, const Fact *whole)
{
    int axis = part->shape.rank - 1;
    int other = whole->shape.rank - 1;
    for (; axis >= 0 && other >= 0 && part->shape.dims[axis] == whole->shape.dims[other]; other--) axis--;
    int outer_rank = axis + (part->shape.rank != whole->shape.rank);
    return (NS_COPY * bytes(part)) + (NS_RUN * extent(part->shape, 0, outer_rank));
}

/* What it takes to put the axes of a tensor in this order. */
static double reordering_time(const Fact *input, const int64_t *order)
{
    Shape shape = input->shape;
    int64_t last = -1;
    int64_t highest = -1;
    bool moves = false;
    for (int i = 0; i < shape.rank; i++) {
        if (shape_dim(shape, order[i]) == 1) continue;
        moves |= order[i] < last;
        last = order[i];
        highest = last > highest ? last : highest;
    }
    if (!moves) return 0;
    if (last != highest) return NS_KERNEL + (NS_SHUFFLE * bytes(input));
    return NS_KERNEL + (NS_COPY * bytes(input)) + (NS_RUN * elements(input) / (double)shape_dim(shape, last));
}

static double transpose_time(const Node *node)
{
    int64_t order[MAX_RANK];
    int count;
    const Fact *input = input_fact(node, 0);
    if (elements(input) == 0) return 0;
    bool is_known = fact_ints(input_fact(node, 1), order, MAX_RANK, &count) && count == input->shape.rank;
    return is_known ? reordering_time(input, order) : NS_SHUFFLE * bytes(input);
}

static double moving_time(const Node *node)
{
    double time = NS_KERNEL;
    switch (node_family(node)) {
    case FAMILY_JOIN:
    case FAMILY_PAD:
        for (int32_t i = 0; i < node->data_count; i++) time += copy_time(input_fact(node, i), node->facts);
        return time;
    case FAMILY_SPLIT: {
        int32_t whole = node_first_input_among(node, node_row(node)->moves);
        for (int32_t i = 0; i < node->output_count && whole >= 0; i++)
            time += (NS_NODE / 2) + copy_time(&node->facts[i], input_fact(node, whole));
        return time;
    }
    case FAMILY_BLOCKS: return time + (NS_SHUFFLE * bytes(node->facts) / 4);
    default: return time + copy_time(node->facts, input_fact(node, 0));
    }
}

static double convolution_time(const Node *node)
{
    const Fact *image = input_fact(node, 0);
    Shape filter = input_fact(node, 1)->shape;
    int channel_axis = node_channel_axis(node, image->shape.rank);
    double time = NS_CONVOLUTION + (NS_OPERAND * (input_bytes(node) + bytes(node->facts)));
    if (filter.rank < 3 || channel_axis < 0 || extent(filter, 0, filter.rank) == 0) return time;
    Dim depth = shape_dim(filter, -2);
    double groups = (double)image->shape.dims[channel_axis] / (double)depth;
    double window = extent(filter, 0, filter.rank - 2);
    if (groups > 1) time += (groups * NS_MATRIX) + (NS_SHUFFLE * (bytes(image) + bytes(node->facts)));
    if (window == 1 && groups <= 1) return time;
    double patches = elements(node->facts) / (double)shape_dim(filter, -1) * groups;
    double each = attr_ints_are_all(node, "dilations", 1) ? NS_PATCH : NS_DILATED_PATCH;
    if (filter.rank == 4 && shape_dim(image->shape, channel_axis == 1 ? 2 : 1) == 1) each = NS_ROW_PATCH;
    return time + (patches * window * (double)depth * (depth % VECTOR_ELEMENTS ? NS_NARROW_PATCH : each));
}

static double flip_time(const Fact *operand, int side)
{
    bool is_vector = shape_dim(operand->shape, -1) == 1 || shape_dim(operand->shape, -2) == 1;
    return is_vector ? 0 : (side ? NS_FLIPPED_RIGHT : NS_FLIPPED_LEFT) * bytes(operand);
}

static double product_time(const Node *node)
{
    bool shares_operand = input_fact(node, 1)->shape.rank <= 2;
    double matrices = shares_operand ? 1 : extent(node->facts->shape, 0, node->facts->shape.rank - 2);
    double time = (matrices * NS_MATRIX) + (NS_OPERAND * (input_bytes(node) + bytes(node->facts)));
    for (int32_t i = 0; i < 2; i++)
        if (operand_is_flipped(node, i)) time += flip_time(input_fact(node, i), i);
    return time;
}

/* TensorFlow reorders each operand to batch, free, contracted, unless the last two are only swapped, and has
 * the product flip what is then the wrong way round. */
static double einsum_operand_time(const Fact *operand, const Equation *equation, int side)
{
    const Subscripts *own = &equation->inputs[side], *other = &equation->inputs[1 - side],
                     *output = &equation->output;
    int changes = 0;
    int last = 0;
    for (int i = 0; i < own->count; i++) {
        bool is_kept = subscripts_find(output, own->labels[i]) >= 0;
        int kind = !is_kept ? 2 : subscripts_find(other, own->labels[i]) < 0;
        if (shape_dim(operand->shape, i) == 1 || kind == last) continue;
        changes += kind == 0 ? 2 : 1;
        last = kind;
    }
    bool is_swapped = changes == 2 && last == 1,
         is_flipped = side == 0 ? is_swapped : !is_swapped && changes > 1;
    return (changes > 2 ? NS_KERNEL + (2 * NS_COPY * bytes(operand)) : 0) +
           (is_flipped ? flip_time(operand, side) : 0);
}

static double einsum_time(const Node *node)
{
    double time = NS_EINSUM + (NS_OPERAND * (input_bytes(node) + bytes(node->facts)));
    Equation equation;
    Error ignored;
    if (node->data_count != 2 ||
        equation_parse(node_attr_string(node, "equation"), &equation, &ignored) != ST_OK)
        return time;
    int ranks[] = {input_fact(node, 0)->shape.rank, input_fact(node, 1)->shape.rank};
    if (equation.input_count != 2 || equation_expand(&equation, ranks, &ignored) != ST_OK) return time;
    double matrices = 1;
    for (int i = 0; i < equation.output.count; i++)
        if (subscripts_find(&equation.inputs[0], equation.output.labels[i]) >= 0 &&
            subscripts_find(&equation.inputs[1], equation.output.labels[i]) >= 0)
            matrices *= extent(node->facts->shape, i, i + 1);
    for (int i = 0; i < 2; i++) time += einsum_operand_time(input_fact(node, i), &equation, i);
    return time + (matrices * NS_MATRIX);
}

static double broadcast_time(const Node *node)
{
    for (int32_t i = 0; i < node->data_count && node_has_trait(node, TRAIT_BROADCASTS); i++) {
        double count = elements(input_fact(node, i));
        if (count != 1 && count != elements(node->facts))
            return NS_KERNEL + (NS_BROADCAST * elements(node->facts));
    }
    return 0;
}

static double family_time(const Node *node)
{
    switch (node_family(node)) {
    case FAMILY_IDENTITY:
    case FAMILY_VIEW:
    case FAMILY_SHAPE: return 0;
    case FAMILY_TRANSPOSE: return transpose_time(node);
    case FAMILY_SLICE:
    case FAMILY_JOIN:
    case FAMILY_SPLIT:
    case FAMILY_REPEAT:
    case FAMILY_PAD:
    case FAMILY_GATHER:
    case FAMILY_BLOCKS: return moving_time(node);
    case FAMILY_CONVOLUTION: return convolution_time(node);
    case FAMILY_DEPTHWISE:
    case FAMILY_TRANSPOSED_CONVOLUTION:
    case FAMILY_POOLING: return NS_CONVOLUTION + (NS_OPERAND * (input_bytes(node) + bytes(node->facts)));
    case FAMILY_MATRIX_PRODUCT: return product_time(node);
    case FAMILY_EINSUM: return einsum_time(node);
    case FAMILY_REDUCTION: return NS_KERNEL;
    case FAMILY_BIAS:
    case FAMILY_BATCH_NORM:
    case FAMILY_RESIZE:
    case FAMILY_SOFTMAX: return NS_KERNEL + (NS_BROADCAST * elements(node->facts));
    default: return broadcast_time(node);
    }
}

static bool takes_bias(const Node *node)
{
    return node->use_count == 1 && (node_is(node, OP_Conv2D) || node_is(node, OP_MatMul));
}

/* TensorFlow does a BiasAdd, and an activation after it, inside the kernel that comes before. */
static bool is_fused(const Node *node)
{
    if (node_has_trait(node, TRAIT_FUSES_AFTER_BIAS) && node->inputs[0].source->use_count == 1)
        node = node->inputs[0].source;
    return node_is(node, OP_BiasAdd) && node->data_count > 0 && takes_bias(node->inputs[0].source);
}

static double nanoseconds(Estimator *estimator, Node *node)
{
    static const double weights[WEIGHT_COUNT] = {[WEIGHT_PLAIN] = NS_PLAIN,
                                                 [WEIGHT_DIVISION] = NS_DIVISION,
                                                 [WEIGHT_POLYNOMIAL] = NS_POLYNOMIAL,
                                                 [WEIGHT_SCALAR] = NS_SCALAR,
                                                 [WEIGHT_PRODUCT] = NS_PRODUCT};
    if (node_is(node, OP_Const) || node_is_placeholder(node)) return 0;
    if (node->data_count == 0 || node->output_count < 1 || !node_is_well_typed(node)) return NS_NODE;
    if (node_is_control_flow(node) || node_call_kind(node) != CALL_NONE) return NS_NODE;
    const Node *sized = assumed_node(estimator, node);
    Work work = node_work(sized, ASSUMED_SIZE);
    if (is_fused(node)) return NS_PLAIN * work.operations / 2;
    double weight = node_family(node) == FAMILY_DEPTHWISE ? NS_DEPTHWISE : weights[work.weight];
    return NS_NODE + (weight * work.operations) + family_time(sized);
}

double node_seconds(Estimator *estimator, Node *node)
{
    return nanoseconds(estimator, node) * 1e-9;
}
