/* Ops that shift or scale each channel: biases, batch normalization and local response normalization. */
#include <math.h>

#include "ops/nn/contract.h"
#include "ops/nn/groups.h"
#include "ops/nn/operand.h"
#include "ops/nn/reals.h"
#include "ops/nn/window.h"
#include "ops/registry.h"
#include "ops/walk.h"

static Status channel_axis(const Node *node, Shape shape, int *axis, Error *err)
{
    bool channels_first;
    TRY(layout_read(node, &channels_first, err));
    *axis = channels_first ? 1 : shape.rank - 1;
    return ST_OK;
}

static Status count_channels(ShapeCtx *c, int *axis, Dim *channels)
{
    TRY(require_min_rank(c, 0, 2));
    TRY(channel_axis(c->node, c->in[0]->shape, axis, c->err));
    *channels = shape_dim(c->in[0]->shape, *axis);
    return ST_OK;
}

/* The inputs from `first` up to `limit` have an entry for each channel of input 0. Output 0 is shaped like
 * that input, and every other output like the vectors. */
static Status shape_per_channel(ShapeCtx *c, int first, int limit)
{
    int axis;
    Dim channels;
    TRY(count_channels(c, &axis, &channels));
    TRY(operand_vectors(c, first, limit, &channels));
    c->out[0].shape = shape_with_dim(c->arena, c->in[0]->shape, axis, channels);
    for (int i = 1; i < c->output_count; i++) c->out[i].shape = shape_vector(c->arena, channels);
    return ST_OK;
}

static Status split_at_channels(EvalCtx *c, AxisSplit *split)
{
    int axis;
    TRY(channel_axis(c->node, c->in[0]->shape, &axis, c->err));
    *split = split_at_axis(c->in[0], axis);
    return ST_OK;
}

static Status shape_bias_add(ShapeCtx *c)
{
    return shape_per_channel(c, 1, 2);
}

/* An Add, once the bias has an axis of size 1 for each axis after the channels. */
static Status eval_bias_add(EvalCtx *c)
{
    int axis;
    TRY(channel_axis(c->node, c->in[0]->shape, &axis, c->err));
    DimList dims = {0};
    for (int i = axis; i < c->in[0]->shape.rank; i++) dims_push(&dims, i == axis ? c->in[1]->count : 1);
    const Tensor *operands[] = {c->in[0], tensor_reshaped(c->arena, c->in[1], dims_shape(c->arena, &dims))};
    Op add = {.name = c->node->op->name, .code = OP_AddV2, .def = op_def_find(OP_AddV2)};
    EvalCtx addition = *c;
    addition.node = &(Node){.op = &add};
    addition.in = operands;
    Status status = add.def->eval(&addition);
    c->approximate = addition.approximate;
    return status;
}

static Status shape_bias_gradient(ShapeCtx *c)
{
    int axis;
    Dim channels;
    TRY(count_channels(c, &axis, &channels));
    c->out[0].shape = shape_vector(c->arena, channels);
    return ST_OK;
}

static Status eval_bias_gradient(EvalCtx *c)
{
    if (c->in[0]->count == 0) return contract_zeros(c);
    if (!dtype_is_float(c->in[0]->dtype)) TRY(require_finite(c, 0)); /* a complex product would spread it */
    AxisSplit split = {0};
    Product sum;
    TRY(split_at_channels(c, &split));
    TRY(contract_begin(c, 0, CONSTANT_ONE, &sum));
    product_add_loop(&sum, split.outer, split.size * split.inner, 0, 0);
    product_add_loop(&sum, split.size, split.inner, 0, 1);
    product_add_loop(&sum, split.inner, 1, 0, 0);
    TRY(contract_accumulate(c, &sum));
    return contract_finish(c, &sum);
}

/* View 0 is the element, in order, and view 1 its channel. */
static Walk walk_channels(AxisSplit split)
{
    Shape shape = {3, (Dim[]){split.outer, split.size, split.inner}};
    return walk_over(shape, (View[]){view_dense(shape), {.strides = {0, 1, 0}}}, 2);
}

/* The vectors of a batch normalization, in the order of FusedBatchNorm's inputs. */
enum { SCALE, OFFSET, MEAN, VARIANCE, VECTOR_COUNT };

