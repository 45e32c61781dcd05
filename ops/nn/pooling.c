/* Maximum and average pooling, and their gradients. Padding takes no part in either. */
#include <math.h>

#include "base/parallel.h"
#include "ops/exactness.h"
#include "ops/nn/groups.h"
#include "ops/nn/operand.h"
#include "ops/nn/reals.h"
#include "ops/nn/window.h"
#include "ops/walk.h"

static Status list_from_input(const Fact *input, const char *name, const Attr **list, Arena *arena,
                              Error *err)
{
    int64_t values[MAX_IMAGE_RANK];
    int count;
    if (!fact_ints(input, values, MAX_IMAGE_RANK, &count))
        return fail(err, ST_DECLINED, "'%s' is not known", name);
    *list = attr_make_list(arena, str_of(name), ATTR_INT, values, (size_t)count);
    return ST_OK;
}

/* `last_two` are the node's last two inputs, from which some ops take their window. */
static Status read_window(const Node *node, Shape image, const Fact *const *last_two, Window *window,
                          Arena *arena, Error *err)
{
    if (!last_two) return window_of_pooling(node, image, window, err);
    WindowLists lists = {0};
    TRY(list_from_input(last_two[0], "ksize", &lists.taps, arena, err));
    TRY(list_from_input(last_two[1], "strides", &lists.strides, arena, err));
    return window_of_lists(node, 2, lists, image, window, err);
}

static bool takes_window_as_inputs(const Node *node)
{
    return node_is(node, OP_MaxPoolV2) || node_is(node, OP_MaxPoolGradV2);
}

static Status pooled_shape(ShapeCtx *c, Shape image, Shape *pooled)
{
    Window window;
    const Fact *const *last_two = takes_window_as_inputs(c->node) ? c->in + c->input_count - 2 : NULL;
    TRY(read_window(c->node, image, last_two, &window, c->arena, c->err));
    *pooled = window_output_shape(c->arena, &window, window.channels);
    return ST_OK;
}

static Status shape_pool(ShapeCtx *c)
{
    TRY(pooled_shape(c, c->in[0]->shape, &c->out[0].shape));
    if (c->output_count > 1) c->out[1].shape = c->out[0].shape;
    return ST_OK;
}

static Status shape_average_gradient(ShapeCtx *c)
{
    TRY(operand_dims(c, 0, 1, NULL));
    return input_as_shape(c, 0, &c->out[0].shape);
}

typedef struct Pooling {
    Window window;
    View image, pooled;
    int64_t positions; /* of the window, in the whole batch */
    int64_t image_channel_step, pooled_channel_step;
} Pooling;

/* The part of the image under one position of the window, in channel 0. */
typedef struct Patch {
    int64_t pooled_at, corner, count;
    int64_t extents[MAX_SPATIAL_RANK];
} Patch;

static Status pooling_begin(EvalCtx *c, Shape image, Shape pooled, Pooling *p)
{
    Fact lists[] = {fact_of_value(c->in[c->input_count > 1 ? c->input_count - 2 : 0]),
                    fact_of_value(c->in[c->input_count - 1])};
    const Fact *last_two[] = {&lists[0], &lists[1]};
    Window *window = &p->window;
    TRY(read_window(c->node, image, takes_window_as_inputs(c->node) ? last_two : NULL, window, c->arena,
                    c->err));
    if (!shape_same(pooled, window_output_shape(c->arena, window, window->channels)))
        return decline(c, "the gradient does not have the shape of the pooled image");

    int64_t taps = 1;
    for (int i = 0; i < window->spatial_rank; i++) {
        const WindowAxis *axis = &window->axes[i];
        if (axis->before >= axis->taps || axis->after >= axis->taps)
            return decline(c, "a window holds only padding");
        taps = dim_mul(taps, min_i64(axis->taps, axis->input));
    }
    p->positions = 0;
    if (shape_count(pooled) == 0) return ST_OK;
    if (shape_count(image) <= 0 || shape_count(pooled) < 0) return decline(c, "the image is empty or huge");
    TRY(window_require_padding(window, c->err));
    p->image = view_dense(image);
    p->pooled = view_dense(pooled);
    p->positions = shape_count(pooled) / window->channels;
    p->image_channel_step = p->image.strides[window_channel_axis(window)];
    p->pooled_channel_step = p->pooled.strides[window_channel_axis(window)];
    return eval_charge(c, shape_count(pooled), taps);
}

static Patch patch_at(const Pooling *p, int64_t position)
{
    Patch patch = {.count = 1};
    for (int i = p->window.spatial_rank - 1; i >= 0; i--) {
        const WindowAxis *axis = &p->window.axes[i];
        int64_t index = position % axis->output, start = index * axis->stride - axis->before;
        position /= axis->output;
        patch.pooled_at += index * p->pooled.strides[window_image_axis(&p->window, i)];
        patch.corner += max_i64(start, 0) * p->image.strides[window_image_axis(&p->window, i)];
        patch.extents[i] = min_i64(start + axis->taps, axis->input) - max_i64(start, 0);
        patch.count *= patch.extents[i];
    }
    patch.pooled_at += position * p->pooled.strides[0];
    patch.corner += position * p->image.strides[0];
    return patch;
}

