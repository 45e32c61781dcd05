/* Quantizing, dequantizing, and the ops that do both to imitate it. One ulp can move a result by a whole
 * level, so every step here is done in float and in TensorFlow's order. Its builds differ in whether they
 * fuse a product with the sum that follows, so a result is exact only if that makes no difference. */
#include <float.h>
#include <math.h>

#include "ops/form.h"
#include "ops/nn/groups.h"
#include "ops/nn/operand.h"
#include "ops/nn/reals.h"

enum { WHOLE_TENSOR = -1, MINIMA = 1, MAXIMA = 2 };

typedef struct Range {
    float low, high;
} Range;

static float clamp(float x, Range range)
{
    x = x > range.high ? range.high : x;
    return x < range.low ? range.low : x;
}

static Range levels_of_bits(int64_t bits, bool is_signed)
{
    int64_t lowest = is_signed ? -((int64_t)1 << (bits - 1)) : 0;
    return (Range){(float)lowest, (float)(lowest + ((int64_t)1 << bits) - 1)};
}

/* The largest factor that keeps one end of a range within the levels on its side of zero. */
static float scale_to(float level, float end)
{
    return level * end > 0 ? level / end : FLT_MAX;
}

/* The slices of input 0 that each have a range of their own. */
typedef struct Slices {
    AxisSplit split;
    Range *ranges;
} Slices;

static int64_t slice_of(const Slices *slices, int64_t index)
{
    return slices->split.size <= 1 ? 0 : index / slices->split.inner % slices->split.size;
}

static int64_t axis_of(const Node *node)
{
    const Attr *axis = node_attr(node, "axis", ATTR_INT);
    return axis ? axis->ints[0] : WHOLE_TENSOR;
}

static Status split_into_slices(EvalCtx *c, int64_t axis, Slices *slices)
{
    if (axis < WHOLE_TENSOR || axis >= c->in[0]->shape.rank)
        return decline(c, "there is no axis %lld", (long long)axis);
    if (c->in[0]->count == 0) return decline(c, "the input is empty");
    slices->split = split_at_axis(c->in[0], (int)axis);
    return eval_scratch(c, slices->split.size, sizeof(Range), (void **)&slices->ranges);
}

static Status check_ranges(EvalCtx *c, const Slices *slices)
{
    for (int64_t k = 0; k < slices->split.size; k++) {
        Range range = slices->ranges[k];
        if (!isfinite(range.high - range.low) || range.low > range.high)
            return decline(c, "a range is reversed or not finite");
    }
    return ST_OK;
}

static Status ranges_from_inputs(EvalCtx *c, int64_t axis, Slices *slices)
{
    TRY(split_into_slices(c, axis, slices));
    for (int input = MINIMA; input <= MAXIMA; input++)
        if (c->in[input]->shape.rank != (axis != WHOLE_TENSOR) || c->in[input]->count != slices->split.size)
            return decline(c, "input %d must have one entry for each slice", input);
    for (int64_t k = 0; k < slices->split.size; k++)
        slices->ranges[k] =
            (Range){(float)tensor_double(c->in[MINIMA], k), (float)tensor_double(c->in[MAXIMA], k)};
    return check_ranges(c, slices);
}

static Status range_from_attrs(EvalCtx *c, const char *low, const char *high, Slices *slices)
{
    TRY(split_into_slices(c, WHOLE_TENSOR, slices));
    slices->ranges[0] = (Range){node_attr_float(c->node, low), node_attr_float(c->node, high)};
    return check_ranges(c, slices);
}

static Status ranges_from_values(EvalCtx *c, int64_t axis, Slices *slices)
{
    TRY(split_into_slices(c, axis, slices));
    const float *x = c->in[0]->data;
    for (int64_t k = 0; k < slices->split.size; k++) slices->ranges[k] = (Range){INFINITY, -INFINITY};
    for (int64_t i = 0; i < c->in[0]->count; i++) {
        Range *range = &slices->ranges[slice_of(slices, i)];
        *range = (Range){fminf(range->low, x[i]), fmaxf(range->high, x[i])};
    }
    return check_ranges(c, slices);
}

