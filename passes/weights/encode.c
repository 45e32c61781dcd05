#include "passes/weights/encode.h"

#include <math.h>

#include "base/checked.h"
#include "passes/freeze.h"

enum { LARGEST_HALF = 65504, LEAST_CHANNEL_ELEMENTS = 8 };
#define LEAST_NORMAL_HALF 0x1p-14F

typedef struct Values {
    const float *items;
    int64_t count;
    Shape shape;
    float least, most; /* zero lies between them */
} Values;

/* A vector holds biases or statistics, each element a channel of its own, which one byte cannot follow. The
 * first value of a state, or the default of an input, is no weight. */
bool is_worth_encoding(const Node *node, WeightEncoding encoding)
{
    const Tensor *tensor = node_const_value(node);
    if (!tensor || node_is_fed(node) || tensor->dtype != DT_F32 || tensor->count < LEAST_STORED_ELEMENTS)
        return false;
    if ((!tensor->rescaling && tensor->stored <= tensor->count / 2) || tensor_is_uniform(tensor))
        return false;
    FOR_EACH_USE(use, node)
        if (node_initializes_state(use->user) || (node_is_placeholder(use->user) && node_is_fed(use->user)))
            return false;
    bool is_vector = false;
    for (int i = 0; i < tensor->shape.rank; i++) is_vector |= tensor->shape.dims[i] == tensor->count;
    return encoding == ENCODE_HALF || !is_vector;
}

/* In a matrix, weights far below the largest do not matter. In a vector, one may be a variance to divide by.
 */
static bool encode_halves(const Values *values, StoredWeights *stored, Arena *arena)
{
    float largest = fmaxf(values->most, -values->least);
    if (largest > LARGEST_HALF || largest < LEAST_NORMAL_HALF) return false;
    uint16_t *halves = arena_alloc_raw(arena, (size_t)values->count, sizeof *halves);
    for (int64_t i = 0; i < values->count; i++) {
        halves[i] = float_to_half(values->items[i]);
        if (values->shape.rank == 1 && values->items[i] != 0 && half_to_float(halves[i]) == 0) return false;
    }
    stored->levels = tensor_wrap(arena, DT_F16, values->shape, halves);
    return true;
}

/* Element i is in channel i / run % count. */
typedef struct Channels {
    int axis;
    int64_t count, run;
    float *largest;
} Channels;

static Channels measure_channels(const Values *values, int axis, Arena *scratch)
{
    Channels channels = {axis, axis < 0 ? 1 : values->shape.dims[axis], 1, NULL};
    for (int i = axis + 1; i < values->shape.rank; i++) channels.run *= values->shape.dims[i];
    channels.largest = NEW_ARRAY(scratch, float, channels.count);
    for (const float *at = values->items; at < values->items + values->count;) {
        for (int64_t channel = 0; channel < channels.count; channel++)
            for (const float *end = at + channels.run; at < end; at++)
                if (fabsf(*at) > channels.largest[channel]) channels.largest[channel] = fabsf(*at);
    }
    return channels;
}

/* The mean size of a step, in bits. Between powers of two it is a line, so that no libm decides the output.
 */
static double coarseness(Channels channels)
{
    double sum = 0, count = 0;
    for (int64_t i = 0; i < channels.count; i++) {
        if (channels.largest[i] == 0) continue;
        int exponent = 0;
        sum += 2 * frexpf(channels.largest[i], &exponent);
        sum += exponent;
        count++;
    }
    return sum / count;
}

/* The values say best which axis holds the channels: a kernel's last, an embedding's first. That also holds
 * where the weights reach their op through a loop or a call. */
static Channels choose_channels(const Values *values, Arena *scratch)
{
    Channels best = measure_channels(values, -1, scratch);
    for (int axis = values->shape.rank - 1; axis >= 0; axis--) {
        Dim count = values->shape.dims[axis];
        if (count == 1 || values->count / count < LEAST_CHANNEL_ELEMENTS) continue;
        Channels channels = measure_channels(values, axis, scratch);
        if (coarseness(channels) < coarseness(best)) best = channels;
    }
    return best;
}

