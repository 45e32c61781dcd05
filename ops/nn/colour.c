/* Contrast, hue and saturation. */
#include <math.h>

#include "ops/nn/groups.h"
#include "ops/nn/operand.h"
#include "ops/nn/reals.h"

static Status shape_adjust(ShapeCtx *c)
{
    TRY(require_min_rank(c, 0, 3));
    TRY(operand_scalars(c, 1, 2));
    return shape_like_first_input(c);
}

static Status eval_adjust_contrast(EvalCtx *c)
{
    const double *in[2];
    double *out;
    TRY(input_reals(c, 0, 2, in));
    TRY(result_reals(c, 0, &out));
    AxisSplit split = split_at_axis(c->in[0], c->in[0]->shape.rank - 3);
    int64_t channels = shape_dim(c->in[0]->shape, -1), size = split.size * split.inner;
    for (int64_t plane = 0; plane < split.outer * channels; plane++) {
        int64_t first = plane / channels * size + plane % channels, limit = (plane / channels + 1) * size;
        double sum = 0;
        for (int64_t i = first; i < limit; i += channels) sum += in[0][i];
        double mean = sum * (double)channels / (double)size;
        for (int64_t i = first; i < limit; i += channels) out[i] = (in[0][i] - mean) * *in[1] + mean;
    }
    return output_reals(c, 0, out);
}

enum { HUE, SATURATION, VALUE, CHANNELS };

static void to_hsv(const double *rgb, double *hsv)
{
    double most = fmax(rgb[0], fmax(rgb[1], rgb[2])), range = most - fmin(rgb[0], fmin(rgb[1], rgb[2]));
    int top = rgb[0] == most ? 0 : rgb[1] == most ? 1 : 2;
    double hue = range > 0 ? (2 * top + (rgb[(top + 1) % 3] - rgb[(top + 2) % 3]) / range) / 6 : 0;
    hsv[HUE] = hue < 0 ? hue + 1 : hue;
    hsv[SATURATION] = most > 0 ? range / most : 0;
    hsv[VALUE] = most;
}

static double clamp_to_unit(double value)
{
    return fmin(fmax(value, 0), 1);
}

static void to_rgb(const double *hsv, double *rgb)
{
    double sixths = 6 * hsv[HUE],
           shares[] = {fabs(sixths - 3) - 1, 2 - fabs(sixths - 2), 2 - fabs(sixths - 4)};
    for (int i = 0; i < CHANNELS; i++)
        rgb[i] = (1 - hsv[SATURATION] * (1 - clamp_to_unit(shares[i]))) * hsv[VALUE];
}

static void adjust(const Node *node, const double *in, double amount, double *out)
{
    double hsv[CHANNELS];
    to_hsv(in, hsv);
    if (node_is(node, OP_AdjustHue))
        hsv[HUE] += amount - floor(hsv[HUE] + amount);
    else
        hsv[SATURATION] = clamp_to_unit(hsv[SATURATION] * amount);
    to_rgb(hsv, out);
}

static Status eval_colour(EvalCtx *c)
{
    const double *in[2];
    double *out = NULL;
    if (shape_dim(c->in[0]->shape, -1) != CHANNELS) return reject(c, "it needs three channels");
    if (c->in[0]->dtype != DT_F32 && c->in[0]->dtype != DT_F64)
        return eval_unsupported_type(c, c->in[0]->dtype);
    for (int i = 0; i < c->input_count; i++) TRY(require_finite(c, i));
    TRY(input_reals(c, 0, c->input_count, in));
    TRY(result_reals(c, 0, &out));
    for (int64_t i = 0; i < c->in[0]->count; i += CHANNELS) {
        if (c->input_count == 1)
            (node_is(c->node, OP_RGBToHSV) ? to_hsv : to_rgb)(in[0] + i, out + i);
        else if (fmin(in[0][i], fmin(in[0][i + 1], in[0][i + 2])) >= 0)
            adjust(c->node, in[0] + i, *in[1], out + i);
        else
            return decline(c, "negative colours are not implemented");
    }
    return output_reals(c, 0, out);
}

static const OpDef rows[] = {
    PURE(OP_AdjustContrastv2, 0, shape_adjust, eval_adjust_contrast),
    PURE(OP_AdjustHue, TRAIT_STEPWISE, shape_adjust, eval_colour),
    PURE(OP_AdjustSaturation, TRAIT_STEPWISE, shape_adjust, eval_colour),
    PURE(OP_RGBToHSV, TRAIT_STEPWISE, shape_like_first_input, eval_colour, .import_form = "[*,3]"),
    PURE(OP_HSVToRGB, TRAIT_STEPWISE, shape_like_first_input, eval_colour, .import_form = "[*,3]"),
};

const OpGroup colour_group = {"colour", rows, COUNT(rows)};