/* What an op's attributes say about its levels. */
typedef struct Scheme {
    Range levels;
    bool is_narrow; /* the lowest level is left out, where the op heeds that */
    bool rounds_to_even, clamps, fuses;
    bool divides; /* by the step, in place of multiplying by its inverse */
    enum { MIN_COMBINED, MIN_FIRST, SCALED } mode;
} Scheme;

static float multiply_add(const Scheme *scheme, float a, float b, float addend)
{
    return scheme->fuses ? fmaf(a, b, addend) : a * b + addend;
}

typedef float (*LevelFunction)(float x, Range range, const Scheme *scheme);

static Status map_elements(EvalCtx *c, const float *x, const Slices *slices, const Scheme *scheme,
                           LevelFunction function, float **y)
{
    TRY(eval_scratch(c, c->in[0]->count, sizeof **y, (void **)y));
    Scheme fused = *scheme;
    fused.fuses = true;
    for (int64_t i = 0; i < c->in[0]->count; i++) {
        Range range = slices->ranges[slice_of(slices, i)];
        (*y)[i] = function(x[i], range, &fused);
        c->approximate = c->approximate || (*y)[i] != function(x[i], range, scheme);
        if (!isfinite((*y)[i])) return decline(c, "a range is too narrow or too wide");
    }
    return ST_OK;
}

static Status output_mapped(EvalCtx *c, const float *x, const Slices *slices, const Scheme *scheme,
                            LevelFunction function)
{
    float *y;
    TRY(map_elements(c, x, slices, scheme, function, &y));
    return eval_output_from(c, 0, DT_F32, y);
}

/* The range is first shifted so that zero falls on a level. */
static float fake_quantize(float x, Range range, const Scheme *scheme)
{
    Range levels = {scheme->levels.low + (float)scheme->is_narrow, scheme->levels.high};
    float step = (range.high - range.low) / (levels.high - levels.low);
    float per_step = (levels.high - levels.low) / (range.high - range.low);
    float zero_level = roundf(clamp(levels.low - range.low / step, levels));
    Range shifted = {(levels.low - zero_level) * step, (levels.high - zero_level) * step};
    float below_zero = floorf(multiply_add(scheme, -shifted.low, per_step, 0.5F));
    float height = clamp(x, shifted) - shifted.low;
    float level =
        scheme->divides ? height / step - below_zero : multiply_add(scheme, height, per_step, -below_zero);
    return floorf(level + 0.5F) * step;
}

/* Variables that are still zero give zeros. */
static float fake_quantize_by_variables(float x, Range range, const Scheme *scheme)
{
    return range.low == 0 && range.high == 0 ? 0 : fake_quantize(x, range, scheme);
}

static Status eval_fake_quant(EvalCtx *c)
{
    int64_t bits = node_attr_int(c->node, "num_bits");
    if (bits < 2 || bits > 16) return reject(c, "'num_bits' must be from 2 to 16");
    Scheme scheme = {.levels = levels_of_bits(bits, false),
                     .is_narrow = node_attr_bool(c->node, "narrow_range")};
    Slices slices;
    TRY(require_finite(c, 0));
    if (node_is(c->node, OP_FakeQuantWithMinMaxArgs)) {
        TRY(range_from_attrs(c, "min", "max", &slices));
        return output_mapped(c, c->in[0]->data, &slices, &scheme, fake_quantize);
    }
    bool per_channel = node_is(c->node, OP_FakeQuantWithMinMaxVarsPerChannel);
    scheme.divides = !per_channel;
    TRY(ranges_from_inputs(c, per_channel ? max_i64(c->in[0]->shape.rank - 1, 0) : WHOLE_TENSOR, &slices));
    return output_mapped(c, c->in[0]->data, &slices, &scheme, fake_quantize_by_variables);
}

