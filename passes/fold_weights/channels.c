/* Reads arithmetic with constants, and batch norms in inference mode, as scales and shifts of channels. */
#include "passes/fold_weights/channels.h"

#include <math.h>

static void affine_reset(Affine *affine)
{
    for (int64_t c = 0; c < affine->count; c++) {
        affine->scale[c] = 1;
        affine->shift[c] = 0;
    }
}

Affine affine_identity(Arena *arena, int64_t count)
{
    Affine affine = {count, NEW_ARRAY(arena, double, count), NEW_ARRAY(arena, double, count)};
    affine_reset(&affine);
    return affine;
}

void affine_compose(const Affine *first, const Affine *second, Affine *result)
{
    for (int64_t c = 0; c < result->count; c++) {
        result->shift[c] = first->shift[c] * second->scale[c] + second->shift[c];
        result->scale[c] = first->scale[c] * second->scale[c];
    }
}

static bool all_equal(const double *values, int64_t count, double value)
{
    for (int64_t i = 0; i < count; i++)
        if (values[i] != value) return false;
    return true;
}

bool affine_scales(const Affine *affine)
{
    return !all_equal(affine->scale, affine->count, 1);
}

bool affine_shifts(const Affine *affine)
{
    return !all_equal(affine->shift, affine->count, 0);
}

/* Reads a constant that broadcasts along the channel axes alone, as one value for each channel. */
static bool read_broadcast(Port port, const Channels *channels, double *values)
{
    const Tensor *operand = port_value(port);
    if (!operand || operand->shape.rank > channels->tensor_rank) return false;
    int64_t strides[MAX_RANK] = {0};
    int64_t stride = 1;
    for (int from_end = 0; from_end < operand->shape.rank; from_end++) {
        Dim size = shape_dim(operand->shape, -1 - from_end);
        int axis = channels->rank - 1 - (from_end - channels->inner);
        if (size == 1) continue;
        if (axis < 0 || axis >= channels->rank || size != channels->dims[axis]) return false;
        strides[axis] = stride;
        stride *= size;
    }
    for (int64_t c = 0; c < channels->count; c++) {
        int64_t index = 0, rest = c;
        for (int axis = channels->rank - 1; axis > 0; rest /= channels->dims[axis--])
            index += rest % channels->dims[axis] * strides[axis];
        values[c] = tensor_double(operand, index + (rest * strides[0]));
    }
    return true;
}

static bool read_arithmetic(const Node *node, int32_t data, const Channels *channels, Affine *step)
{
    bool divides = node_is(node, OP_RealDiv) || node_is(node, OP_Div);
    double *values = divides || node_is(node, OP_Mul) ? step->scale : step->shift;
    if ((divides && data != 0) || !read_broadcast(node_input(node, 1 - data), channels, values)) return false;
    for (int64_t c = 0; c < step->count; c++) {
        if (divides) values[c] = 1 / values[c];
        if (node_is(node, OP_Sub)) (data == 0 ? step->shift : step->scale)[c] *= -1;
    }
    return true;
}

/* The node's input `index`, if it is a constant vector along the axis that its data_format calls channels. */
static const Tensor *channel_vector(const Node *node, int32_t index, const Channels *channels)
{
    const Tensor *vector = port_value(node_input(node, index));
    int inner = node_has_channels_first(node) ? input_shape(node, 0).rank - 2 : 0;
    if (!vector || vector->shape.rank != 1 || inner != channels->inner) return NULL;
    return vector->count == channels->dims[channels->rank - 1] ? vector : NULL;
}

static bool read_bias(const Node *node, const Channels *channels, Affine *step)
{
    const Tensor *bias = channel_vector(node, 1, channels);
    for (int64_t c = 0; bias && c < step->count; c++) step->shift[c] = tensor_double(bias, c % bias->count);
    return bias != NULL;
}

typedef struct BatchNorm {
    int32_t gamma, beta, mean, variance; /* inputs; gamma is 0 if there is none */
    double epsilon;
} BatchNorm;