static int64_t tap_at(const Pooling *p, const Patch *patch, int64_t tap)
{
    int64_t at = patch->corner;
    for (int i = p->window.spatial_rank - 1; i >= 0; tap /= patch->extents[i--])
        at += tap % patch->extents[i] * p->image.strides[window_image_axis(&p->window, i)];
    return at;
}

/* Averaging is linear, so its gradient makes the same additions in the other direction. */
static Status average(EvalCtx *c, int input, bool is_gradient)
{
    Pooling p;
    Shape given = c->in[input]->shape, computed = c->inferred[0].shape;
    if (is_gradient && shape_count(computed) == 0) return decline(c, "the image is empty");
    TRY(pooling_begin(c, is_gradient ? computed : given, is_gradient ? given : computed, &p));
    const double *from;
    double *to;
    TRY(input_reals(c, input, 1, &from));
    TRY(result_reals(c, 0, &to));
    for (int64_t position = 0; position < p.positions; position++) {
        Patch patch = patch_at(&p, position);
        double share = 1 / (double)patch.count;
        for (int64_t tap = 0; tap < patch.count; tap++) {
            int64_t image = tap_at(&p, &patch, tap), pooled = patch.pooled_at;
            for (int64_t channel = 0; channel < p.window.channels; channel++) {
                to[is_gradient ? image : pooled] += share * from[is_gradient ? pooled : image];
                image += p.image_channel_step;
                pooled += p.pooled_channel_step;
            }
        }
    }
    return output_reals(c, 0, to);
}

static Status eval_average(EvalCtx *c)
{
    return average(c, 0, false);
}

static Status eval_average_gradient(EvalCtx *c)
{
    return average(c, 1, true);
}

/* For each pooled element, where the first largest element of its window is in input 0. */
static Status find_maxima(EvalCtx *c, Shape pooled, int64_t **maxima)
{
    Pooling p;
    TRY(pooling_begin(c, c->in[0]->shape, pooled, &p));

    const double *image;
    TRY(input_reals(c, 0, 1, &image));
    double largest = dtype_is_integer(c->in[0]->dtype) ? 0x1p53 - 1 : INFINITY;
    for (int64_t i = 0; i < c->in[0]->count; i++)
        if (!(fabs(image[i]) <= largest)) return decline(c, "an element is NaN, or too large to compare");
    TRY(eval_scratch(c, shape_count(pooled), sizeof **maxima, (void **)maxima));
    for (int64_t position = 0; position < p.positions; position++) {
        Patch patch = patch_at(&p, position);
        for (int64_t tap = 0; tap < patch.count; tap++) {
            int64_t at = tap_at(&p, &patch, tap);
            for (int64_t channel = 0; channel < p.window.channels; channel++, at += p.image_channel_step) {
                int64_t *best = *maxima + patch.pooled_at + channel * p.pooled_channel_step;
                *best = tap == 0 || image[at] > image[*best] ? at : *best;
            }
        }
    }
    for (int64_t i = 0, count = shape_count(pooled); i < count; i++)
        if (image[(*maxima)[i]] == -INFINITY) return decline(c, "devices disagree on a window of only -inf");
    return ST_OK;
}

typedef struct FloatPooling {
    Pooling pooling;
    const float *image;
    float *pooled;
    _Atomic bool *is_unusual;
} FloatPooling;

static void pool_floats(const void *context, int64_t first, int64_t limit)
{
    const FloatPooling *work = context;
    const Pooling *p = &work->pooling;
    int64_t channels = p->window.channels;
    for (int64_t position = first; position < limit; position++) {
        Patch patch = patch_at(p, position);
        float *restrict best = work->pooled + patch.pooled_at;
        memcpy(best, work->image + patch.corner, (size_t)channels * sizeof *best);
        for (int64_t tap = 1; tap < patch.count; tap++) {
            const float *restrict next = work->image + tap_at(p, &patch, tap);
            for (int64_t i = 0; i < channels; i++) best[i] = next[i] > best[i] ? next[i] : best[i];
        }
        int is_unusual = 0;
        for (int64_t i = 0; i < channels; i++) is_unusual |= best[i] == -INFINITY;
        if (is_unusual) *work->is_unusual = true;
    }
}

/* The common case needs no positions. It leaves NaN, denormals and windows of -inf to find_maxima. */
static Status try_float_maximum(EvalCtx *c, bool *is_done)
{
    _Atomic bool is_unusual = false;
    FloatPooling work = {.image = c->in[0]->data, .is_unusual = &is_unusual};
    const Pooling *p = &work.pooling;
    TRY(pooling_begin(c, c->in[0]->shape, c->inferred[0].shape, &work.pooling));
    if (!p->positions || p->window.channels_first || has_nan(c->in[0]) || has_denormals(c->in[0]))
        return ST_OK;
    TRY(eval_output(c, 0, (void **)&work.pooled));
    parallel_for(p->positions, p->window.channels * patch_at(p, p->positions / 2).count, pool_floats, &work);
    *is_done = !is_unusual;
    return ST_OK;
}