/* The end of the range that allows the smaller scale is kept, and the other is widened to match. */
static float round_trip(float x, Range range, const Scheme *scheme)
{
    Range levels = {scheme->levels.low + (float)(scheme->is_narrow && scheme->levels.low < 0),
                    scheme->levels.high};
    float from_low = scale_to(levels.low, range.low), from_high = scale_to(levels.high, range.high);
    float step = from_low < from_high ? range.low / levels.low : range.high / levels.high;
    range = from_low < from_high ? (Range){range.low, levels.high * step}
                                 : (Range){levels.low * step, range.high};
    float scale = fminf(from_low, from_high);
    if (scheme->clamps) x = clamp(x, range);
    return (scheme->rounds_to_even ? rintf(x * scale) : floorf(multiply_add(scheme, x, scale, 0.5F))) * step;
}

static Status eval_round_trip(EvalCtx *c)
{
    const Node *node = c->node;
    if (c->in[0]->dtype != DT_F32) return eval_unsupported_type(c, c->in[0]->dtype);
    if (node_is(node, OP_QuantizeAndDequantizeV3) && (c->in[3]->shape.rank != 0 || c->in[0]->shape.rank == 0))
        return decline(c, "the number of bits must be a scalar, and the input must not");
    int64_t bits = c->input_count > 3 ? tensor_int(c->in[3], 0) : node_attr_int(node, "num_bits");
    if (bits < 2 || bits > 24) return decline(c, "only 2 to 24 bits are supported");
    Scheme scheme = {.levels = levels_of_bits(bits, node_attr_bool(node, "signed_input")),
                     .is_narrow = node_attr_bool(node, "narrow_range"),
                     .rounds_to_even = !str_is(node_attr_string(node, "round_mode"), "HALF_UP"),
                     .clamps = node_attr_bool(node, "range_given")};
    Slices slices;
    TRY(require_finite(c, 0));
    if (scheme.clamps && c->input_count == 3 && axis_of(node) != WHOLE_TENSOR)
        return decline(c, "the CPU takes a given range only for the whole tensor");
    if (!scheme.clamps)
        TRY(ranges_from_values(c, axis_of(node), &slices));
    else if (c->input_count == 1)
        TRY(range_from_attrs(c, "input_min", "input_max", &slices));
    else
        TRY(ranges_from_inputs(c, axis_of(node), &slices));
    return output_mapped(c, c->in[0]->data, &slices, &scheme, round_trip);
}

/* The integer type that holds a quantized one. */
static DType storage_type(DType type)
{
    switch (type) {
    case DT_QI8: return DT_I8;
    case DT_QU8: return DT_U8;
    case DT_QI16: return DT_I16;
    case DT_QU16: return DT_U16;
    case DT_QI32: return DT_I32;
    default: return DT_INVALID;
    }
}

static Status read_scheme(EvalCtx *c, DType quantized, Scheme *scheme, Slices *slices)
{
    DType storage = storage_type(quantized);
    if (storage == DT_INVALID) return decline(c, "%s is not a quantized type", dtype_name(quantized));
    Str mode = node_attr_string(c->node, "mode");
    *scheme = (Scheme){
        .levels = levels_of_bits(8 * (int64_t)dtype_size(storage), dtype_kind(storage) == KIND_SIGNED),
        .is_narrow = node_attr_bool(c->node, "narrow_range"),
        .rounds_to_even = str_is(node_attr_string(c->node, "round_mode"), "HALF_TO_EVEN"),
        .mode = str_is(mode, "SCALED")      ? SCALED
                : str_is(mode, "MIN_FIRST") ? MIN_FIRST
                                            : MIN_COMBINED};
    if (scheme->mode == MIN_COMBINED && !str_is(mode, "MIN_COMBINED"))
        return reject(c, "there is no mode '%.*s'", STR_ARG(mode));
    if (scheme->mode == MIN_FIRST && axis_of(c->node) != WHOLE_TENSOR)
        return decline(c, "MIN_FIRST takes no axis");
    if (scheme->mode != SCALED && scheme->rounds_to_even) return reject(c, "only SCALED can round to even");
    return ranges_from_inputs(c, axis_of(c->node), slices);
}