static bool encode_by_channel(const Values *values, StoredWeights *stored, Arena *arena, Arena *scratch)
{
    float largest = fmaxf(values->most, -values->least);
    if (!isnormal(largest / INT8_MAX) || !isfinite(2 * largest)) return false;
    Channels channels = choose_channels(values, scratch);
    float *scales = NEW_ARRAY(arena, float, channels.count);
    for (int64_t i = 0; i < channels.count; i++)
        if (isnormal(channels.largest[i] / INT8_MAX)) scales[i] = channels.largest[i] / INT8_MAX;
    int8_t *levels = arena_alloc_raw(arena, (size_t)values->count, 1);
    for (int64_t i = 0; i < values->count;) {
        for (int64_t channel = 0; channel < channels.count; channel++)
            for (int64_t end = i + channels.run; i < end; i++)
                levels[i] = (int8_t)(scales[channel] == 0 ? 0 : lrintf(values->items[i] / scales[channel]));
    }
    Dim dims[MAX_RANK] = {channels.count};
    int rank = channels.axis < 0 ? 0 : values->shape.rank - channels.axis;
    for (int i = 1; i < rank; i++) dims[i] = 1;
    stored->levels = tensor_wrap(arena, DT_I8, values->shape, levels);
    stored->scale = tensor_wrap(arena, DT_F32, (Shape){rank, dims}, scales);
    return true;
}

/* The offset is a whole number of steps, so that zero stays zero. */
static bool encode_by_tensor(const Values *values, StoredWeights *stored, Arena *arena)
{
    float scale = (values->most - values->least) / UINT8_MAX;
    if (!isnormal(scale) || !isfinite(2 * UINT8_MAX * scale)) return false;
    long zero = lrintf(-values->least / scale);
    uint8_t *levels = arena_alloc_raw(arena, (size_t)values->count, 1);
    for (int64_t i = 0; i < values->count; i++)
        levels[i] = (uint8_t)max_i64(min_i64(lrintf(values->items[i] / scale) + zero, UINT8_MAX), 0);
    stored->levels = tensor_wrap(arena, DT_U8, values->shape, levels);
    stored->scale = tensor_of_doubles(arena, DT_F32, SHAPE_SCALAR, &(double){scale});
    if (zero)
        stored->offset = tensor_of_doubles(arena, DT_F32, SHAPE_SCALAR, &(double){(float)-zero * scale});
    return true;
}

/* A few huge values, such as a mask's, can make the steps too wide for all the others. */
static bool loses_most_values(const Values *values, StoredWeights stored, Arena *scratch)
{
    const float *kept = stored_weights_expand(scratch, stored)->data;
    int64_t nonzero = 0, lost = 0;
    for (int64_t i = 0; i < values->count; i++) {
        nonzero += values->items[i] != 0;
        lost += values->items[i] != 0 && kept[i] == 0;
    }
    return lost > nonzero / 2;
}

size_t encoding_size(WeightEncoding encoding)
{
    return encoding == ENCODE_HALF ? sizeof(uint16_t) : 1;
}

bool weights_encode(const Tensor *tensor, WeightEncoding encoding, StoredWeights *stored, Arena *arena,
                    Arena *scratch)
{
    Values values = {tensor_dense(scratch, tensor)->data, tensor->count, .shape = tensor->shape};
    for (int64_t i = 0; i < values.count; i++) {
        float value = values.items[i];
        if (!isfinite(value)) return false;
        if (value < values.least) values.least = value;
        if (value > values.most) values.most = value;
    }
    *stored = (StoredWeights){0};
    if (encoding == ENCODE_HALF) return encode_halves(&values, stored, arena);
    bool fits = encoding == ENCODE_BYTES_BY_TENSOR ? encode_by_tensor(&values, stored, arena)
                                                   : encode_by_channel(&values, stored, arena, scratch);
    return fits && !loses_most_values(&values, *stored, scratch);
}
