/* Ops that slide a window over an image without summing it: patches, and the dilation of morphology. */
#include <math.h>

#include "ops/array/movement.h"
#include "ops/nn/groups.h"
#include "ops/nn/operand.h"
#include "ops/nn/reals.h"
#include "ops/nn/window.h"

static Status dilation_window(const Node *node, Shape image, Shape filter, Window *window, Error *err)
{
    WindowLists lists = {.strides = node_attr_list(node, "strides", ATTR_INT),
                         .dilations = node_attr_list(node, "rates", ATTR_INT),
                         .filter = filter};
    return window_of_lists(node, 2, lists, image, window, err);
}

static Status patch_window(const Node *node, Shape image, Window *window, Error *err)
{
    bool is_flat = node_is(node, OP_ExtractImagePatches);
    WindowLists lists = {.taps = node_attr_list(node, "ksizes", ATTR_INT),
                         .strides = node_attr_list(node, "strides", ATTR_INT),
                         .dilations = is_flat ? node_attr_list(node, "rates", ATTR_INT) : NULL};
    return window_of_lists(node, is_flat ? 2 : 3, lists, image, window, err);
}

static Status shape_dilation(ShapeCtx *c)
{
    Window window;
    TRY(operand_dims(c, 1, 3, NULL));
    TRY(dilation_window(c->node, c->in[0]->shape, c->in[1]->shape, &window, c->err));
    c->out[0].shape = window_output_shape(c->arena, &window, window.channels);
    return ST_OK;
}

static Status shape_patches(ShapeCtx *c)
{
    Window window;
    TRY(patch_window(c->node, c->in[0]->shape, &window, c->err));
    Dim channels = window.channels;
    for (int i = 0; i < window.spatial_rank; i++) channels = dim_mul(channels, window.axes[i].taps);
    c->out[0].shape = window_output_shape(c->arena, &window, channels);
    return ST_OK;
}

/* The pixel of the image that a tap of an output pixel reads, or -1 in the padding. */
static int64_t pixel_read(const Window *window, int64_t pixel, int64_t tap)
{
    const WindowAxis *y = &window->axes[0], *x = &window->axes[1];
    int64_t row = pixel / x->output % y->output * y->stride + tap / x->taps * y->dilation - y->before;
    int64_t column = pixel % x->output * x->stride + tap % x->taps * x->dilation - x->before;
    if (row < 0 || row >= y->input || column < 0 || column >= x->input) return -1;
    return (pixel / x->output / y->output * y->input + row) * x->input + column;
}

static Status eval_patches(EvalCtx *c)
{
    Window window;
    void *out = NULL;
    if (c->in[0]->dtype == DT_STRING) return eval_unsupported_type(c, DT_STRING);
    TRY(patch_window(c->node, c->in[0]->shape, &window, c->err));
    TRY(window_require_padding(&window, c->err));
    TRY(eval_filled_output(c, NULL, &out));
    int64_t taps = window.axes[0].taps * window.axes[1].taps;
    for (int64_t at = 0; at * window.channels < c->out[0]->count; at++) {
        int64_t source = pixel_read(&window, at / taps, at % taps);
        if (source >= 0)
            copy_elements(out, at * window.channels, c->in[0], source * window.channels, window.channels);
    }
    return ST_OK;
}

static Status eval_dilation(EvalCtx *c)
{
    Window window;
    const double *in[2];
    double *out = NULL;
    if (c->in[0]->dtype != DT_F32 && c->in[0]->dtype != DT_F64)
        return eval_unsupported_type(c, c->in[0]->dtype);
    TRY(dilation_window(c->node, c->in[0]->shape, c->in[1]->shape, &window, c->err));
    TRY(window_require_padding(&window, c->err));
    if (c->in[1]->shape.dims[2] != window.channels) return reject(c, "the filter has other channels");
    int64_t taps = window.axes[0].taps * window.axes[1].taps, count = shape_count(c->inferred[0].shape);
    TRY(eval_charge(c, count, 8 * taps));
    TRY(require_finite(c, 0));
    TRY(require_finite(c, 1));
    TRY(input_reals(c, 0, 2, in));
    TRY(result_reals(c, 0, &out));
    for (int64_t i = 0; i < count; i++) {
        int64_t channel = i % window.channels;
        out[i] = -INFINITY;
        for (int64_t tap = 0; tap < taps; tap++) {
            int64_t source = pixel_read(&window, i / window.channels, tap);
            if (source >= 0)
                out[i] = fmax(out[i], in[0][source * window.channels + channel] +
                                          in[1][tap * window.channels + channel]);
        }
        if (isinf(out[i])) return decline(c, "a window lies wholly in the padding");
    }
    return output_reals(c, 0, out);
}

static const OpDef rows[] = {
    PURE(OP_Dilation2D, 0, shape_dilation, eval_dilation, .import_form = "[_,_,_,c] [_,_,c]"),
    PURE(OP_ExtractImagePatches, TRAIT_EXACT, shape_patches, eval_patches),
    PURE(OP_ExtractVolumePatches, 0, shape_patches, NULL),
};

const OpGroup patch_group = {"patches", rows, COUNT(rows)};