/* Makes output 0. A missing scale is 1. */
static Status normalize(EvalCtx *c, AxisSplit split, const double *const *vectors, double epsilon)
{
    double *factors;
    void *out;
    TRY(eval_scratch(c, split.size, sizeof *factors, (void **)&factors));
    TRY(eval_output(c, 0, &out));
    for (int64_t i = 0; i < split.size; i++)
        factors[i] = (vectors[SCALE] ? vectors[SCALE][i] : 1) / sqrt(vectors[VARIANCE][i] + epsilon);

    DType type = c->in[0]->dtype;
    for (Walk w = walk_channels(split); walk_next(&w);) {
        for (int64_t first = 0; first < w.length; first += BLOCK_LENGTH) {
            Block spare;
            int64_t count = min_i64(BLOCK_LENGTH, w.length - first), channel = w.at[1] + first * w.step[1];
            const double *x = load_block(&spare, DT_F64, c->in[0], w.at[0] + first, 1, count);
            double y[BLOCK_LENGTH];
            for (int64_t i = 0; i < count; i++, channel += w.step[1])
                y[i] = (x[i] - vectors[MEAN][channel]) * factors[channel] + vectors[OFFSET][channel];
            convert_elements(type, element_at(out, w.at[0] + first, dtype_size(type)), DT_F64, y, count);
        }
    }
    return ST_OK;
}

static Status batch_norm_begin(EvalCtx *c, AxisSplit *split)
{
    if (!dtype_is_float(c->in[0]->dtype)) return eval_unsupported_type(c, c->in[0]->dtype);

    return split_at_channels(c, split);
}

/* The mean in each channel of (a - centre) * b. `centre` and `b` may be NULL, and if `b` is `a` it is centred
 * too. */
static Status channel_means(EvalCtx *c, AxisSplit split, const double *a, const double *centre,
                            const double *b, double **means)
{
    TRY(eval_scratch(c, split.size, sizeof **means, (void **)means));
    for (Walk w = walk_channels(split); walk_next(&w);) {
        for (int64_t i = 0; i < w.length; i++) {
            int64_t at = w.at[0] + i, channel = w.at[1] + i * w.step[1];
            double deviation = a[at] - (centre ? centre[channel] : 0);
            (*means)[channel] += !b ? deviation : deviation * (b == a ? deviation : b[at]);
        }
    }
    for (int64_t i = 0; i < split.size; i++) (*means)[i] /= (double)(split.outer * split.inner);
    return ST_OK;
}

static bool keeps_running_averages(const Node *node)
{
    return node_attr_float(node, "exponential_avg_factor") != 1;
}

static Status shape_fused_batch_norm(ShapeCtx *c)
{
    bool reads_statistics = !node_attr_bool(c->node, "is_training") || keeps_running_averages(c->node);
    TRY(require_rank(c, 0, 4, 5));
    TRY(shape_per_channel(c, 1, reads_statistics ? 5 : 3));
    TRY(operand_dims(c, 1 + MEAN, 1, NULL));
    TRY(operand_dims(c, 1 + VARIANCE, 1, NULL));
    if (c->output_count > 5) c->out[5].shape = SHAPE_UNKNOWN; /* each device has its own */
    return ST_OK;
}

static Status output_running_average(EvalCtx *c, int port, const double *old, const double *batch,
                                     double correction)
{
    double *average, factor = node_attr_float(c->node, "exponential_avg_factor");
    TRY(result_reals(c, port, &average));
    for (int64_t i = 0; i < c->in[1 + SCALE]->count; i++)
        average[i] =
            factor * correction * batch[i] + (keeps_running_averages(c->node) ? (1 - factor) * old[i] : 0);
    return output_reals(c, port, average);
}

/* Replaces the mean and variance in `vectors` by those of the batch, and makes outputs 1 and 2. */
static Status measure_batch(EvalCtx *c, AxisSplit split, const double **vectors)
{
    const double *x;
    double *mean, *variance, samples = (double)(split.outer * split.inner);
    TRY(input_reals(c, 0, 1, &x));
    TRY(channel_means(c, split, x, NULL, NULL, &mean));
    TRY(channel_means(c, split, x, mean, x, &variance));
    TRY(output_running_average(c, 1, vectors[MEAN], mean, 1));
    TRY(output_running_average(c, 2, vectors[VARIANCE], variance, samples / fmax(samples - 1, 1)));
    vectors[MEAN] = mean;
    vectors[VARIANCE] = variance;
    return ST_OK;
}

/* For an empty batch, TensorFlow gives NaN in place of the statistics that it was given. */
static Status measure_nothing(EvalCtx *c, const double **vectors)
{
    double *undefined;
    TRY(result_reals(c, 1, &undefined));
    for (int64_t i = 0; i < c->in[1 + SCALE]->count; i++) undefined[i] = NAN;
    vectors[MEAN] = vectors[VARIANCE] = undefined;
    TRY(output_reals(c, 1, undefined));
    return output_reals(c, 2, undefined);
}

