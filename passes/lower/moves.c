/* Ops that only move elements, in terms of Slice, Reshape, Transpose and ConcatV2. All are exact. */
#include "base/checked.h"
#include "passes/lower/lowerings.h"

enum { MAX_PIECES = 4096 };

static Port as_output(Draft *draft, Port elements, Port output)
{
    return draft_reshape(draft, elements, port_fact(output)->shape, node_input(output.node, 0));
}

static void as_reshape(Draft *draft, Node *node)
{
    replace_first(draft, node, as_output(draft, node_input(node, 0), port_of(node, 0)));
}

static void as_slice(Draft *draft, Node *node)
{
    Slicing slicing;
    if (!resolve_slicing(node, &slicing, draft->ctx->scratch)) {
        draft_fail(draft, "a rank is unknown");
        return;
    }
    int64_t begin[MAX_RANK], size[MAX_RANK];
    for (int i = 0; i < slicing.rank; i++) {
        AxisSlice axis = slicing.axes[i];
        if (!axis.is_whole && (!axis.is_known || (axis.step != 1 && axis.length > 1) || axis.length < 1))
            draft_fail(draft, "it has a step, or its bounds are not known");
        begin[i] = axis.is_whole ? 0 : axis.begin;
        size[i] = axis.is_whole ? -1 : axis.length;
    }
    Port piece = DRAFT(draft, OP_Slice, node_input(node, 0), draft_ints(draft, begin, slicing.rank),
                       draft_ints(draft, size, slicing.rank));
    replace_first(draft, node, as_output(draft, piece, port_of(node, 0)));
}

static bool known_axis(Draft *draft, Port given, int rank, int64_t *axis)
{
    if (port_int(given, axis) && normalize_axis(rank, axis)) return true;
    draft_fail(draft, "its axis is not known");
    return false;
}

static void as_slices(Draft *draft, Node *node)
{
    bool unpacks = node_is(node, OP_Unpack);
    Port whole = node_input(node, node_is(node, OP_Split));
    int rank = port_fact(whole)->shape.rank;
    int64_t axis = node_attr_int(node, "axis"), begin = 0;
    if (unpacks ? !normalize_axis(rank, &axis)
                : !known_axis(draft, node_input(node, node_is(node, OP_Split) ? 0 : 2), rank, &axis))
        draft_fail(draft, "its axis is not known");
    if (node_is_named(node) && node->output_count > 1) draft_fail(draft, "the caller names its outputs");
    for (int32_t i = 0; i < node->output_count && !draft->obstacle; i++) {
        Port output = port_of(node, i);
        Dim size = unpacks ? 1 : shape_dim(port_fact(output)->shape, axis);
        if (!dim_is_known(size)) draft_fail(draft, "a size is not known");
        Port piece = draft_slice(draft, whole, (int)axis, begin, size);
        draft_replace(draft, output, unpacks ? as_output(draft, piece, output) : piece);
        begin += size;
    }
}

static void gather_as_slices(Draft *draft, Node *node)
{
    Port whole = node_input(node, 0);
    const Tensor *indices = port_value(node_input(node, 1));
    int64_t axis = 0;
    if (node->data_count == 3 && !known_axis(draft, node_input(node, 2), port_fact(whole)->shape.rank, &axis))
        return;
    if (!indices || indices->count < 1 || indices->count > MAX_PIECES || node_attr_int(node, "batch_dims")) {
        draft_fail(draft, "its indices are not a few constants");
        return;
    }
    /* A gather of no elements does not check its indices, and a slice does. */
    Shape shape = port_fact(whole)->shape;
    int64_t limit = shape.rank > 0 ? INT32_MAX : -1;
    for (int i = 0; i < shape.rank; i++)
        if (i != axis && shape.dims[i] < 1)
            limit = dim_is_known(shape.dims[axis]) ? min_i64(shape.dims[axis] - 1, INT32_MAX) : -1;
    PortList pieces = {0};
    for (int64_t i = 0; i < indices->count; i++)
        if (tensor_int(indices, i) < 0 || tensor_int(indices, i) > limit)
            draft_fail(draft, "an index may be out of range");
    for (int64_t first = 0, end = 1; first < indices->count && !draft->obstacle; first = end++) {
        int64_t start = tensor_int(indices, first);
        while (!draft->obstacle && end < indices->count && tensor_int(indices, end) == start + end - first)
            end++;
        VEC_PUSH(draft->ctx->scratch, &pieces, draft_slice(draft, whole, (int)axis, start, end - first));
    }
    if (draft->obstacle) return;
    replace_first(draft, node,
                  as_output(draft, draft_concat(draft, (Ports){pieces.items, pieces.count}, (int)axis),
                            port_of(node, 0)));
}

