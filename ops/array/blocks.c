/* Moving blocks of an image between its spatial axes and its batch or depth. */
#include "ops/array/movement.h"

static Status divide_size(ShapeCtx *c, Dim *size, Dim divisor)
{
    if (divisor == 1) return ST_OK;
    if (dim_is_known(*size) && divisor > 0 && *size % divisor != 0)
        return reject(c, "the blocks do not fit evenly");
    *size = dim_is_known(*size) && divisor > 0 ? *size / divisor : DIM_UNKNOWN;
    return ST_OK;
}

static Status shape_of_depth_blocks(ShapeCtx *c)
{
    Str format = node_attr_string(c->node, "data_format");
    int64_t block = node_attr_int(c->node, "block_size");
    if (!str_is(format, "NHWC") && !str_is(format, "NCHW")) return ST_OK;
    if (block < 2) return reject(c, "block_size must be at least 2");
    TRY(require_rank(c, 0, 4, 4));
    Dim dims[4] = {shape_dim(c->in[0]->shape, 0)};
    for (int axis = 1; axis < 4; axis++) {
        bool is_depth = axis == (str_is(format, "NHWC") ? 3 : 1);
        Dim factor = is_depth ? dim_mul(block, block) : block;
        dims[axis] = shape_dim(c->in[0]->shape, axis);
        if (is_depth == node_is(c->node, OP_SpaceToDepth))
            dims[axis] = dim_mul(dims[axis], factor);
        else
            TRY(divide_size(c, &dims[axis], factor));
    }
    c->out[0].shape = shape_make(c->arena, 4, dims);
    return ST_OK;
}

/* In space the order is row, row in block, column, column in block; in depth the middle two are swapped. */
static Status eval_depth_blocks(EvalCtx *c)
{
    if (!str_is(node_attr_string(c->node, "data_format"), "NHWC"))
        return decline(c, "the layout is not NHWC");
    bool to_depth = node_is(c->node, OP_SpaceToDepth);
    const Dim *deep = to_depth ? c->inferred[0].shape.dims : c->in[0]->shape.dims;
    Dim block = node_attr_int(c->node, "block_size");
    Dim rows = dim_mul(deep[0], deep[1]), run = deep[3] / block;
    Dim before = to_depth ? block : deep[2], after = to_depth ? deep[2] : block;
    View dense = view_dense((Shape){4, (Dim[]){rows, before, after, run}});
    View view = view_permuted(&dense, (int64_t[]){0, 2, 1, 3}, 4);
    return eval_view(c, 0, c->in[0], &view, (Shape){4, (Dim[]){rows, after, before, run}});
}

static bool moves_to_batch(const Node *node)
{
    return node_is(node, OP_SpaceToBatch) || node_is(node, OP_SpaceToBatchND);
}

/* The block's size along each spatial axis, from an input or else from an attribute. */
static Status read_block(ShapeCtx *c, Shape *block)
{
    if (c->input_count > 2) {
        TRY(require_rank(c, 1, 1, 1));
        TRY(input_as_shape(c, 1, block));
    } else {
        Dim size = max_i64(node_attr_int(c->node, "block_size"), 0);
        TRY(require_rank(c, 0, 4, 4));
        *block = shape_make(c->arena, 2, (Dim[]){size, size});
    }
    return dims_product(*block, 0, block->rank) == 0 ? reject(c, "the block is empty") : ST_OK;
}

/* The margins are paddings on the way to the batch, and crops on the way back. */
static Status resize_spatial_axis(ShapeCtx *c, Dim *size, Dim block, int64_t index)
{
    const Fact *margins = c->in[c->input_count - 1];
    Element before = fact_element(margins, 2 * index), after = fact_element(margins, 2 * index + 1);
    Dim margin = dim_add(element_as_dim(before), element_as_dim(after));
    if (moves_to_batch(c->node)) {
        *size = dim_add(*size, margin);
        return divide_size(c, size, block);
    }
    *size = dim_mul(*size, block);
    if (margin == 0) return ST_OK;
    if (dim_is_known(*size) && margin > *size) return reject(c, "the crops are too large");
    *size = dim_is_known(*size) && dim_is_known(margin) ? *size - margin : DIM_UNKNOWN;
    return ST_OK;
}

static Status shape_of_batch_blocks(ShapeCtx *c)
{
    Shape input = c->in[0]->shape, block, margins = c->in[c->input_count - 1]->shape;
    TRY(read_block(c, &block));
    TRY(merge_shape(c, &margins, (Shape){2, (Dim[]){rank_as_dim(block), 2}}));
    if (input.rank == RANK_UNKNOWN || block.rank == RANK_UNKNOWN) {
        c->out[0].shape = shape_or_rank(c->arena, SHAPE_UNKNOWN, input.rank);
        return ST_OK;
    }
    TRY(require_min_rank(c, 0, block.rank + 1));
    DimList out = {0};
    dims_append(&out, input);
    Dim cells = dims_product(block, 0, block.rank);
    if (moves_to_batch(c->node))
        out.dims[0] = dim_mul(out.dims[0], cells);
    else
        TRY(divide_size(c, &out.dims[0], cells));
    for (int i = 0; i < block.rank; i++) TRY(resize_spatial_axis(c, &out.dims[i + 1], block.dims[i], i));
    c->out[0].shape = dims_shape(c->arena, &out);
    return ST_OK;
}

