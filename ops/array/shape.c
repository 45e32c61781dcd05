/* Ops that measure tensors, or compute with their shapes. */
#include "ops/array/movement.h"

static bool fits(DType type, int64_t value)
{
    return type == DT_I64 || (type == DT_I32 && value <= INT32_MAX);
}

/* Sets the entries of output `port` to sizes, unless one is too large for its type, which fails the run. */
static Status set_sizes(ShapeCtx *c, int port, const Dim *sizes, int count)
{
    Fact *out = &c->out[port];
    if (!fits(out->dtype, 0)) return ST_OK;
    bool all_known = true;
    for (int i = 0; i < count; i++) {
        if (!fits(out->dtype, sizes[i]))
            return reject(c, "a size does not fit in %s", dtype_name(out->dtype));
        all_known &= dim_is_known(sizes[i]);
    }
    if (all_known) out->value = tensor_of_ints(c->arena, out->dtype, out->shape, sizes);
    Element *entries = all_known ? NULL : track_output(c, port);
    for (int i = 0; entries && i < count; i++) entries[i] = element_of_dim(sizes[i]);
    return ST_OK;
}

static Status shape_of_shape(ShapeCtx *c)
{
    for (int i = 0; i < c->input_count; i++) {
        Shape shape = c->in[i]->shape;
        c->out[i].shape = shape_vector(c->arena, rank_as_dim(shape));
        if (shape.rank != RANK_UNKNOWN) TRY(set_sizes(c, i, shape.dims, shape.rank));
    }
    return ST_OK;
}

static Status shape_of_size(ShapeCtx *c)
{
    Shape shape = c->in[0]->shape;
    c->out[0].shape = SHAPE_SCALAR;
    return set_sizes(c, 0, &(Dim){dims_product(shape, 0, shape.rank)}, 1);
}

static Status shape_of_rank(ShapeCtx *c)
{
    int rank = c->in[0]->shape.rank;
    c->out[0].shape = SHAPE_SCALAR;
    return rank == RANK_UNKNOWN ? ST_OK : set_sizes(c, 0, &(Dim){rank}, 1);
}

/* Reads the two shapes that the inputs spell, and broadcasts them. */
static Status read_operand_shapes(ShapeCtx *c, Shape operands[2], Shape *result)
{
    for (int i = 0; i < 2; i++) {
        TRY(require_rank(c, i, 1, 1));
        /* TensorFlow lets some negative sizes through, so they prove nothing. */
        if (input_as_shape(c, i, &operands[i]) != ST_OK) operands[i] = SHAPE_UNKNOWN;
    }
    *result = operands[0];
    return broadcast_shape(c, result, operands[1]);
}

static Status shape_of_broadcast_args(ShapeCtx *c)
{
    Shape operands[2], result;
    TRY(read_operand_shapes(c, operands, &result));
    c->out[0].shape = shape_vector(c->arena, rank_as_dim(result));
    return result.rank == RANK_UNKNOWN ? ST_OK : set_sizes(c, 0, result.dims, result.rank);
}

/* An operand is summed over the axes where it has size 1 or that it lacks, but over none if the two shapes
 * are equal. So a size that is unknown, and may be 1, leaves that operand's answer open. */
static Status shape_of_broadcast_gradient_args(ShapeCtx *c)
{
    Shape operands[2], result, unified;
    TRY(read_operand_shapes(c, operands, &result));
    bool are_equal = shape_same(operands[0], operands[1]);
    bool may_be_equal = shape_unify(c->arena, operands[0], operands[1], &unified);
    for (int i = 0; i < 2; i++) {
        Dim axes[MAX_RANK];
        int count = 0, missing = result.rank - operands[i].rank;
        bool is_known = are_equal || (result.rank != RANK_UNKNOWN && shape_is_known(operands[i]));
        for (int axis = 0; is_known && !are_equal && axis < result.rank; axis++)
            if (axis < missing || shape_dim(operands[i], axis - missing) == 1) axes[count++] = axis;
        is_known &= count == 0 || !may_be_equal;
        c->out[i].shape = shape_vector(c->arena, is_known ? count : DIM_UNKNOWN);
        if (is_known) TRY(set_sizes(c, i, axes, count));
    }
    return ST_OK;
}

static Status shape_of_concat_offset(ShapeCtx *c)
{
    Dim rank = DIM_UNKNOWN;
    TRY(require_rank(c, 0, 0, 0));
    for (int i = 1; i < c->input_count; i++) TRY(merge_vector_length(c, i, &rank));
    Shape vector = shape_vector(c->arena, rank);
    for (int port = 0; port < c->output_count; port++) c->out[port].shape = vector;
    int axis;
    TRY(input_as_axis(c, 0, dim_is_known(rank) && rank <= MAX_RANK ? (int)rank : RANK_UNKNOWN, &axis));

    Dim offsets[MAX_RANK] = {0};
    Shape across = SHAPE_UNKNOWN;
    for (int port = 0; axis >= 0 && port < c->output_count; port++) {
        Shape part = shape_or_rank(c->arena, fact_as_shape(c->arena, c->in[port + 1]), rank);
        TRY(merge_shape(c, &across, shape_with_dim(c->arena, part, axis, DIM_UNKNOWN)));
        TRY(set_sizes(c, port, offsets, (int)rank));
        offsets[axis] = dim_add(offsets[axis], part.dims[axis]);
    }
    return ST_OK;
}

enum { MEASURES = TRAIT_EXACT | TRAIT_TOTAL | TRAIT_COPIES | TRAIT_XLA_AGREES | TRAIT_READS_ONLY_SHAPE };

static const OpDef rows[] = {
    PURE(OP_Shape, MEASURES, shape_of_shape, eval_inferred, .family = FAMILY_SHAPE),
    PURE(OP_ShapeN, MEASURES, shape_of_shape, eval_inferred, .family = FAMILY_SHAPE),
    PURE(OP_Size, MEASURES, shape_of_size, eval_inferred, .family = FAMILY_SHAPE),
    PURE(OP_Rank, MEASURES, shape_of_rank, eval_inferred, .family = FAMILY_SHAPE),
    MOVEMENT(OP_BroadcastArgs, shape_of_broadcast_args, eval_inferred),
    MOVEMENT(OP_BroadcastGradientArgs, shape_of_broadcast_gradient_args, eval_inferred),
    MOVEMENT(OP_ConcatOffset, shape_of_concat_offset, eval_inferred),
};

const OpGroup shape_group = {"Shapes", rows, COUNT(rows)};