static void reverse_as_slices(Draft *draft, Node *node)
{
    Ints axes = {0};
    Port result = node_input(node, 0);
    Shape shape = input_shape(node, 0);
    if (!port_ints(node_input(node, 1), &axes)) draft_fail(draft, "its axes are not known");
    for (int k = 0; k < axes.count && !draft->obstacle; k++) {
        Dim size = normalize_axis(shape.rank, &axes.at[k]) ? shape.dims[axes.at[k]] : DIM_UNKNOWN;
        if (size < 1 || size > MAX_PIECES) {
            draft_fail(draft, "a size is not known, or is large");
            return;
        }
        Port *pieces = NEW_ARRAY(draft->ctx->scratch, Port, size);
        for (int64_t i = 0; i < size; i++)
            pieces[i] = draft_slice(draft, result, (int)axes.at[k], size - 1 - i, 1);
        result = draft_concat(draft, (Ports){pieces, (size_t)size}, (int)axes.at[k]);
    }
    replace_first(draft, node, result);
}

static void pack_as_concat(Draft *draft, Node *node)
{
    Shape whole = output_shape(node);
    int64_t axis = node_attr_int(node, "axis");
    if (!normalize_axis(whole.rank, &axis)) {
        draft_fail(draft, "a rank is unknown");
        return;
    }
    Dim dims[MAX_RANK];
    memcpy(dims, whole.dims, (size_t)whole.rank * sizeof(Dim));
    dims[axis] = 1;
    Port *pieces = NEW_ARRAY(draft->ctx->scratch, Port, node->data_count);
    for (int32_t i = 0; i < node->data_count; i++)
        pieces[i] = draft_reshape(draft, node_input(node, i), (Shape){whole.rank, dims}, node_input(node, i));
    replace_first(draft, node, draft_concat(draft, (Ports){pieces, (size_t)node->data_count}, (int)axis));
}

static void tile_as_concat(Draft *draft, Node *node)
{
    Ints copies = {0};
    Port result = node_input(node, 0);
    if (!port_ints(node_input(node, 1), &copies)) draft_fail(draft, "its multiples are not known");
    for (int axis = 0; axis < copies.count; axis++)
        result = draft_repeat(draft, result, axis, copies.at[axis]);
    replace_first(draft, node, result);
}

static void broadcast_as_tile(Draft *draft, Node *node)
{
    Shape wanted = output_shape(node), given = input_shape(node, 0);
    if (wanted.rank == RANK_UNKNOWN || given.rank == RANK_UNKNOWN) {
        draft_fail(draft, "a rank is unknown");
        return;
    }
    Dim dims[MAX_RANK], copies[MAX_RANK];
    for (int i = 0; i < wanted.rank; i++) {
        dims[i] = i < wanted.rank - given.rank ? 1 : shape_dim(given, i - wanted.rank);
        copies[i] = dim_same(dims[i], wanted.dims[i]) || dims[i] > 1 ? 1
                    : dims[i] == 1                                   ? wanted.dims[i]
                                                                     : DIM_UNKNOWN;
        if (!dim_is_known(copies[i])) draft_fail(draft, "a size is not known");
    }
    Port source = draft_reshape(draft, node_input(node, 0), (Shape){wanted.rank, dims}, node_input(node, 0));
    replace_first(draft, node, DRAFT(draft, OP_Tile, source, draft_ints(draft, copies, wanted.rank)));
}

/* Blocks of pixels trade places with channels. */
static void blocks_as_transpose(Draft *draft, Node *node)
{
    bool spreads = node_is(node, OP_DepthToSpace);
    Shape deep = spreads ? input_shape(node, 0) : output_shape(node);
    int64_t block = node_attr_int(node, "block_size");
    if (deep.rank != 4 || !shape_is_known((Shape){3, deep.dims + 1}) || node_has_channels_first(node) ||
        block < 1 || block > MAX_PIECES) {
        draft_fail(draft, "a size is not known, or the channels are not last");
        return;
    }
    Dim width = deep.dims[2], run = deep.dims[3] / block;
    const Dim dims[] = {DIM_UNKNOWN, deep.dims[1], spreads ? width : block, spreads ? block : width, run};
    Port rows = draft_reshape(draft, node_input(node, 0), (Shape){5, dims}, node_input(node, 0));
    replace_first(
        draft, node,
        as_output(draft, draft_transpose(draft, rows, (const int64_t[]){0, 1, 3, 2, 4}), port_of(node, 0)));
}

/* The axes of a tensor in blocks: the batch, a count and a block for each spatial axis, and all that follows
 * them. */
typedef struct Blocks {
    int rank;
    Dim spatial[MAX_RANK], batched[MAX_RANK];
    int64_t to_batched[MAX_RANK], to_spatial[MAX_RANK];
    Dim padded[MAX_RANK];
    int64_t margins[2 * MAX_RANK];
} Blocks;

