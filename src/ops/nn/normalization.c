/* Ops that shift or scale each channel: biases and batch normalization. */
#include "ops/nn/families.h"
#include "ops/nn/operand.h"
#include "ops/nn/window.h"

static Status channel_axis(const Node *node, Shape shape, int *axis, Error *err)
{
    bool channels_first;
    TRY(layout_read(node, &channels_first, err));
    *axis = channels_first ? 1 : shape.rank - 1;
    return ST_OK;
}

/* The inputs from `first` up to `limit` have an entry for each channel of input 0. Output 0 is shaped like
 * that input, and every other output like the vectors. */
static Status shape_per_channel(ShapeCtx *c, int first, int limit)
{
    int axis;
    TRY(channel_axis(c->node, c->in[0]->shape, &axis, c->err));
    TRY(require_min_rank(c, 0, 2));
    Dim channels = shape_dim(c->in[0]->shape, axis);
    TRY(operand_vectors(c, first, limit, &channels));
    c->out[0].shape = shape_with_dim(c->arena, c->in[0]->shape, axis, channels);
    for (int i = 1; i < c->output_count; i++) c->out[i].shape = shape_vector(c->arena, channels);
    return ST_OK;
}

static Status shape_bias_add(ShapeCtx *c)
{
    return shape_per_channel(c, 1, 2);
}

static Status shape_fused_batch_norm(ShapeCtx *c)
{
    int rank = c->in[0]->shape.rank;
    if (rank != RANK_UNKNOWN && rank != 4 && rank != 5)
        return reject(c, "input 0 must have rank 4 or 5, not %d", rank);
    bool reads_statistics =
        !node_attr_bool(c->node, "is_training") || node_attr_float(c->node, "exponential_avg_factor") != 1;
    TRY(shape_per_channel(c, 1, reads_statistics ? 5 : 3));
    TRY(operand_dims(c, 3, 1, NULL));
    TRY(operand_dims(c, 4, 1, NULL));
    if (c->output_count > 5) c->out[5].shape = SHAPE_UNKNOWN; /* each device has its own */
    return ST_OK;
}

static Status shape_global_batch_norm(ShapeCtx *c)
{
    TRY(operand_dims(c, 0, 4, NULL));
    return shape_per_channel(c, 1, node_attr_bool(c->node, "scale_after_normalization") ? 5 : 4);
}

static const OpDef rows[] = {
    {OP_BiasAdd, EFFECT_PURE, TRAIT_EXACT, shape_bias_add, NULL},
    {OP_BiasAddV1, EFFECT_PURE, TRAIT_EXACT, shape_bias_add, NULL},
    {OP_FusedBatchNorm, EFFECT_PURE, 0, shape_fused_batch_norm, NULL},
    {OP_FusedBatchNormV2, EFFECT_PURE, 0, shape_fused_batch_norm, NULL},
    {OP_FusedBatchNormV3, EFFECT_PURE, 0, shape_fused_batch_norm, NULL},
    {OP_BatchNormWithGlobalNormalization, EFFECT_PURE, 0, shape_global_batch_norm, NULL},
};

const OpFamily normalization_family = {"normalization", rows, COUNT(rows)};
