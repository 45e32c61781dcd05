/* Resizing, cropping and adjusting batches of images. Positions are worked out in float, as TensorFlow does
 * when it is built to fuse multiply-adds, because their rounding chooses the pixels. */
#include <math.h>

#include "ops/nn/groups.h"
#include "ops/nn/operand.h"
#include "ops/nn/reals.h"
#include "ops/walk.h"

enum { BATCH, HEIGHT, WIDTH, CHANNELS, IMAGE_RANK };
enum { LARGEST_SIDE = 1 << 24 /* a float counts no further */, CUBIC_STEPS = 1024 };

/* Reads input 0's shape, and replaces its height and width by those that input `size` spells. */
static Status resized_dims(ShapeCtx *c, int size, Dim *dims)
{
    TRY(operand_dims(c, 0, IMAGE_RANK, dims));
    TRY(operand_match(c, size, 1, (Dim[]){2}));
    for (int axis = HEIGHT; axis <= WIDTH; axis++) {
        Element side = fact_element(c->in[size], axis - HEIGHT);
        if (dims[axis] == 0 || (side.known && side.value <= 0))
            return reject(c, "heights and widths must be positive");
        dims[axis] = side.value;
    }
    return ST_OK;
}

static Status shape_resize(ShapeCtx *c)
{
    Dim dims[IMAGE_RANK];
    TRY(resized_dims(c, 1, dims));
    if (node_attr_bool(c->node, "align_corners") && node_attr_bool(c->node, "half_pixel_centers"))
        return reject(c, "'align_corners' and 'half_pixel_centers' exclude each other");
    c->out[0].shape = shape_make(c->arena, IMAGE_RANK, dims);
    return ST_OK;
}

static Status check_sides(EvalCtx *c)
{
    const Dim *from = c->in[0]->shape.dims, *to = c->inferred[0].shape.dims;
    if (from[CHANNELS] == 0) return decline(c, "the image has no channels");
    if (max_i64(max_i64(from[HEIGHT], from[WIDTH]), max_i64(to[HEIGHT], to[WIDTH])) >= LARGEST_SIDE)
        return decline(c, "the image is too large");
    return ST_OK;
}

/* How one axis of the result lies over the same axis of the image. */
typedef struct Scaling {
    int64_t from, to;
    float scale;
    bool aligns_corners, centres_pixels;
} Scaling;

static Scaling scaling_of(const EvalCtx *c, int axis)
{
    Scaling s = {.from = c->in[0]->shape.dims[axis],
                 .to = c->inferred[0].shape.dims[axis],
                 .aligns_corners = node_attr_bool(c->node, "align_corners"),
                 .centres_pixels = node_attr_bool(c->node, "half_pixel_centers")};
    s.scale =
        s.aligns_corners && s.to > 1 ? (float)(s.from - 1) / (float)(s.to - 1) : (float)s.from / (float)s.to;
    return s;
}

static int64_t clamp_index(int64_t index, int64_t size)
{
    return max_i64(0, min_i64(index, size - 1));
}

static int64_t nearest_index(const Scaling *s, int64_t index)
{
    float position = ((float)index + (s->centres_pixels ? 0.5F : 0)) * s->scale;
    return clamp_index((int64_t)(s->aligns_corners ? roundf(position) : floorf(position)), s->from);
}

static Status eval_resize_nearest(EvalCtx *c)
{
    char *out;
    TRY(check_sides(c));
    TRY(eval_output(c, 0, (void **)&out));
    const Tensor *image = c->in[0];
    Scaling down = scaling_of(c, HEIGHT), across = scaling_of(c, WIDTH);
    for (int64_t row = 0; row < image->shape.dims[BATCH] * down.to; row++) {
        size_t pixel = (size_t)image->shape.dims[CHANNELS] * dtype_size(image->dtype);
        int64_t source = (row / down.to * down.from + nearest_index(&down, row % down.to)) * across.from;
        for (int64_t x = 0; x < across.to; x++, out += pixel)
            memcpy(out, const_element_at(image->data, source + nearest_index(&across, x), pixel), pixel);
    }
    return ST_OK;
}

/* The weights that one pixel of the result gives to successive pixels from `first` on, which may lie past the
 * edge of the image and then repeat it. */
typedef struct Blend {
    int64_t first, count;
    double *weights;
} Blend;

typedef void (*BlendFunction)(const Scaling *s, int64_t index, Blend *blend);

static float source_position(const Scaling *s, int64_t index)
{
    return s->centres_pixels ? fmaf((float)index + 0.5F, s->scale, -0.5F) : (float)index * s->scale;
}

