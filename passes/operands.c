#include "passes/operands.h"

#include <float.h>
#include <math.h>

enum { CHUNK = 256 };

Node *computed_for_one(Port port)
{
    return node_sole_use(port.node) ? computed_by(port) : NULL;
}

Node *only_user(const Node *node)
{
    const Edge *use = node_sole_use(node);
    return use && use->port == 0 && use->user->output_count > 0 ? computed_by(port_of(use->user, 0)) : NULL;
}

bool port_scalar(Port port, double *value)
{
    const Tensor *known = port_value(port);
    if (!known || known->shape.rank != 0 || !dtype_is_float(known->dtype)) return false;
    *value = tensor_double(known, 0);
    return true;
}

bool transpose_order(const Node *transpose, Ints *order)
{
    if (!port_ints(node_input(transpose, 1), order) || order->count != input_shape(transpose, 0).rank)
        return false;
    uint32_t seen = 0;
    for (int i = 0; i < order->count; i++) {
        if (order->at[i] < 0 || order->at[i] >= order->count) return false;
        seen |= 1U << order->at[i];
    }
    return seen == (1U << order->count) - 1;
}

bool resolve_slicing(const Node *slice, Slicing *slicing, Arena *arena)
{
    Error ignored;
    Shape shape = input_shape(slice, 0);
    const Fact *spec[3] = {input_fact(slice, 1), input_fact(slice, 2),
                           input_fact(slice, slice->data_count - 1)};
    Status status = resolve_slice(slice, shape, spec, slicing, arena, &ignored);
    return status == ST_OK && slicing->rank == shape.rank && shape.rank != RANK_UNKNOWN;
}

int sliced_axis(const Slicing *slicing)
{
    int found = -1;
    for (int axis = 0; axis < slicing->rank; axis++) {
        if (slicing->axes[axis].is_whole) continue;
        if (found >= 0) return -1;
        found = axis;
    }
    return found;
}

bool is_dilated(const Node *convolution)
{
    return !attr_ints_are_all(convolution, "dilations", 1);
}

bool is_plain_convolution(const Node *node)
{
    if (!node_is(node, OP_Conv2D) || output_type(node) != DT_F32 || node_has_channels_first(node))
        return false;
    Shape filter = input_shape(node, 1);
    return filter.rank == 4 && shape_count(filter) > 0 && input_shape(node, 0).rank == 4 &&
           shape_dim(input_shape(node, 0), 3) == filter.dims[2] && !(node->flags & NODE_FAILS);
}

bool is_pointwise_convolution(const Node *node)
{
    return is_plain_convolution(node) && shape_dim(input_shape(node, 1), 0) == 1 &&
           shape_dim(input_shape(node, 1), 1) == 1 && attr_ints_are_all(node, "strides", 1) &&
           attr_ints_are_all(node, "explicit_paddings", 0);
}

bool zero_padding(const Node *node, Ints *amounts)
{
    if (!node_is(node, OP_Pad) && !(node_is(node, OP_PadV2) && port_is_all(node_input(node, 2), 0)))
        return false;
    if (!port_ints(node_input(node, 1), amounts) || amounts->count % 2) return false;
    for (int i = 0; i < amounts->count; i++)
        if (amounts->at[i] < 0 || amounts->at[i] > INT32_MAX / 2) return false;
    return true;
}

bool tensor_is_finite(const Tensor *tensor)
{
    if (!tensor || !dtype_is_float(tensor->dtype)) return false;
    int64_t distinct = tensor->rescaling ? tensor->count : tensor->stored;
    int64_t done = 0;
    /* Most weights are float32 and many, so they are read in chunks. */
    for (float chunk[CHUNK]; tensor->dtype == DT_F32 && done + CHUNK <= distinct; done += CHUNK) {
        tensor_read(tensor, done, CHUNK, chunk);
        int overflows = 0;
        for (int i = 0; i < CHUNK; i++) overflows |= !(fabsf(chunk[i]) <= FLT_MAX);
        if (overflows) return false;
    }
    for (; done < distinct; done++)
        if (!isfinite(tensor_double(tensor, done))) return false;
    return true;
}