static Status eval_maximum(EvalCtx *c)
{
    int64_t *maxima;
    void *pooled;
    bool is_done = false;
    if (c->output_count == 1 && c->in[0]->dtype == DT_F32) TRY(try_float_maximum(c, &is_done));
    if (is_done) return ST_OK;
    if (c->output_count > 1 && c->in[0]->count == 0) return reject(c, "the image is empty");
    TRY(find_maxima(c, c->inferred[0].shape, &maxima));
    TRY(eval_output(c, 0, &pooled));
    const Tensor *image = c->in[0];
    size_t size = dtype_size(image->dtype);
    for (int64_t i = 0; i < c->out[0]->count; i++)
        memcpy(element_at(pooled, i, size), const_element_at(image->data, maxima[i], size), size);
    if (c->output_count == 1) return ST_OK;
    if (!node_attr_bool(c->node, "include_batch_in_index"))
        for (int64_t i = 0; i < c->out[0]->count; i++) maxima[i] %= image->count / image->shape.dims[0];
    return eval_output_from(c, 1, DT_I64, maxima);
}

static Status eval_maximum_gradient(EvalCtx *c)
{
    if (!shape_same(c->in[1]->shape, c->in[2]->shape)) return decline(c, "inputs 1 and 2 differ in shape");
    if (c->in[2]->count == 0) return decline(c, "TensorFlow leaves the gradient of nothing undefined");
    int64_t *maxima;
    const double *pooled;
    double *image;
    TRY(find_maxima(c, c->in[2]->shape, &maxima));
    TRY(input_reals(c, 2, 1, &pooled));
    TRY(result_reals(c, 0, &image));
    for (int64_t i = 0; i < c->in[2]->count; i++) image[maxima[i]] += pooled[i];
    return output_reals(c, 0, image);
}

static double pooling_operations(WorkCtx *c)
{
    const Attr *sizes = node_attr_list(c->node, "ksize", ATTR_INT);
    double taps = 1;
    for (size_t i = 0; i < sizes->count && i < MAX_RANK; i++) taps *= (double)max_i64(sizes->ints[i], 1);
    return work_results(c) * taps;
}

static Status import_pool(ShapeCtx *c)
{
    Window window;
    const Fact *const *last_two = takes_window_as_inputs(c->node) ? c->in + c->input_count - 2 : NULL;
    TRY(read_window(c->node, c->in[0]->shape, last_two, &window, c->arena, c->err));
    bool slides_over_channels = window.spatial_rank == 2 && !node_is(c->node, OP_AvgPool);
    if (slides_over_channels && window.channels == 0 && window.padding != PADDING_SAME)
        return reject(c, "there are no channels");
    return window_require_fit(&window, c->err);
}

/* A maximum is not exact, because TensorFlow's choice between -0, +0 and a denormal varies. */
static const OpDef rows[] = {
    PURE(OP_MaxPool, TRAIT_SCALES_IF_POSITIVE, shape_pool, eval_maximum, .family = FAMILY_POOLING,
         .floats = FLOAT_ADDS_NO_DENORMALS, .axes = AXES_IMAGE, .spatial_rank = 2,
         .operations = pooling_operations, .import_check = import_pool),
    PURE(OP_MaxPoolV2, 0, shape_pool, eval_maximum, .family = FAMILY_POOLING, .axes = AXES_IMAGE,
         .spatial_rank = 2, .operations = pooling_operations, .import_form = "4 [4] [4]",
         .import_check = import_pool),
    PURE(OP_MaxPool3D, 0, shape_pool, eval_maximum, .family = FAMILY_POOLING, .axes = AXES_IMAGE,
         .spatial_rank = 3, .operations = pooling_operations, .import_check = import_pool),
    PURE(OP_MaxPoolWithArgmax, 0, shape_pool, eval_maximum, .import_check = import_pool),
    PURE(OP_MaxPoolGrad, TRAIT_STEPWISE, shape_like_first_input, eval_maximum_gradient, .import_form = "4"),
    PURE(OP_MaxPoolGradV2, TRAIT_STEPWISE, shape_like_first_input, eval_maximum_gradient, .import_form = "4"),
    PURE(OP_MaxPool3DGrad, TRAIT_STEPWISE, shape_like_first_input, NULL, .spatial_rank = 3,
         .import_form = "5"),
    PURE(OP_AvgPool, TRAIT_LINEAR, shape_pool, eval_average, .family = FAMILY_POOLING, .axes = AXES_IMAGE,
         .spatial_rank = 2, .operations = pooling_operations, .import_check = import_pool),
    PURE(OP_AvgPool3D, 0, shape_pool, eval_average, .family = FAMILY_POOLING, .axes = AXES_IMAGE,
         .spatial_rank = 3, .operations = pooling_operations, .import_check = import_pool),
    PURE(OP_AvgPoolGrad, 0, shape_average_gradient, eval_average_gradient, .import_form = "[4]"),
    PURE(OP_AvgPool3DGrad, 0, shape_average_gradient, eval_average_gradient, .spatial_rank = 3,
         .import_form = "[5]"),
};

const OpGroup pooling_group = {"pooling", rows, COUNT(rows)};
