/* Rescales a layer's weights, unless one of them would overflow or be flushed to zero. */
#include <float.h>
#include <math.h>

#include "passes/fold_weights/layer.h"

enum { CHUNK = 1024 };

/* A weight this much smaller than its channel's bias shows only for inputs beyond 1e22. */
static const double negligible = 0x1p-100;

/* The sum that a bias is added to exceeds the result by the bias, and must not overflow either. */
static const double largest_bias = 0x1p-8;

static const double least_normal_half = 0x1p-14;

/* The magnitudes that a type holds and TensorFlow does not flush. */
typedef struct Range {
    double least, most;
} Range;

static Range range_of(DType type)
{
    switch (type) {
    case DT_F64: return (Range){DBL_MIN, DBL_MAX};
    case DT_F16: return (Range){0x1p-24, 65504};
    case DT_BF16: return (Range){FLT_MIN, 0x1.FEp127};
    default: return (Range){FLT_MIN, FLT_MAX};
    }
}

bool biases_fit(DType type, const double *values, int64_t count)
{
    double most = range_of(type).most * largest_bias;
    for (int64_t i = 0; i < count; i++)
        if (!(fabs(values[i]) <= most)) return false;
    return true;
}

/* The Const behind the weights, which may come through branches and into loops. It is `exclusive` if
 * nothing else uses it. */
static Node *weight_constant(const Layer *layer, bool *exclusive)
{
    Port port = node_input(layer->node, layer->weights);
    *exclusive = true;
    for (int depth = 0; depth < MATCH_DEPTH && !node_is_fed(port.node); depth++) {
        Node *node = port.node;
        *exclusive = *exclusive && node_sole_use(node);
        if (node_const_value(node)) return node;
        bool passes_on =
            node_is(node, OP_Identity) || node_is(node, OP_Switch) || node_is_constant_enter(node);
        if (!passes_on || node->data_count == 0) break;
        port = node_input(node, 0);
    }
    return NULL;
}

const Tensor *layer_weights(const Layer *layer)
{
    bool exclusive;
    const Node *constant = weight_constant(layer, &exclusive);
    const Tensor *weights = constant ? node_const_value(constant) : NULL;
    bool fits = weights && weights->dtype == output_type(layer->node) &&
                shape_same(weights->shape, input_shape(layer->node, layer->weights));
    return fits ? weights : NULL;
}

static int64_t channel_of(const Side *side, int64_t weight)
{
    return weight / side->run % side->channels.count;
}

/* A weight that is denormal already counts as zero. Unless it is negligible, it must stay so. `biases` may be
 * NULL. */
static bool products_fit(const Tensor *weights, int64_t first, int64_t count, const Side *side,
                         const double *scales, const double *biases)
{
    Range range = range_of(weights->dtype);
    for (int64_t i = first; i < first + count; i++) {
        int64_t channel = channel_of(side, i);
        double weight = fabs(tensor_double(weights, i));
        double product = weight * fabs(scales[channel]);
        if (biases && product <= fabs(biases[channel]) * negligible) continue;
        if (!(product <= range.most) || (weight < range.least) != (product < range.least)) return false;
    }
    return true;
}

/* Denormal halves are not flushed, but have few bits. Only a larger weight in their channel hides that. */
static bool halves_keep_their_bits(Arena *arena, const Tensor *weights, const Side *side,
                                   const double *scales)
{
    double *largest = NEW_ARRAY(arena, double, side->channels.count);
    for (int64_t i = 0; i < weights->count; i++)
        largest[channel_of(side, i)] = fmax(largest[channel_of(side, i)], fabs(tensor_double(weights, i)));
    for (int64_t c = 0; c < side->channels.count; c++)
        if (largest[c] > 0 && scales[c] != 1 && largest[c] * fabs(scales[c]) < least_normal_half)
            return false;
    return true;
}

static int32_t bits_of(double magnitude)
{
    float narrow = (float)fmin(magnitude, FLT_MAX);
    int32_t bits;
    memcpy(&bits, &narrow, sizeof bits);
    return bits;
}

/* Whether each float is zero or has a magnitude between these bit patterns. The compiler vectorizes this. */
static bool chunk_is_within(const char *chunk, int32_t least, int32_t most)
{
    int32_t outside = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < CHUNK; i++) {
        int32_t magnitude;
        memcpy(&magnitude, chunk + (i * sizeof magnitude), sizeof magnitude);
        magnitude &= INT32_MAX;
        outside |= -(magnitude > most) | (magnitude & -(magnitude < least));
    }
    return !outside;
}

/* Nearly every float32 weight is safe under all the scales, which a quick scan shows. */
static bool all_products_fit(const Tensor *weights, const Side *side, const double *scales,
                             const double *biases)
{
    if (weights->dtype != DT_F32) return products_fit(weights, 0, weights->count, side, scales, biases);
    Range extent = {1, 1};
    for (int64_t c = 0; c < side->channels.count; c++)
        extent = (Range){fmin(extent.least, fabs(scales[c])), fmax(extent.most, fabs(scales[c]))};
    int32_t least = bits_of(2 * FLT_MIN / extent.least), most = bits_of(FLT_MAX / 2 / extent.most);
    float copy[CHUNK] = {0};
    for (int64_t first = 0; first < weights->count; first += CHUNK) {
        int64_t count = min_i64(CHUNK, weights->count - first);
        bool is_stored = !weights->rescaling && first + CHUNK <= weights->stored;
        if (!is_stored) tensor_read(weights, first, count, copy);
        const char *chunk =
            is_stored ? (const char *)weights->data + (first * (int64_t)sizeof(float)) : (const char *)copy;
        if (!chunk_is_within(chunk, least, most) &&
            !products_fit(weights, first, count, side, scales, biases))
            return false;
    }
    return true;
}