static float symmetric_scale(Range range, const Scheme *scheme)
{
    return fminf(scale_to(scheme->levels.low + (float)scheme->is_narrow, range.low),
                 scale_to(scheme->levels.high, range.high));
}

/* The range that the levels really cover. */
static Range covered_range(Range range, const Scheme *scheme)
{
    if (scheme->mode != SCALED) return range;
    float scale = symmetric_scale(range, scheme);
    return (Range){(scheme->levels.low + (float)scheme->is_narrow) / scale, scheme->levels.high / scale};
}

static float quantize(float x, Range range, const Scheme *scheme)
{
    Range levels = scheme->levels;
    if (scheme->mode == SCALED) {
        float level = clamp(x, covered_range(range, scheme)) * symmetric_scale(range, scheme);
        return scheme->rounds_to_even ? rintf(level) : roundf(level);
    }
    float scale = (float)(((double)levels.high - levels.low) / (range.high - range.low));
    if (scheme->mode == MIN_FIRST)
        return clamp(roundf(x * scale) - (roundf(range.low * scale) - levels.low), levels);
    float height = clamp(x, range) - range.low;
    return levels.low < 0 ? roundf(multiply_add(scheme, height, scale, levels.low))
                          : truncf(multiply_add(scheme, height, scale, 0.5F));
}

static Status shape_quantize(ShapeCtx *c)
{
    int64_t axis = axis_of(c->node);
    if (axis < WHOLE_TENSOR) return decline(c, "the axis is negative");
    /* A single slice gets scalars, even along an axis. */
    Dim slices = axis == WHOLE_TENSOR ? 1 : shape_dim(c->in[0]->shape, axis);
    if (dim_is_known(slices))
        c->out[MINIMA].shape = c->out[MAXIMA].shape =
            slices == 1 ? SHAPE_SCALAR : shape_vector(c->arena, slices);
    return shape_like_first_input(c);
}

/* Makes outputs 1 and 2, after widening each range to hold zero and not to be too narrow. */
static Status output_ranges(EvalCtx *c, Slices *slices, const Scheme *scheme)
{
    float *minima, *maxima, least_share = node_attr_float(c->node, "ensure_minimum_range");
    TRY(eval_output(c, MINIMA, (void **)&minima));
    TRY(eval_output(c, MAXIMA, (void **)&maxima));
    for (int64_t k = 0; k < slices->split.size; k++) {
        Range *range = &slices->ranges[k];
        float least_width = fmaxf(1, fmaxf(fabsf(range->low), fabsf(range->high))) * least_share;
        range->low = range->low < 0 ? range->low : 0;
        range->high = fmaxf(range->high, range->low + least_width);
        range->high = range->high > 0 ? range->high : 0;
        if (range->high == range->low) return decline(c, "a range is empty");
        minima[k] = covered_range(*range, scheme).low;
        maxima[k] = covered_range(*range, scheme).high;
    }
    return ST_OK;
}

static Status eval_quantize(EvalCtx *c)
{
    DType type = c->inferred[0].dtype;
    if (type == DT_QI32) return eval_unsupported_type(c, type); /* its top level overflows */
    Scheme scheme;
    Slices slices;
    float *levels;
    void *out;
    TRY(require_finite(c, 0));
    TRY(read_scheme(c, type, &scheme, &slices));
    TRY(output_ranges(c, &slices, &scheme));
    TRY(map_elements(c, c->in[0]->data, &slices, &scheme, quantize, &levels));
    for (int64_t i = 0; i < c->in[0]->count; i++)
        if (levels[i] != clamp(levels[i], scheme.levels)) return decline(c, "a level does not fit the type");
    TRY(eval_output(c, 0, &out));
    convert_elements(storage_type(type), out, DT_F32, levels, c->in[0]->count);
    return ST_OK;
}