static Status eval_fused_batch_norm(EvalCtx *c)
{
    AxisSplit split = {0};
    const double *vectors[VECTOR_COUNT];
    TRY(batch_norm_begin(c, &split));
    TRY(input_reals(c, 1, VECTOR_COUNT, vectors));
    c->out[1] = c->in[1 + MEAN];
    c->out[2] = c->in[1 + VARIANCE];
    if (c->in[0]->count == 0 && node_attr_bool(c->node, "is_training"))
        return decline(c, "the batch is empty");
    if (c->in[0]->count == 0)
        TRY(measure_nothing(c, vectors));
    else if (node_attr_bool(c->node, "is_training"))
        TRY(measure_batch(c, split, vectors));
    TRY(output_reals(c, 3, vectors[MEAN]));
    TRY(output_reals(c, 4, vectors[VARIANCE]));
    if (c->output_count > 5) c->out[5] = tensor_splat(c->arena, c->inferred[5].dtype, SHAPE_SCALAR, NULL);
    return normalize(c, split, vectors, node_attr_float(c->node, "epsilon"));
}

static Status shape_batch_norm_gradient(ShapeCtx *c)
{
    TRY(require_rank(c, 0, 4, 5));
    TRY(shape_per_channel(c, 2, 5));
    c->out[3].shape = c->out[4].shape = shape_vector(c->arena, 0);
    TRY(merge_shape(c, &c->out[0].shape, c->in[1]->shape));
    /* An empty volume comes back with rank 4. */
    if (c->out[0].shape.rank != 4 && shape_count(c->out[0].shape) <= 0) c->out[0].shape = SHAPE_UNKNOWN;
    return ST_OK;
}

static Status eval_batch_norm_gradient(EvalCtx *c)
{
    AxisSplit split = {0};
    const double *in[5];
    if (c->in[0]->count == 0) return decline(c, "the batch is empty");
    TRY(batch_norm_begin(c, &split));
    TRY(input_reals(c, 0, COUNT(in), in));
    const double *dy = in[0], *x = in[1], *scale = in[2], *mean = in[3], *variance = in[4];
    double *dx, *dy_mean, *covariance, epsilon = node_attr_float(c->node, "epsilon");
    TRY(result_reals(c, 0, &dx));
    TRY(channel_means(c, split, dy, NULL, NULL, &dy_mean));
    TRY(channel_means(c, split, x, mean, dy, &covariance));

    bool is_training = node_attr_bool(c->node, "is_training");
    for (Walk w = walk_channels(split); walk_next(&w);) {
        for (int64_t i = 0; i < w.length; i++) {
            int64_t at = w.at[0] + i, k = w.at[1] + i * w.step[1];
            double through_statistics =
                dy_mean[k] + (x[at] - mean[k]) * covariance[k] / (variance[k] + epsilon);
            dx[at] =
                (dy[at] - (is_training ? through_statistics : 0)) * scale[k] / sqrt(variance[k] + epsilon);
        }
    }
    /* The gradients of the scale and the offset are the sums behind those means. */
    double samples = (double)(split.outer * split.inner);
    for (int64_t k = 0; k < split.size; k++) {
        covariance[k] *= samples / sqrt(variance[k] + epsilon);
        dy_mean[k] *= samples;
    }
    const double *outputs[] = {dx, covariance, dy_mean, dx, dx}; /* the last two are empty */
    for (int port = 0; port < c->output_count; port++) TRY(output_reals(c, port, outputs[port]));
    return ST_OK;
}

static Status shape_global_batch_norm(ShapeCtx *c)
{
    TRY(operand_dims(c, 0, 4, NULL));
    for (int i = 1; i < c->input_count; i++) TRY(operand_dims(c, i, 1, NULL));
    return shape_like_first_input(c);
}

static Status eval_global_batch_norm(EvalCtx *c)
{
    AxisSplit split = {0};
    const double *in[VECTOR_COUNT];
    TRY(batch_norm_begin(c, &split));
    TRY(input_reals(c, 1, VECTOR_COUNT, in));
    for (int i = 1; i < c->input_count; i++)
        if (c->in[i]->count != c->in[0]->shape.dims[3])
            return decline(c, "input %d needs an entry for each channel", i);
    const double *scale = node_attr_bool(c->node, "scale_after_normalization") ? in[3] : NULL;
    const double *vectors[] = {[SCALE] = scale, [OFFSET] = in[2], [MEAN] = in[0], [VARIANCE] = in[1]};
    return normalize(c, split, vectors, node_attr_float(c->node, "variance_epsilon"));
}