/* The batched tensor as [cell of the block..., batch, block of the image..., rest...], and where each of
 * those elements lies in the image with its margins. */
typedef struct Blocking {
    Dim dims[WALK_RANK];
    int rank;
    View in_image;
    DimList image;
    int64_t corner[MAX_RANK]; /* of the image without its margins */
} Blocking;

static Blocking plan_blocking(const EvalCtx *c, Shape batched, Dim batch)
{
    const Tensor *margins = c->in[c->input_count - 1];
    int spatial = (int)margins->shape.dims[0];
    Blocking plan = {.rank = spatial + batched.rank};
    dims_append(&plan.image, batched);
    plan.image.dims[0] = batch;
    memcpy(plan.dims + spatial, plan.image.dims, (size_t)batched.rank * sizeof(Dim));
    for (int64_t i = 0; i < spatial; i++) {
        plan.dims[i] = c->input_count > 2 ? tensor_int(c->in[1], i) : node_attr_int(c->node, "block_size");
        plan.image.dims[i + 1] *= plan.dims[i];
        plan.corner[i + 1] = tensor_int(margins, 2 * i);
    }
    View image = view_dense((Shape){plan.image.rank, plan.image.dims});
    memcpy(plan.in_image.strides + spatial, image.strides, (size_t)batched.rank * sizeof(int64_t));
    for (int i = 0; i < spatial; i++) {
        plan.in_image.strides[i] = image.strides[i + 1];
        plan.in_image.strides[spatial + i + 1] *= plan.dims[i];
    }
    return plan;
}

static Status eval_batch_blocks(EvalCtx *c)
{
    const Tensor *input = c->in[0];
    Shape output = c->inferred[0].shape;
    void *elements;
    if (shape_count(output) <= 0) return eval_output(c, 0, &elements);

    bool to_batch = moves_to_batch(c->node);
    Blocking plan =
        plan_blocking(c, to_batch ? output : input->shape, (to_batch ? input->shape : output).dims[0]);
    Shape image = {plan.image.rank, plan.image.dims}, split = {plan.rank, plan.dims};
    TRY(eval_scratch(c, shape_count(image), element_size(input), &elements));
    Tensor *with_margins = tensor_wrap(c->arena, input->dtype, image, elements);
    if (to_batch) {
        place_block(elements, image, plan.corner, input);
        return eval_view(c, 0, with_margins, &plan.in_image, split);
    }
    View dense = view_dense(split), cropped = view_from_corner(image, plan.corner);
    copy_view(elements, &plan.in_image, input->data, &dense, split, element_size(input));
    return eval_view(c, 0, with_margins, &cropped, output);
}

static Status import_margins(ShapeCtx *c)
{
    const Tensor *margins = c->in[c->input_count - 1]->value;
    for (int64_t i = 0; margins && i < min_i64(margins->count, MAX_TRACKED_ELEMENTS); i++)
        if (tensor_int(margins, i) < 0) return reject(c, "a padding or a crop is negative");
    return ST_OK;
}

static const OpDef rows[] = {
    MOVEMENT(OP_SpaceToDepth, shape_of_depth_blocks, eval_depth_blocks, .family = FAMILY_BLOCKS,
             .moves = INPUT_0),
    MOVEMENT(OP_DepthToSpace, shape_of_depth_blocks, eval_depth_blocks, .family = FAMILY_BLOCKS,
             .moves = INPUT_0),
    MOVEMENT(OP_SpaceToBatch, shape_of_batch_blocks, eval_batch_blocks, .family = FAMILY_BLOCKS,
             .import_check = import_margins),
    COMMON_MOVEMENT(OP_SpaceToBatchND, shape_of_batch_blocks, eval_batch_blocks, .family = FAMILY_BLOCKS,
                    .import_needs_shape = INPUT_1, .import_check = import_margins),
    MOVEMENT(OP_BatchToSpace, shape_of_batch_blocks, eval_batch_blocks, .family = FAMILY_BLOCKS,
             .moves = INPUT_0, .import_check = import_margins),
    COMMON_MOVEMENT(OP_BatchToSpaceND, shape_of_batch_blocks, eval_batch_blocks, .family = FAMILY_BLOCKS,
                    .moves = INPUT_0, .import_needs_shape = INPUT_1, .import_check = import_margins),
};

const OpGroup blocks_group = {"Blocks of images", rows, COUNT(rows)};