static bool read_batch_norm(const Node *node, BatchNorm norm, const Channels *channels, Affine *step)
{
    const Tensor *gamma = norm.gamma ? channel_vector(node, norm.gamma, channels) : NULL;
    const Tensor *beta = channel_vector(node, norm.beta, channels);
    const Tensor *mean = channel_vector(node, norm.mean, channels);
    const Tensor *variance = channel_vector(node, norm.variance, channels);
    if ((norm.gamma && !gamma) || !beta || !mean || !variance) return false;
    for (int64_t c = 0; c < step->count; c++) {
        int64_t i = c % beta->count;
        step->scale[c] =
            (gamma ? tensor_double(gamma, i) : 1) / sqrt(tensor_double(variance, i) + norm.epsilon);
        step->shift[c] = tensor_double(beta, i) - tensor_double(mean, i) * step->scale[c];
    }
    return true;
}

static bool is_arithmetic(const Node *node)
{
    return node_is_add(node) || node_is(node, OP_Sub) || node_is(node, OP_Mul) || node_is(node, OP_Div) ||
           node_is(node, OP_RealDiv);
}

bool node_is_batch_norm(const Node *node)
{
    return node_family(node) == FAMILY_BATCH_NORM || node_is(node, OP_BatchNormWithGlobalNormalization);
}

bool may_be_step(const Node *node, int32_t data)
{
    if (is_arithmetic(node) || node_family(node) == FAMILY_BIAS)
        return port_value(node_input(node, 1 - data)) != NULL;
    return data == 0 && (node_is_batch_norm(node) || node_is(node, OP_Neg));
}

bool read_step(Node *node, int32_t data, const Channels *channels, Affine *step)
{
    affine_reset(step);
    if (is_arithmetic(node)) return read_arithmetic(node, data, channels, step);
    if (data != 0) return false;
    if (node_family(node) == FAMILY_BIAS) return read_bias(node, channels, step);
    if (node_family(node) == FAMILY_BATCH_NORM)
        return !node_attr_bool(node, "is_training") && node_uses_only_first_output(node) &&
               read_batch_norm(node, (BatchNorm){1, 2, 3, 4, node_attr_float(node, "epsilon")}, channels,
                               step);
    if (node_is(node, OP_BatchNormWithGlobalNormalization)) {
        int32_t gamma = node_attr_bool(node, "scale_after_normalization") ? 4 : 0;
        BatchNorm norm = {gamma, 3, 1, 2, node_attr_float(node, "variance_epsilon")};
        return read_batch_norm(node, norm, channels, step);
    }
    if (!node_is(node, OP_Neg)) return false;
    for (int64_t c = 0; c < step->count; c++) step->scale[c] = -1;
    return true;
}

/* After a view, the channels are the last axes that hold as many elements. */
static bool regroup_channels(Shape shape, Channels *channels)
{
    int64_t count = 1;
    for (int rank = 1; rank <= shape.rank; rank++) {
        Dim size = shape.dims[shape.rank - rank];
        if (size < 1 || !checked_mul(count, size, &count) || count > channels->count) return false;
        if (count < channels->count) continue;
        channels->rank = rank;
        channels->tensor_rank = shape.rank;
        memcpy(channels->dims, shape.dims + shape.rank - rank, (size_t)rank * sizeof(Dim));
        return true;
    }
    return false;
}

static bool pads_no_channels(const Node *pad, const Channels *channels)
{
    Ints amounts;
    if (!port_ints(node_input(pad, 1), &amounts)) return false;
    int last = amounts.count - (2 * channels->inner);
    if (last < 2 * channels->rank) return false;
    for (int i = last - (2 * channels->rank); i < last; i++)
        if (amounts.at[i] != 0) return false;
    return true;
}

/* The batch and the blocked axes must all come before the channels. */
static bool blocks_no_channels(const Node *node, const Channels *channels)
{
    int64_t blocked = shape_count(input_shape(node, 1));
    return blocked >= 0 && 1 + blocked + channels->rank + channels->inner <= channels->tensor_rank;
}

bool carry_channels(Node *node, Shape other_side, Channels *channels)
{
    if (node_is(node, OP_Identity)) return true;
    if (node_is(node, OP_Pad)) return pads_no_channels(node, channels);
    if (node_is(node, OP_BatchToSpaceND) || node_is(node, OP_SpaceToBatchND))
        return blocks_no_channels(node, channels);
    return channels->inner == 0 && node_is_view(node) && regroup_channels(other_side, channels);
}