static bool read_blocks(const Node *node, Shape space, Shape batch, Blocks *b)
{
    Ints sizes, margins;
    if (!port_ints(node_input(node, 1), &sizes) || !port_ints(node_input(node, 2), &margins) ||
        margins.count != 2 * sizes.count || space.rank != batch.rank || sizes.count >= batch.rank ||
        (2 * sizes.count) + 2 > MAX_RANK || !shape_is_known((Shape){batch.rank - 1, batch.dims + 1}))
        return false;
    int count = sizes.count;
    *b = (Blocks){.rank = (2 * count) + 2, .spatial = {space.dims[0]}};
    memcpy(b->padded, space.dims, (size_t)space.rank * sizeof(Dim));
    memcpy(b->margins + 2, margins.at, (size_t)margins.count * sizeof(int64_t));
    for (int i = 0; i < count; i++) {
        b->spatial[b->to_batched[count + 1 + i] = (2 * i) + 1] = batch.dims[i + 1];
        b->spatial[b->to_batched[i] = (2 * i) + 2] = sizes.at[i];
        if (sizes.at[i] < 1 || !checked_mul(batch.dims[i + 1], sizes.at[i], &b->padded[i + 1])) return false;
    }
    b->spatial[b->to_batched[b->rank - 1] = b->rank - 1] =
        shape_count((Shape){batch.rank - 1 - count, batch.dims + 1 + count});
    for (int i = 0; i < b->rank; i++) {
        b->batched[i] = b->spatial[b->to_batched[i]];
        b->to_spatial[b->to_batched[i]] = i;
    }
    return true;
}

static void batches_as_transpose(Draft *draft, Node *node)
{
    Blocks b;
    Port x = node_input(node, 0);
    Shape given = input_shape(node, 0), wanted = output_shape(node);
    bool to_batch = node_is(node, OP_SpaceToBatchND);
    if (!read_blocks(node, to_batch ? given : wanted, to_batch ? wanted : given, &b)) {
        draft_fail(draft, "a size is not known");
        return;
    }
    if (to_batch) x = draft_pad(draft, x, b.margins, given.rank);
    x = draft_reshape(draft, x, (Shape){b.rank, to_batch ? b.spatial : b.batched}, x);
    x = draft_transpose(draft, x, to_batch ? b.to_batched : b.to_spatial);
    x = draft_reshape(draft, x, to_batch ? wanted : (Shape){wanted.rank, b.padded}, x);
    for (int axis = 1; axis < b.rank / 2 && !to_batch; axis++)
        x = draft_slice(draft, x, axis, b.margins[(size_t)2 * axis], wanted.dims[axis]);
    replace_first(draft, node, x);
}

/* Every result follows all the inputs, so they must be live together and follow no effect. */
static void as_identities(Draft *draft, Node *node)
{
    if (node_is_named(node) && !node_uses_only_first_output(node))
        draft_fail(draft, "the caller names its outputs");
    if (node_has_controls(node) || (node->flags & NODE_AFTER_EFFECT))
        draft_fail(draft, "it waits for something");
    int32_t count = node_uses_only_first_output(node) ? 1 : node->output_count;
    for (int32_t i = 0; i < count; i++)
        draft_replace(draft, port_of(node, i), DRAFT(draft, OP_Identity, node_input(node, i)));
}

static void behind_reshape(Draft *draft, Node *node)
{
    const Tensor *value = node_const_value(node);
    if (!value)
        draft_fail(draft, "its value is not understood");
    else
        replace_first(draft, node,
                      DRAFT(draft, OP_Reshape, draft_const(draft, value, NULL),
                            draft_ints(draft, value->shape.dims, value->shape.rank)));
}

const Lowering move_lowerings[] = {
    {OP_Const, "own-output", 1, behind_reshape},
    {OP_Squeeze, "as-reshape", 1, as_reshape},
    {OP_ExpandDims, "as-reshape", 1, as_reshape},
    {OP_StridedSlice, "as-slices", 1, as_slice},
    {OP_Unpack, "as-slices", 1, as_slices},
    {OP_Split, "as-slices", 1, as_slices},
    {OP_SplitV, "as-slices", 1, as_slices},
    {OP_Gather, "as-slices", 1, gather_as_slices},
    {OP_GatherV2, "as-slices", 1, gather_as_slices},
    {OP_ReverseV2, "as-slices", 1, reverse_as_slices},
    {OP_Pack, "as-concat", 1, pack_as_concat},
    {OP_Tile, "as-concat", 1, tile_as_concat},
    {OP_BroadcastTo, "as-tile", 1, broadcast_as_tile},
    {OP_DepthToSpace, "as-transpose", 1, blocks_as_transpose},
    {OP_SpaceToDepth, "as-transpose", 1, blocks_as_transpose},
    {OP_SpaceToBatchND, "as-transpose", 1, batches_as_transpose},
    {OP_BatchToSpaceND, "as-transpose", 1, batches_as_transpose},
    {OP_IdentityN, "as-identities", 1, as_identities},
    {0},
};
