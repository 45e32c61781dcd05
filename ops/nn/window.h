/* The geometry of a window that slides over images: convolutions, pooling and patch extraction. */
#ifndef GRAPHOPT_OPS_NN_WINDOW_H
#define GRAPHOPT_OPS_NN_WINDOW_H

#include "graph/ir/node.h"

enum { MAX_SPATIAL_RANK = 3, MAX_IMAGE_RANK = MAX_SPATIAL_RANK + 2 };

typedef enum Padding { PADDING_VALID, PADDING_SAME, PADDING_EXPLICIT } Padding;

/* Tap t of output position p reads input position p * stride + t * dilation - before. */
typedef struct WindowAxis {
    Dim input, taps, output;
    int64_t stride, dilation;
    Dim before, after; /* padding; DIM_UNKNOWN where it depends on an unknown size, or on the device */
} WindowAxis;

typedef struct Window {
    int spatial_rank;
    bool channels_first;
    Padding padding;
    Dim batch, channels; /* of the image */
    WindowAxis axes[MAX_SPATIAL_RANK];
} Window;

/* Everything here gives ST_INVALID for what no device runs, and ST_DECLINED for what it cannot describe, such
 * as a window across channels. Shapes may be partly known. */

/* Reads `data_format`. An op without that attribute has its channels last. */
Status layout_read(const Node *node, bool *channels_first, Error *err);

/* For Conv2D, Conv3D, the depthwise convolution and their gradients. `image` is the shape that the forward
 * op takes, which is what a transposed convolution gives. */
Status window_of_convolution(const Node *node, Shape image, Shape filter, Window *window, Error *err);

/* For the pooling ops and their gradients, where the window is given by attributes. */
Status window_of_pooling(const Node *node, Shape image, Window *window, Error *err);

/* For any other op. Each list has an entry for every axis of the image; NULL stands for ones. */
typedef struct WindowLists {
    const Attr *taps, *strides, *dilations;
    Shape filter; /* without `taps`, its leading dimensions give them */
} WindowLists;

Status window_of_lists(const Node *node, int spatial_rank, WindowLists lists, Shape image, Window *window,
                       Error *err);

/* The importer refuses a window that is too large even where the kernel gives an empty result. */
Status window_require_fit(const Window *window, Error *err);

static inline int window_channel_axis(const Window *window)
{
    return window->channels_first ? 1 : window->spatial_rank + 1;
}

static inline int window_image_axis(const Window *window, int spatial_axis)
{
    return spatial_axis + (window->channels_first ? 2 : 1);
}

/* Whether the window reads no padding, in any run. */
bool window_is_unpadded(const Window *window);

/* For kernels: declines unless the padding is known. */
Status window_require_padding(const Window *window, Error *err);

Shape window_output_shape(Arena *arena, const Window *window, Dim channels);

#endif
