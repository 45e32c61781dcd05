/* Reads a sliding window from a node's attributes, and works out its padding and output size. */
#include "ops/nn/window.h"

#include "base/checked.h"

Status layout_read(const Node *node, bool *channels_first, Error *err)
{
    Str format = node_attr_string(node, "data_format");
    *channels_first = str_is(format, "NCHW") || str_is(format, "NCDHW");
    if (*channels_first || !format.size || str_is(format, "NHWC") || str_is(format, "NDHWC")) return ST_OK;
    return fail(err, ST_DECLINED, "data format '%.*s' is not supported", STR_ARG(format));
}

/* Picks the spatial entries out of a list with one for every axis of the image. */
static Status read_list(const Window *window, const Attr *list, int64_t *spatial, Error *err)
{
    int rank = window->spatial_rank + 2;
    for (int i = 0; i < window->spatial_rank; i++) spatial[i] = 1;
    if (!list) return ST_OK;
    if (list->count != (size_t)rank)
        return fail(err, ST_INVALID, "'%.*s' must have %d entries", STR_ARG(list->name), rank);
    if (list->ints[0] != 1 || list->ints[window_channel_axis(window)] != 1)
        return fail(err, ST_DECLINED, "'%.*s' is not 1 for the batch and the channels", STR_ARG(list->name));
    for (int i = 0; i < window->spatial_rank; i++) {
        spatial[i] = list->ints[window_image_axis(window, i)];
        if (spatial[i] < 1 || spatial[i] > INT32_MAX)
            return fail(err, ST_DECLINED, "'%.*s' is out of range", STR_ARG(list->name));
    }
    return ST_OK;
}

static Status read_explicit_padding(Window *window, const Attr *pairs, Error *err)
{
    size_t count = 2 * ((size_t)window->spatial_rank + 2);
    if (pairs->count != count)
        return fail(err, ST_INVALID, "'explicit_paddings' must have %zu entries", count);
    for (size_t i = 0; i < count; i++) {
        bool is_spatial = i / 2 != 0 && i / 2 != (size_t)window_channel_axis(window);
        if (pairs->ints[i] < 0 || (!is_spatial && pairs->ints[i] != 0))
            return fail(err, ST_INVALID, "only spatial axes can be padded, and not by a negative amount");
    }
    for (int i = 0; i < window->spatial_rank; i++) {
        const int64_t *pair = pairs->ints + 2 * (size_t)window_image_axis(window, i);
        window->axes[i].before = pair[0];
        window->axes[i].after = pair[1];
    }
    return ST_OK;
}

static Status read_padding(Window *window, const Node *node, Error *err)
{
    Str name = node_attr_string(node, "padding");
    const Attr *pairs = node_attr_list(node, "explicit_paddings", ATTR_INT);
    if (str_is(name, "EXPLICIT")) {
        window->padding = PADDING_EXPLICIT;
        return read_explicit_padding(window, pairs, err);
    }
    if (!str_is(name, "SAME") && !str_is(name, "VALID"))
        return fail(err, ST_INVALID, "there is no padding '%.*s'", STR_ARG(name));
    if (pairs->count) return fail(err, ST_DECLINED, "'explicit_paddings' is given without EXPLICIT padding");
    window->padding = str_is(name, "SAME") ? PADDING_SAME : PADDING_VALID;
    return ST_OK;
}

/* `span` is the distance from the first tap to just past the last. */
static void fit_same(WindowAxis *axis, Dim span, bool is_volume)
{
    Dim padding = DIM_UNKNOWN;
    if (dim_is_known(axis->input)) {
        axis->output = axis->input / axis->stride + (axis->input % axis->stride != 0);
        int64_t last_reach = axis->input - (axis->output - 1) * axis->stride;
        /* Some 3-D kernels centre a window that would leave two or more elements unread, and some do not. */
        if (dim_is_known(span) && !(is_volume && last_reach - span >= 2))
            padding = max_i64(0, span - last_reach);
    } else {
        axis->output = axis->stride == 1 ? axis->input : DIM_UNKNOWN;
        if (dim_is_known(span) && (axis->stride == 1 || (span == 1 && !is_volume))) padding = span - 1;
    }
    axis->before = dim_is_known(padding) ? padding / 2 : DIM_UNKNOWN;
    axis->after = dim_is_known(padding) ? padding - axis->before : DIM_UNKNOWN;
}

static Status fit_padded(WindowAxis *axis, Dim span, Error *err)
{
    axis->output = DIM_UNKNOWN;
    if (!dim_is_known(span)) return ST_OK;
    int64_t slack, room;
    if (!checked_add(axis->before, axis->after, &slack) || !checked_add(slack, axis->stride - span, &slack) ||
        !checked_add(slack, max_i64(axis->input, 0), &room))
        return fail(err, ST_DECLINED, "the padding is too large");
    if (!dim_is_known(axis->input)) {
        if (axis->stride == 1 && slack == 0) axis->output = axis->input;
        return ST_OK;
    }
    /* Division truncates, so a window that is only a little too large gives an empty result. */
    axis->output = room / axis->stride;
    if (axis->output >= 0) return ST_OK;
    return fail(err, ST_INVALID, "a window of %lld does not fit an input of %lld", (long long)span,
                (long long)axis->input);
}

