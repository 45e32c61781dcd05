/* Convolutions and their gradients. All three relate the same image, filter and features, and each computes
 * one of them from the other two. The gradient for the image is the transposed convolution. */
#include "ops/nn/contract.h"
#include "ops/nn/groups.h"
#include "ops/nn/operand.h"
#include "ops/nn/reals.h"
#include "ops/nn/window.h"
#include "ops/walk.h"

/* Also the order of the inputs, where the one that is computed is missing or stands for its shape. */
typedef enum Part { IMAGE, FILTER, FEATURES, PART_COUNT } Part;

static bool is_depthwise(const Node *node)
{
    return node_is(node, OP_DepthwiseConv2dNative) || node_is(node, OP_DepthwiseConv2dNativeBackpropInput) ||
           node_is(node, OP_DepthwiseConv2dNativeBackpropFilter);
}

static bool is_dilated(const Window *window)
{
    for (int i = 0; i < window->spatial_rank; i++)
        if (window->axes[i].dilation != 1) return true;
    return false;
}

static Status check_groups(ShapeCtx *c, Dim channels, Dim per_group, Dim features)
{
    if (!dim_is_known(channels) || !dim_is_known(per_group)) return ST_OK;
    if (channels == 0 || per_group == 0) return decline(c, "there are no channels");
    if (channels % per_group == 0 && (!dim_is_known(features) || features % (channels / per_group) == 0))
        return ST_OK;
    /* Not invalid, since TensorFlow skips the check for an empty image. */
    return decline(c, "the filter does not divide %lld channels into equal groups", (long long)channels);
}

static Status features_shape(ShapeCtx *c, Shape image, Shape filter, Window *window, Shape *features)
{
    TRY(window_of_convolution(c->node, image, filter, window, c->err));
    Dim per_group = shape_dim(filter, -2), channels = shape_dim(filter, -1);
    if (is_depthwise(c->node)) {
        TRY(merge_dim(c, &per_group, window->channels));
        channels = dim_mul(per_group, channels);
        /* Older kernels ignore the dilations, which changes the size unless it is kept. */
        if (is_dilated(window) && window->padding != PADDING_SAME)
            return decline(c, "devices disagree on a dilated depthwise convolution");
    } else {
        TRY(check_groups(c, window->channels, per_group, channels));
    }
    *features = window_output_shape(c->arena, window, channels);
    return ST_OK;
}

static Status shape_convolution(ShapeCtx *c)
{
    Window window;
    return features_shape(c, c->in[IMAGE]->shape, c->in[FILTER]->shape, &window, &c->out[0].shape);
}

/* The shape that a gradient is to have: that of a tensor in the oldest ops, else spelt by a vector. */
static Status requested_shape(ShapeCtx *c, Part part, Shape *shape)
{
    const Fact *request = c->in[part];
    *shape = request->shape;
    if (node_is(c->node, OP_Conv3DBackpropInput) || node_is(c->node, OP_Conv3DBackpropFilter)) return ST_OK;
    TRY(operand_dims(c, (int)part, 1, NULL));
    *shape = fact_as_shape(c->arena, request);
    if (request->value && !shape_is_known(*shape)) return decline(c, "the sizes are not a shape");
    return ST_OK;
}

static Status check_gradient(ShapeCtx *c, Shape image, Shape filter, Window *window)
{
    Shape features, unified;
    TRY(features_shape(c, image, filter, window, &features));
    if (shape_unify(c->arena, features, c->in[FEATURES]->shape, &unified)) return ST_OK;
    /* Not invalid, since TensorFlow skips the check for some empty tensors. */
    return decline(c, "input 2 should have shape %s, not %s", shape_text(c->arena, features),
                   shape_text(c->arena, c->in[FEATURES]->shape));
}

static Shape with_rank(Arena *arena, Shape shape, const Window *window)
{
    return shape.rank == RANK_UNKNOWN ? shape_make(arena, window->spatial_rank + 2, NULL) : shape;
}