static float dequantize(float level, Range range, const Scheme *scheme)
{
    Range levels = scheme->levels;
    if (scheme->mode == SCALED) {
        float high_step = range.high / levels.high,
              low_step = range.low / (levels.low + (float)scheme->is_narrow);
        return level * (levels.low == 0 || low_step < high_step ? high_step : low_step);
    }
    float step = (range.high - range.low) / (levels.high - levels.low);
    if (scheme->mode == MIN_COMBINED) return multiply_add(scheme, level - levels.low, step, range.low);
    float lowest = range.high == range.low ? range.low : roundf(range.low / step) * step;
    return multiply_add(scheme, level, step, lowest - levels.low * step);
}

static Status eval_dequantize(EvalCtx *c)
{
    const Tensor *input = c->in[0];
    Scheme scheme;
    Slices slices;
    float *levels;
    if (!dtype_is_float(c->inferred[0].dtype)) return eval_unsupported_type(c, c->inferred[0].dtype);
    TRY(read_scheme(c, input->dtype, &scheme, &slices));
    if (c->inferred[0].dtype != DT_F32 && scheme.mode != MIN_COMBINED)
        return reject(c, "this mode gives only float32");
    if (input->dtype == DT_QI32 && scheme.mode == SCALED)
        return decline(c, "the top levels of qi32 overflow");
    TRY(eval_scratch(c, input->count, sizeof *levels, (void **)&levels));
    convert_elements(DT_F32, levels, storage_type(input->dtype), input->data, input->count);
    return output_mapped(c, levels, &slices, &scheme, dequantize);
}

enum { QUANTIZES = TRAIT_QUANTIZATION | TRAIT_EXACT | TRAIT_STEPWISE };

static Status import_ranges(ShapeCtx *c)
{
    int64_t axis = node_attr_int(c->node, "axis");
    if (axis < 0 || axis >= MAX_RANK) return require_form(c, "_ 0 0 0");
    TRY(require_form(c, "_ [c] [c] 0"));
    TRY(require_min_rank(c, 0, (int)axis + 1));
    Dim channels = shape_dim(c->in[0]->shape, axis);
    return merge_dim(c, &channels, shape_dim(c->in[1]->shape, 0));
}

static const OpDef rows[] = {
    PURE(OP_QuantizeV2, QUANTIZES, shape_quantize, eval_quantize, .import_check = import_ranges),
    PURE(OP_Dequantize, TRAIT_QUANTIZATION | TRAIT_EXACT, shape_like_first_input, eval_dequantize,
         .import_needs_shape = INPUT_0, .import_check = import_ranges),
    PURE(OP_FakeQuantWithMinMaxArgs, QUANTIZES, shape_like_first_input, eval_fake_quant),
    PURE(OP_FakeQuantWithMinMaxVars, QUANTIZES, shape_like_first_input, eval_fake_quant,
         .import_form = "_ 0 0"),
    PURE(OP_FakeQuantWithMinMaxVarsPerChannel, QUANTIZES, shape_like_first_input, eval_fake_quant,
         .import_form = "[*,c] [c] [c]"),
    PURE(OP_QuantizeAndDequantize, QUANTIZES, shape_like_first_input, eval_round_trip),
    PURE(OP_QuantizeAndDequantizeV2, QUANTIZES, shape_like_first_input, eval_round_trip,
         .import_check = import_ranges),
    PURE(OP_QuantizeAndDequantizeV3, QUANTIZES, shape_like_first_input, eval_round_trip,
         .import_check = import_ranges),
    PURE(OP_QuantizeAndDequantizeV4, QUANTIZES, shape_like_first_input, eval_round_trip,
         .import_check = import_ranges),
};

const OpGroup quantization_group = {"quantization", rows, COUNT(rows)};
