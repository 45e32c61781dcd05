/* The one loop over strided elements. Broadcasting, transposing, slicing, reversing and reducing differ only
 * in the views that they hand it:
 *
 *     for (Walk w = walk_over(shape, views, 2); walk_next(&w);)
 *         for (int64_t i = 0; i < w.length; i++) out[w.at[0] + i * w.step[0]] += in[w.at[1] + i * w.step[1]];
 */
#ifndef GRAPHOPT_OPS_WALK_H
#define GRAPHOPT_OPS_WALK_H

#include "graph/value/shape.h"

/* An op may split each axis of a tensor in two, so a walked shape can have twice the usual rank. */
enum { WALK_RANK = 2 * MAX_RANK, WALK_VIEWS = 4 };

/* Index (i, j, ...) is element offset + i * strides[0] + j * strides[1] + ... A stride of 0 repeats. */
typedef struct View {
    int64_t offset;
    int64_t strides[WALK_RANK];
} View;

View view_dense(Shape shape);

/* A dense `operand` seen with `rank` axes, repeating along its axes of size 1 and those that it lacks. */
View view_broadcast(Shape operand, int rank);

/* Axis i of the result is axis order[i] of `view`. */
View view_permuted(const View *view, const int64_t *order, int rank);

/* Visits a shape in row-major order, one run at a time. Runs are as long as all the views allow. */
typedef struct Walk {
    int64_t length;           /* of every run */
    int64_t at[WALK_VIEWS];   /* where this run starts in each view */
    int64_t step[WALK_VIEWS]; /* from one element of a run to the next */

    int64_t runs_left;
    bool started;
    int outer_rank;
    struct WalkAxis {
        int64_t size, index, strides[WALK_VIEWS];
    } outer[WALK_RANK];
} Walk;

Walk walk_over(Shape shape, const View *views, int view_count);
bool walk_next(Walk *walk);
void walk_skip(Walk *walk, int64_t runs); /* before the first walk_next, and fewer than there are */

/* Moves elements of `size` bytes, bit for bit. Steps count elements. */
void copy_run(void *to, int64_t to_step, const void *from, int64_t from_step, int64_t count, size_t size);
void copy_view(void *to, const View *to_view, const void *from, const View *from_view, Shape shape,
               size_t size);

static inline void *element_at(void *elements, int64_t index, size_t size)
{
    return index ? (char *)elements + index * (int64_t)size : elements;
}

static inline const void *const_element_at(const void *elements, int64_t index, size_t size)
{
    return index ? (const char *)elements + index * (int64_t)size : elements;
}

#endif