static Status shape_image_gradient(ShapeCtx *c)
{
    Shape image, filter = c->in[FILTER]->shape;
    Dim batch = shape_dim(c->in[FEATURES]->shape, 0);
    TRY(requested_shape(c, IMAGE, &image));
    if (image.rank == 2 && node_is(c->node, OP_Conv2DBackpropInput)) { /* only the height and the width */
        bool channels_first;
        TRY(layout_read(c->node, &channels_first, c->err));
        Dim channels = shape_dim(filter, -2), height = image.dims[0], width = image.dims[1];
        image = shape_make(c->arena, 4,
                           channels_first ? (Dim[]){batch, channels, height, width}
                                          : (Dim[]){batch, height, width, channels});
    }
    Window window;
    TRY(check_gradient(c, image, filter, &window));
    if (!dim_is_known(window.batch) && batch != DIM_UNKNOWN) window.batch = batch;
    c->out[0].shape = shape_with_dim(c->arena, with_rank(c->arena, image, &window), 0, window.batch);
    return ST_OK;
}

static Status shape_filter_gradient(ShapeCtx *c)
{
    Shape filter;
    Window window;
    TRY(requested_shape(c, FILTER, &filter));
    TRY(check_gradient(c, c->in[IMAGE]->shape, filter, &window));
    c->out[0].shape = with_rank(c->arena, filter, &window);
    return ST_OK;
}

/* A convolution over an image that holds its own padding. */
typedef struct Convolution {
    Window window;
    Shape shapes[PART_COUNT];
    Dim padded_dims[MAX_IMAGE_RANK];
    Shape padded;
    View views[PART_COUNT]; /* for the image, that of the padded one */
    Part arrays[PRODUCT_ARRAYS];
} Convolution;

static Status describe(EvalCtx *c, Part computed, Convolution *conv)
{
    *conv = (Convolution){
        .arrays = {computed == IMAGE ? FEATURES : IMAGE, computed == FILTER ? FEATURES : FILTER, computed}};
    for (Part part = IMAGE; part < PART_COUNT; part++)
        conv->shapes[part] = part == computed ? c->inferred[0].shape : c->in[part]->shape;
    Window *window = &conv->window;
    TRY(window_of_convolution(c->node, conv->shapes[IMAGE], conv->shapes[FILTER], window, c->err));
    TRY(window_require_padding(window, c->err));
    if (shape_count(conv->shapes[FILTER]) <= 0) return decline(c, "the filter is empty or huge");
    if (is_depthwise(c->node) && (is_dilated(window) || window->axes[0].stride != window->axes[1].stride))
        return decline(c, "a depthwise convolution needs equal strides and no dilation");
    if (computed == FILTER && c->in[FEATURES]->count == 0)
        return decline(c, "TensorFlow leaves this gradient undefined without features");
    bool is_grouped = window->channels != shape_dim(conv->shapes[FILTER], -2);
    if (is_grouped && !node_is(c->node, OP_Conv2D)) return decline(c, "only Conv2D has groups on the CPU");

    conv->padded = (Shape){window->spatial_rank + 2, conv->padded_dims};
    memcpy(conv->padded_dims, conv->shapes[IMAGE].dims, (size_t)conv->padded.rank * sizeof(Dim));
    for (int i = 0; i < window->spatial_rank; i++) {
        Dim *dim = &conv->padded_dims[window_image_axis(window, i)];
        if (!checked_add(*dim, window->axes[i].before + window->axes[i].after, dim)) *dim = DIM_UNKNOWN;
    }
    if (shape_count(conv->padded) < 0) return decline(c, "the padded image is too large");
    return ST_OK;
}

static void add_loop(const Convolution *conv, Product *product, int64_t size, int64_t image, int64_t filter,
                     int64_t features)
{
    int64_t steps[] = {image, filter, features};
    product_add_loop(product, size, steps[conv->arrays[LEFT]], steps[conv->arrays[RIGHT]],
                     steps[conv->arrays[RESULT]]);
}

static void add_position_loops(const Convolution *conv, Product *product)
{
    const int64_t *image = conv->views[IMAGE].strides, *features = conv->views[FEATURES].strides;
    add_loop(conv, product, conv->window.batch, image[0], 0, features[0]);
    for (int i = 0; i < conv->window.spatial_rank; i++) {
        const WindowAxis *axis = &conv->window.axes[i];
        int at = window_image_axis(&conv->window, i);
        if (axis->output > 1)
            add_loop(conv, product, axis->output, axis->stride * image[at], 0, features[at]);
    }
}