static Status shape_local_response(ShapeCtx *c)
{
    Dim dims[4];
    TRY(operand_dims(c, 0, 4, dims));
    c->out[0].shape = shape_make(c->arena, 4, dims);
    return ST_OK;
}

static Status eval_local_response(EvalCtx *c)
{
    int64_t radius = node_attr_int(c->node, "depth_radius"), channels = c->in[0]->shape.dims[3];
    double bias = node_attr_float(c->node, "bias"), alpha = node_attr_float(c->node, "alpha"),
           beta = node_attr_float(c->node, "beta");
    if (radius < 0 || radius > INT32_MAX - channels) return decline(c, "'depth_radius' is out of range");
    const double *x;
    double *y;
    TRY(require_finite(c, 0));
    TRY(eval_charge(c, c->in[0]->count, min_i64(2 * radius + 1, channels)));
    TRY(input_reals(c, 0, 1, &x));
    TRY(result_reals(c, 0, &y));
    for (int64_t pixel = 0; pixel < c->in[0]->count; pixel += channels) {
        for (int64_t k = 0; k < channels; k++) {
            double squares = 0;
            for (int64_t near = max_i64(0, k - radius); near < min_i64(channels, k + radius + 1); near++)
                squares += x[pixel + near] * x[pixel + near];
            if (!(bias + alpha * squares > 0)) return decline(c, "the base of the power is not positive");
            y[pixel + k] = x[pixel + k] * pow(bias + alpha * squares, -beta);
        }
    }
    return output_reals(c, 0, y);
}

static double batch_norm_operations(WorkCtx *c)
{
    return 2 * work_inputs(c, 0);
}

static Status import_bias(ShapeCtx *c)
{
    return str_is(node_attr_string(c->node, "data_format"), "NCHW") ? require_min_rank(c, 0, 3) : ST_OK;
}

/* The format has a letter for each axis. */
static Status import_batch_norm(ShapeCtx *c)
{
    int rank = (int)node_attr_string(c->node, "data_format").size;
    return require_rank(c, 0, rank, rank);
}

static const OpDef rows[] = {
    PURE(OP_BiasAdd, TRAIT_EXACT | TRAIT_COPIES | TRAIT_XLA_AGREES | TRAIT_SAME_SHAPE, shape_bias_add,
         eval_bias_add, .family = FAMILY_BIAS, .floats = FLOAT_FLUSHES, .axes = AXES_IMAGE,
         .operations = one_for_each_input, .import_check = import_bias),
    PURE(OP_BiasAddV1, TRAIT_EXACT | TRAIT_COPIES | TRAIT_SAME_SHAPE, shape_bias_add, eval_bias_add,
         .family = FAMILY_BIAS, .axes = AXES_IMAGE, .operations = one_for_each_input),
    PURE(OP_BiasAddGrad, 0, shape_bias_gradient, eval_bias_gradient, .import_check = import_bias),
    PURE(OP_FusedBatchNorm, 0, shape_fused_batch_norm, eval_fused_batch_norm, .family = FAMILY_BATCH_NORM,
         .axes = AXES_IMAGE, .operations = batch_norm_operations, .import_form = "4"),
    PURE(OP_FusedBatchNormV2, 0, shape_fused_batch_norm, eval_fused_batch_norm, .family = FAMILY_BATCH_NORM,
         .axes = AXES_IMAGE, .operations = batch_norm_operations, .import_form = "4"),
    PURE(OP_FusedBatchNormV3, 0, shape_fused_batch_norm, eval_fused_batch_norm, .family = FAMILY_BATCH_NORM,
         .axes = AXES_IMAGE, .operations = batch_norm_operations, .import_check = import_batch_norm),
    PURE(OP_FusedBatchNormGrad, 0, shape_batch_norm_gradient, eval_batch_norm_gradient, .import_form = "4"),
    PURE(OP_FusedBatchNormGradV2, 0, shape_batch_norm_gradient, eval_batch_norm_gradient, .import_form = "4"),
    PURE(OP_FusedBatchNormGradV3, 0, shape_batch_norm_gradient, eval_batch_norm_gradient,
         .import_check = import_batch_norm),
    PURE(OP_BatchNormWithGlobalNormalization, 0, shape_global_batch_norm, eval_global_batch_norm,
         .axes = AXES_IMAGE, .operations = batch_norm_operations, .import_form = "[_,_,_,c] [c] [c] [c] [c]"),
    PURE(OP_LRN, 0, shape_local_response, eval_local_response, .axes = AXES_IMAGE, .spatial_rank = 2),
};

const OpGroup normalization_group = {"normalization", rows, COUNT(rows)};