static Status fit_axis(const Window *window, WindowAxis *axis, Error *err)
{
    if (axis->taps == 0 || axis->taps > INT32_MAX)
        return fail(err, ST_DECLINED, "the window is empty or huge");
    Dim span = dim_is_known(axis->taps) ? (axis->taps - 1) * axis->dilation + 1 : DIM_UNKNOWN;
    if (window->padding != PADDING_SAME) return fit_padded(axis, span, err);
    fit_same(axis, span, window->spatial_rank == 3);
    return ST_OK;
}

Status window_of_lists(const Node *node, int spatial_rank, WindowLists lists, Shape image, Window *window,
                       Error *err)
{
    *window = (Window){.spatial_rank = spatial_rank};
    int64_t taps[MAX_SPATIAL_RANK] = {0}, strides[MAX_SPATIAL_RANK] = {0}, dilations[MAX_SPATIAL_RANK] = {0};
    TRY(layout_read(node, &window->channels_first, err));
    for (int i = 0; i < spatial_rank && lists.strides && lists.strides->count == (size_t)spatial_rank + 2;
         i++)
        if (lists.strides->ints[window_image_axis(window, i)] < 1)
            return fail(err, ST_INVALID, "a stride is not positive");
    TRY(read_padding(window, node, err));
    TRY(read_list(window, lists.taps, taps, err));
    TRY(read_list(window, lists.strides, strides, err));
    TRY(read_list(window, lists.dilations, dilations, err));
    if (image.rank != RANK_UNKNOWN && image.rank != spatial_rank + 2)
        return fail(err, ST_INVALID, "the image must have rank %d, not %d", spatial_rank + 2, image.rank);

    window->batch = shape_dim(image, 0);
    window->channels = shape_dim(image, window_channel_axis(window));
    for (int i = 0; i < spatial_rank; i++) {
        WindowAxis *axis = &window->axes[i];
        axis->input = shape_dim(image, window_image_axis(window, i));
        axis->taps = lists.taps ? taps[i] : shape_dim(lists.filter, i);
        axis->stride = strides[i];
        axis->dilation = dilations[i];
        TRY(fit_axis(window, axis, err));
    }
    return ST_OK;
}

static int spatial_rank_of(const Node *node)
{
    return node->op->def->spatial_rank == 3 ? 3 : 2;
}

Status window_of_convolution(const Node *node, Shape image, Shape filter, Window *window, Error *err)
{
    int spatial_rank = spatial_rank_of(node);
    if (filter.rank != RANK_UNKNOWN && filter.rank != spatial_rank + 2)
        return fail(err, ST_INVALID, "the filter must have rank %d, not %d", spatial_rank + 2, filter.rank);
    WindowLists lists = {.strides = node_attr_list(node, "strides", ATTR_INT),
                         .dilations = node_attr_list(node, "dilations", ATTR_INT),
                         .filter = filter};
    return window_of_lists(node, spatial_rank, lists, image, window, err);
}

Status window_of_pooling(const Node *node, Shape image, Window *window, Error *err)
{
    WindowLists lists = {.taps = node_attr_list(node, "ksize", ATTR_INT),
                         .strides = node_attr_list(node, "strides", ATTR_INT)};
    return window_of_lists(node, spatial_rank_of(node), lists, image, window, err);
}

bool window_is_unpadded(const Window *window)
{
    for (int i = 0; i < window->spatial_rank; i++)
        if (window->axes[i].before != 0 || window->axes[i].after != 0) return false;
    return true;
}

Status window_require_padding(const Window *window, Error *err)
{
    for (int i = 0; i < window->spatial_rank; i++)
        if (!dim_is_known(window->axes[i].before))
            return fail(err, ST_DECLINED, "devices disagree on where the window starts");
    return ST_OK;
}

Shape window_output_shape(Arena *arena, const Window *window, Dim channels)
{
    Dim dims[MAX_IMAGE_RANK] = {window->batch};
    dims[window_channel_axis(window)] = channels;
    for (int i = 0; i < window->spatial_rank; i++)
        dims[window_image_axis(window, i)] = window->axes[i].output;
    return shape_make(arena, window->spatial_rank + 2, dims);
}

Status window_require_fit(const Window *window, Error *err)
{
    for (int i = 0; i < window->spatial_rank && window->padding != PADDING_SAME; i++)
        if (window->axes[i].output == 0) return fail(err, ST_INVALID, "the window is larger than its input");
    return ST_OK;
}