static void add_tap_loops(const Convolution *conv, Product *product)
{
    for (int i = 0; i < conv->window.spatial_rank; i++) {
        const WindowAxis *axis = &conv->window.axes[i];
        int64_t image = conv->views[IMAGE].strides[window_image_axis(&conv->window, i)];
        if (axis->taps > 1)
            add_loop(conv, product, axis->taps, axis->dilation * image, conv->views[FILTER].strides[i], 0);
    }
}

/* A depthwise filter is a grouped one with a single channel in each group. */
static void add_channel_loops(const Convolution *conv, bool depthwise, Product *product)
{
    Dim inputs = depthwise ? 1 : shape_dim(conv->shapes[FILTER], -2), groups = conv->window.channels / inputs;
    int at = window_channel_axis(&conv->window);
    Dim outputs = conv->shapes[FEATURES].dims[at] / groups;
    int64_t image = conv->views[IMAGE].strides[at], features = conv->views[FEATURES].strides[at];
    add_loop(conv, product, groups, inputs * image, outputs, outputs * features);
    add_loop(conv, product, inputs, image, groups * outputs, 0);
    add_loop(conv, product, outputs, 0, 1, features);
}

/* Where the image lies in its padded form. */
static View view_inside(const Convolution *conv)
{
    View view = conv->views[IMAGE];
    for (int i = 0; i < conv->window.spatial_rank; i++)
        view.offset += conv->window.axes[i].before * view.strides[window_image_axis(&conv->window, i)];
    return view;
}

/* Windows overlap, so the taps of a transposed convolution are added to the image one after the other. */
static Status spread_taps(EvalCtx *c, const Convolution *conv, Product product)
{
    Product taps = {0};
    add_tap_loops(conv, &taps);
    const char *filter = product.right;
    char *image = product.result;
    int64_t size = (int64_t)dtype_size(product.type);
    for (int64_t tap = 0; tap < product_cost(&taps); tap++) {
        product.right = filter + nest_offset(&taps.nest, RIGHT, tap) * size;
        product.result = image + nest_offset(&taps.nest, RESULT, tap) * size;
        TRY(contract_accumulate(c, &product));
    }
    return ST_OK;
}

static Status convolve(EvalCtx *c, Part computed)
{
    Convolution conv;
    TRY(describe(c, computed, &conv));
    bool is_empty = shape_count(conv.shapes[IMAGE]) == 0 || shape_count(conv.shapes[FEATURES]) == 0;
    /* All but the plain 2-D kernels insert zeros in places of their own, and zero times infinity is NaN. */
    if (is_empty || computed != FEATURES || conv.window.spatial_rank != 2)
        for (int side = LEFT; side <= RIGHT; side++) TRY(require_finite(c, (int)conv.arrays[side]));
    if (is_empty) return contract_zeros(c);
    Product product;
    TRY(contract_begin(c, (int)conv.arrays[LEFT], (int)conv.arrays[RIGHT], &product));
    for (Part part = IMAGE; part < PART_COUNT; part++)
        conv.views[part] = view_dense(part == IMAGE ? conv.padded : conv.shapes[part]);
    add_position_loops(&conv, &product);
    if (computed != IMAGE) add_tap_loops(&conv, &product);
    add_channel_loops(&conv, is_depthwise(c->node), &product);

    size_t size = dtype_size(product.type);
    View inside = view_inside(&conv), plain = view_dense(conv.shapes[IMAGE]);
    void *padded = NULL;
    if (!window_is_unpadded(&conv.window)) TRY(eval_scratch(c, shape_count(conv.padded), size, &padded));
    if (computed == IMAGE) {
        Product into_padded = product;
        if (padded) into_padded.result = padded;
        TRY(spread_taps(c, &conv, into_padded));
        if (padded) copy_view(product.result, &plain, padded, &inside, conv.shapes[IMAGE], size);
    } else {
        if (padded) {
            copy_view(padded, &inside, product.left, &plain, conv.shapes[IMAGE], size);
            product.left = padded;
        }
        TRY(contract_accumulate(c, &product));
    }
    return contract_finish(c, &product);
}

static Status eval_convolution(EvalCtx *c)
{
    return convolve(c, FEATURES);
}