static void blend_linear(const Scaling *s, int64_t index, Blend *blend)
{
    float position = source_position(s, index);
    blend->first = (int64_t)floorf(position);
    blend->count = 2;
    blend->weights[1] = position - floorf(position);
    blend->weights[0] = 1 - blend->weights[1];
}

/* Keys' cubic, at a position rounded to a step. With centred pixels, those past the edge get no weight. */
static void blend_cubic(const Scaling *s, int64_t index, Blend *blend)
{
    float position = source_position(s, index);
    double fraction = rintf((position - floorf(position)) * CUBIC_STEPS) / CUBIC_STEPS;
    double a = s->centres_pixels ? -0.5 : -0.75, sum = 0;
    blend->first = (int64_t)floorf(position) - 1;
    blend->count = 4;
    for (int i = 0; i < 4; i++) {
        double x = fabs(i - 1 - fraction);
        double weight = x <= 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : ((x - 5) * x + 8) * x * a - 4 * a;
        bool is_outside = clamp_index(blend->first + i, s->from) != blend->first + i;
        blend->weights[i] = s->centres_pixels && is_outside ? 0 : weight;
        sum += blend->weights[i];
    }
    for (int i = 0; i < 4; i++) blend->weights[i] /= sum;
}

static void blend_area(const Scaling *s, int64_t index, Blend *blend)
{
    float start = (float)index * s->scale, end = (float)(index + 1) * s->scale;
    blend->first = (int64_t)floorf(start);
    blend->count = (int64_t)ceilf(end) - blend->first;
    for (int64_t i = 0; i < blend->count; i++) {
        double left = (double)(blend->first + i);
        bool is_within_pixel = left < start && left + 1 > end;
        blend->weights[i] = is_within_pixel ? 1 : (fmin(left + 1, end) - fmax(left, start)) / s->scale;
    }
}

/* Resizes the middle axis of `*pixels`, which `split` describes. */
static Status resize_axis(EvalCtx *c, const Scaling *s, BlendFunction function, AxisSplit split,
                          const double **pixels)
{
    int64_t most_weights = (int64_t)s->scale + 8, count = dim_mul(dim_mul(split.outer, s->to), split.inner);
    if (count < 0) return decline(c, "the result is too large");
    Blend blend;
    double *resized;
    TRY(eval_charge(c, count, most_weights));
    TRY(eval_scratch(c, most_weights, sizeof(double), (void **)&blend.weights));
    TRY(eval_scratch(c, count, sizeof(double), (void **)&resized));
    for (int64_t line = 0; line < split.outer * s->to; line++) {
        function(s, line % s->to, &blend);
        for (int64_t k = 0; k < blend.count; k++) {
            const double *source =
                *pixels + (line / s->to * s->from + clamp_index(blend.first + k, s->from)) * split.inner;
            for (int64_t i = 0; i < split.inner; i++)
                resized[line * split.inner + i] += blend.weights[k] * source[i];
        }
    }
    *pixels = resized;
    return ST_OK;
}

static Status eval_resize_blending(EvalCtx *c)
{
    BlendFunction function = node_is(c->node, OP_ResizeBilinear)  ? blend_linear
                             : node_is(c->node, OP_ResizeBicubic) ? blend_cubic
                                                                  : blend_area;
    const double *pixels;
    TRY(check_sides(c));
    TRY(require_finite(c, 0));
    TRY(input_reals(c, 0, 1, &pixels));
    Scaling down = scaling_of(c, HEIGHT), across = scaling_of(c, WIDTH);
    if (function == blend_area && (down.scale == 0 || across.scale == 0))
        return decline(c, "each area is empty");
    TRY(resize_axis(c, &down, function, split_at_axis(c->in[0], HEIGHT), &pixels));
    const Dim *dims = c->in[0]->shape.dims;
    TRY(resize_axis(c, &across, function, (AxisSplit){dims[BATCH] * down.to, across.from, dims[CHANNELS]},
                    &pixels));
    return output_reals(c, 0, pixels);
}

enum { CROP_BOXES = 1, CROP_SOURCES, CROP_SIZE };

/* If there are no boxes, TensorFlow accepts any empty tensors for them. */
static Status shape_crop(ShapeCtx *c)
{
    Dim dims[IMAGE_RANK];
    TRY(resized_dims(c, CROP_SIZE, dims));
    Shape boxes = c->in[CROP_BOXES]->shape, sources = c->in[CROP_SOURCES]->shape;
    dims[BATCH] = sources.rank == 1 ? sources.dims[0] : DIM_UNKNOWN;
    if (boxes.rank == 2 && boxes.dims[1] == 4) TRY(merge_dim(c, &dims[BATCH], boxes.dims[0]));
    c->out[0].shape = shape_make(c->arena, IMAGE_RANK, dims);
    return ST_OK;
}

