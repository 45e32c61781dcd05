/* Each op costs the elements of one of its tensors, times the work for each. */
#include "lib/flops.h"

#include "eval/infer.h"
#include "lib/census.h"

/* The product of the sizes of axes `first` to `end` - 1, where negative axes count from the end. */
static double extent(Flops *flops, Shape shape, int first, int end)
{
    double product = 1;
    if (shape.rank == RANK_UNKNOWN) flops->is_partial = true;
    if (first < 0) first += shape.rank;
    if (end <= 0) end += shape.rank;
    for (int axis = first < 0 ? 0 : first; axis < end && axis < shape.rank; axis++) {
        flops->is_partial |= !dim_is_known(shape.dims[axis]);
        if (dim_is_known(shape.dims[axis])) product *= (double)shape.dims[axis];
    }
    return product;
}

static double elements(Flops *flops, Shape shape)
{
    return extent(flops, shape, 0, 0);
}

static double window_size(const Node *node)
{
    const Attr *sizes = node_attr_list(node, "ksize", ATTR_INT);
    double product = 1;
    for (size_t i = 0; i < sizes->count && i < MAX_RANK; i++) product *= (double)max_i64(sizes->ints[i], 1);
    return product;
}

static double node_flops(Flops *flops, Node *node)
{
    Shape out = port_fact(port_of(node, 0))->shape, first = input_fact(node, 0)->shape;
    Shape second = node->data_count > 1 ? input_fact(node, 1)->shape : SHAPE_UNKNOWN;
    bool is_flipped = node_attr_bool(node, "transpose_b") || node_attr_bool(node, "adj_y");
    switch (node->op->code) {
    case OP_Conv2D:
    case OP_Conv3D: return 2 * elements(flops, out) * extent(flops, second, 0, -1);
    case OP_DepthwiseConv2dNative: return 2 * elements(flops, out) * extent(flops, second, 0, 2);
    case OP_Conv2DBackpropInput:
    case OP_Conv3DBackpropInputV2:
        return node->data_count < 3
                   ? 0
                   : 2 * elements(flops, input_fact(node, 2)->shape) * extent(flops, second, 0, -1);
    case OP_MatMul:
    case OP_BatchMatMul:
    case OP_BatchMatMulV2:
    case OP_BatchMatMulV3:
        return 2 * elements(flops, out) *
               (is_flipped ? extent(flops, second, -1, 0) : extent(flops, second, -2, -1));
    case OP_MaxPool:
    case OP_AvgPool:
    case OP_MaxPool3D:
    case OP_AvgPool3D: return elements(flops, out) * window_size(node);
    case OP_FusedBatchNorm:
    case OP_FusedBatchNormV2:
    case OP_FusedBatchNormV3: return 2 * elements(flops, first);
    case OP_BiasAdd:
    case OP_Sum:
    case OP_Mean:
    case OP_Softmax: return elements(flops, first);
    default:
        return node_has_trait(node, TRAIT_ELEMENTWISE) && !node_is(node, OP_Identity) ? elements(flops, out)
                                                                                      : 0;
    }
}

Flops estimate_flops(Model *model, Arena *arena)
{
    Flops flops = {0};
    GraphList graphs = graphs_of(model, arena);
    for (size_t i = 0; i < graphs.count; i++) {
        infer_facts(graphs.items[i]);
        FOR_EACH_NODE(node, graphs.items[i])
            if (node->data_count && dtype_rounds(node_output_type(node, 0)) && !(node->flags & NODE_DEAD))
                flops.count += node_flops(&flops, node);
    }
    return flops;
}