static Status eval_image_gradient(EvalCtx *c)
{
    return convolve(c, IMAGE);
}

static Status eval_filter_gradient(EvalCtx *c)
{
    return convolve(c, FILTER);
}

static double convolution_operations(WorkCtx *c)
{
    return 2 * work_results(c) * work_extent(c, FILTER, 0, -1);
}

static double depthwise_operations(WorkCtx *c)
{
    return 2 * work_results(c) * work_extent(c, FILTER, 0, 2);
}

static double transposed_operations(WorkCtx *c)
{
    return 2 * work_inputs(c, FEATURES) * work_extent(c, FILTER, 0, -1);
}

static Status import_convolution(ShapeCtx *c)
{
    Window window;
    Shape filter = c->in[FILTER]->shape;
    TRY(window_of_convolution(c->node, c->in[IMAGE]->shape, filter, &window, c->err));
    TRY(window_require_fit(&window, c->err));
    Dim per_group = shape_dim(filter, -2);
    if (is_depthwise(c->node) || (window.channels == 0 && per_group != 0)) return ST_OK;
    return check_groups(c, window.channels, per_group, shape_dim(filter, -1)) == ST_OK ? ST_OK : ST_INVALID;
}

static Status import_image_gradient(ShapeCtx *c)
{
    if (shape_count(c->in[IMAGE]->shape) != 4) return ST_OK;
    Dim batch = element_as_dim(fact_element(c->in[IMAGE], 0));
    return merge_dim(c, &batch, shape_dim(c->in[FEATURES]->shape, 0));
}

static const OpDef rows[] = {
    PURE(OP_Conv2D, TRAIT_COPIES | TRAIT_XLA_AGREES, shape_convolution, eval_convolution,
         .unaligned = INPUT_1, .family = FAMILY_CONVOLUTION, .floats = FLOAT_FLUSHES, .axes = AXES_IMAGE,
         .spatial_rank = 2, .weight = WEIGHT_PRODUCT, .operations = convolution_operations,
         .import_check = import_convolution),
    PURE(OP_Conv3D, TRAIT_COPIES, shape_convolution, eval_convolution, .family = FAMILY_CONVOLUTION,
         .axes = AXES_IMAGE, .spatial_rank = 3, .weight = WEIGHT_PRODUCT,
         .operations = convolution_operations, .import_check = import_convolution),
    PURE(OP_DepthwiseConv2dNative, TRAIT_COPIES, shape_convolution, eval_convolution,
         .family = FAMILY_DEPTHWISE, .floats = FLOAT_FLUSHES, .axes = AXES_IMAGE, .spatial_rank = 2,
         .operations = depthwise_operations, .import_check = import_convolution),
    PURE(OP_Conv2DBackpropInput, 0, shape_image_gradient, eval_image_gradient,
         .family = FAMILY_TRANSPOSED_CONVOLUTION, .axes = AXES_IMAGE, .spatial_rank = 2,
         .weight = WEIGHT_PRODUCT, .operations = transposed_operations, .import_form = "_ _ 4",
         .import_check = import_image_gradient),
    PURE(OP_Conv3DBackpropInput, 0, shape_image_gradient, eval_image_gradient, .spatial_rank = 3),
    PURE(OP_Conv3DBackpropInputV2, 0, shape_image_gradient, eval_image_gradient,
         .family = FAMILY_TRANSPOSED_CONVOLUTION, .axes = AXES_IMAGE, .spatial_rank = 3,
         .weight = WEIGHT_PRODUCT, .operations = transposed_operations),
    PURE(OP_DepthwiseConv2dNativeBackpropInput, 0, shape_image_gradient, eval_image_gradient),
    PURE(OP_Conv2DBackpropFilter, 0, shape_filter_gradient, eval_filter_gradient),
    PURE(OP_Conv3DBackpropFilter, 0, shape_filter_gradient, eval_filter_gradient, .spatial_rank = 3),
    PURE(OP_Conv3DBackpropFilterV2, 0, shape_filter_gradient, eval_filter_gradient, .spatial_rank = 3),
    PURE(OP_DepthwiseConv2dNativeBackpropFilter, 0, shape_filter_gradient, eval_filter_gradient),
};

const OpGroup convolution_group = {"convolution", rows, COUNT(rows)};