/* The two pixels that a point of a crop lies between, along one axis. */
typedef struct Sample {
    bool is_inside;
    int64_t low, high;
    double fraction;
} Sample;

static Sample sample_at(const float *box, int64_t index, int64_t crop_size, int64_t image_size,
                        bool is_nearest)
{
    float start = box[0], end = box[2], last = (float)(image_size - 1);
    float position = crop_size > 1
                         ? fmaf(start, last, (float)index * ((end - start) * last / (float)(crop_size - 1)))
                         : (float)(0.5 * (start + end) * last);
    if (!(position >= 0 && position <= last)) return (Sample){0};
    if (is_nearest) position = roundf(position);
    return (Sample){true, (int64_t)floorf(position), (int64_t)ceilf(position), position - floorf(position)};
}

static double between(const double *line, Sample sample, int64_t step)
{
    return line[sample.low * step] + (line[sample.high * step] - line[sample.low * step]) * sample.fraction;
}

static void crop_image(const EvalCtx *c, const double *image, const float *box, bool is_nearest, double *crop)
{
    const Dim *from = c->in[0]->shape.dims, *to = c->inferred[0].shape.dims;
    int64_t channels = from[CHANNELS], line = from[WIDTH] * channels;
    double outside = node_attr_float(c->node, "extrapolation_value");
    for (int64_t pixel = 0; pixel < to[HEIGHT] * to[WIDTH]; pixel++) {
        Sample y = sample_at(box, pixel / to[WIDTH], to[HEIGHT], from[HEIGHT], is_nearest);
        Sample x = sample_at(box + 1, pixel % to[WIDTH], to[WIDTH], from[WIDTH], is_nearest);
        for (int64_t k = 0; k < channels; k++) {
            double top = between(image + y.low * line + k, x, channels),
                   bottom = between(image + y.high * line + k, x, channels);
            *crop++ = y.is_inside && x.is_inside ? top + (bottom - top) * y.fraction : outside;
        }
    }
}

static Status eval_crop(EvalCtx *c)
{
    const Tensor *boxes = c->in[CROP_BOXES], *sources = c->in[CROP_SOURCES];
    Str method = node_attr_string(c->node, "method");
    if (!str_is(method, "nearest") && !str_is(method, "bilinear"))
        return reject(c, "there is no method '%.*s'", STR_ARG(method));
    if (boxes->shape.rank != 2 || boxes->shape.dims[1] != 4 || sources->shape.rank != 1)
        return decline(c, "the boxes must be a matrix of 4 columns, and their images a vector");
    const double *images;
    double *crops;
    TRY(check_sides(c));
    TRY(require_finite(c, 0));
    TRY(require_finite(c, CROP_BOXES));
    TRY(input_reals(c, 0, 1, &images));
    TRY(result_reals(c, 0, &crops));
    int64_t batch = c->in[0]->shape.dims[BATCH];
    for (int64_t i = 0; i < sources->count; i++) {
        int64_t source = tensor_int(sources, i);
        if (source < 0 || source >= batch) return reject(c, "there is no image %lld", (long long)source);
        crop_image(c, images + source * (c->in[0]->count / batch), (const float *)boxes->data + 4 * i,
                   str_is(method, "nearest"),
                   crops + i * dims_product(c->inferred[0].shape, HEIGHT, IMAGE_RANK));
    }
    return output_reals(c, 0, crops);
}

static const OpDef rows[] = {
    PURE(OP_ResizeNearestNeighbor, TRAIT_EXACT, shape_resize, eval_resize_nearest, .family = FAMILY_RESIZE,
         .axes = AXES_IMAGE, .spatial_rank = 2),
    PURE(OP_ResizeBilinear, TRAIT_LINEAR, shape_resize, eval_resize_blending, .family = FAMILY_RESIZE,
         .axes = AXES_IMAGE, .spatial_rank = 2, .operations = one_for_each_result),
    PURE(OP_ResizeBicubic, 0, shape_resize, eval_resize_blending, .family = FAMILY_RESIZE, .axes = AXES_IMAGE,
         .spatial_rank = 2),
    PURE(OP_ResizeArea, 0, shape_resize, eval_resize_blending, .family = FAMILY_RESIZE, .axes = AXES_IMAGE,
         .spatial_rank = 2),
    PURE(OP_CropAndResize, TRAIT_STEPWISE, shape_crop, eval_crop, .import_form = "4 [n,4] [n] [2]"),
};

const OpGroup image_group = {"image", rows, COUNT(rows)};