static bool scales_fit(DType type, const double *scales, int64_t count)
{
    Range range = range_of(type == DT_F64 ? DT_F64 : DT_F32);
    for (int64_t c = 0; c < count; c++)
        if (!(fabs(scales[c]) >= range.least && fabs(scales[c]) <= range.most)) return false;
    return true;
}

const char *rescaling_obstacle(Arena *arena, const Layer *layer, const Side *side, const Affine *affine,
                               int64_t allowance)
{
    const double *scales = affine->scale;
    bool exclusive;
    const Tensor *weights = layer_weights(layer);
    if (!weights || !weight_constant(layer, &exclusive)) return "its weights are not a constant";
    int64_t freed = weights->rescaling ? weights->count : weights->stored;
    int64_t growth = (weights->count - (exclusive ? freed : 0)) * (int64_t)dtype_size(weights->dtype);
    if (growth > allowance)
        return "a rescaled copy of its weights would exceed --max-const-bytes, or the model's budget for "
               "copies";
    if (!scales_fit(weights->dtype, scales, side->channels.count)) return "a scale is zero or not finite";
    if (!all_products_fit(weights, side, scales, side == &layer->out ? affine->shift : NULL))
        return "a rescaled weight would overflow or be flushed to zero";
    if (weights->dtype == DT_F16 && !halves_keep_their_bits(arena, weights, side, scales))
        return "the rescaled weights of a channel would all be denormal";
    return NULL;
}

static const Tensor *rescaled(PassCtx *ctx, const Tensor *weights, const Side *side, const double *scales)
{
    if (weights->dtype == DT_F32) {
        float *narrow = NEW_ARRAY(ctx->arena, float, side->channels.count);
        for (int64_t c = 0; c < side->channels.count; c++) narrow[c] = (float)scales[c];
        return tensor_rescaled(ctx->arena, weights, narrow, side->channels.count, side->run);
    }
    Arena arena = {0};
    double *products = NEW_ARRAY(&arena, double, weights->count);
    for (int64_t i = 0; i < weights->count; i++)
        products[i] = tensor_double(weights, i) * scales[channel_of(side, i)];
    const Tensor *result = tensor_of_doubles(ctx->arena, weights->dtype, weights->shape, products);
    arena_free(&arena);
    return result;
}

void rescale_weights(PassCtx *ctx, const Layer *layer, const Side *side, const double *scales)
{
    const Tensor *weights = rescaled(ctx, layer_weights(layer), side, scales);
    Node *source = layer->node->inputs[layer->weights].source;
    if (node_is(source, OP_Const) && node_sole_use(source))
        rewrite_to_const(ctx->rw, source, weights);
    else
        rewrite_set_input(ctx->rw, layer->node, layer->weights,
                          build_const(ctx->rw, layer->node, "weights", weights));
}

/* channel_of for one weight after another, without dividing. */
typedef struct ChannelCursor {
    int64_t channel, left, run, count;
} ChannelCursor;

/* For how many weights, from this one on, the channel stays the same, or with a run of 1 counts up. */
static int64_t steady_count(const ChannelCursor *cursor)
{
    return cursor->run == 1 ? cursor->count - cursor->channel : cursor->left;
}

static void advance(ChannelCursor *cursor, int64_t count)
{
    if (cursor->run == 1) {
        cursor->channel += count;
    } else if ((cursor->left -= count) == 0) {
        cursor->left = cursor->run;
        cursor->channel++;
    }
    if (cursor->channel == cursor->count) cursor->channel = 0;
}

void push_shifts_through(const Layer *layer, const double *shifts, double *bias)
{
    const Tensor *weights = layer_weights(layer);
    ChannelCursor in = {0, layer->in.run, layer->in.run, layer->in.channels.count};
    ChannelCursor out = {0, layer->out.run, layer->out.run, layer->out.channels.count};
    double chunk[CHUNK];
    for (int64_t first = 0; first < weights->count; first += CHUNK) {
        int64_t count = min_i64(CHUNK, weights->count - first);
        tensor_read_doubles(weights, first, count, chunk);
        for (int64_t done = 0, span = 0; done < count; done += span) {
            span = min_i64(count - done, min_i64(steady_count(&in), steady_count(&out)));
            double *sums = bias + out.channel;
            const double *factors = shifts + in.channel;
            int64_t sum_step = out.run == 1, factor_step = in.run == 1;
            for (int64_t i = 0; i < span; i++)
                sums[i * sum_step] += chunk[done + i] * factors[i * factor_step];
            advance(&in, span);
            advance(&out, span);
        }
    }
}
