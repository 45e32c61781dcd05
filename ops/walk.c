/* The strided walk. Offsets are computed unsigned where an empty tensor's other sizes could overflow them. */
#include "ops/walk.h"

View view_dense(Shape shape)
{
    View view = {0};
    uint64_t stride = 1;
    for (int axis = shape.rank - 1; axis >= 0; axis--) {
        view.strides[axis] = (int64_t)stride;
        stride *= (uint64_t)shape.dims[axis];
    }
    return view;
}

View view_broadcast(Shape operand, int rank)
{
    View dense = view_dense(operand), view = {0};
    for (int axis = 0; axis < operand.rank; axis++)
        if (operand.dims[axis] != 1) view.strides[rank - operand.rank + axis] = dense.strides[axis];
    return view;
}

View view_permuted(const View *view, const int64_t *order, int rank)
{
    View permuted = {.offset = view->offset};
    for (int axis = 0; axis < rank; axis++) permuted.strides[axis] = view->strides[order[axis]];
    return permuted;
}

static bool continues_into(const struct WalkAxis *outer, const struct WalkAxis *inner)
{
    for (int v = 0; v < WALK_VIEWS; v++)
        if (outer->strides[v] != inner->strides[v] * inner->size) return false;
    return true;
}

static void add_axis(Walk *walk, struct WalkAxis axis)
{
    if (walk->outer_rank > 0 && continues_into(&walk->outer[walk->outer_rank - 1], &axis))
        axis.size *= walk->outer[--walk->outer_rank].size;
    walk->outer[walk->outer_rank++] = axis;
}

Walk walk_over(Shape shape, const View *views, int view_count)
{
    Walk walk = {.length = 1};
    for (int i = 0; i < shape.rank; i++)
        if (shape.dims[i] == 0) return walk;

    for (int v = 0; v < view_count; v++) walk.at[v] = views[v].offset;
    for (int i = 0; i < shape.rank; i++) {
        if (shape.dims[i] == 1) continue;
        struct WalkAxis axis = {.size = shape.dims[i]};
        for (int v = 0; v < view_count; v++) axis.strides[v] = views[v].strides[i];
        add_axis(&walk, axis);
    }
    if (walk.outer_rank > 0) {
        const struct WalkAxis *inner = &walk.outer[--walk.outer_rank];
        walk.length = inner->size;
        memcpy(walk.step, inner->strides, sizeof walk.step);
    }
    walk.runs_left = 1;
    for (int i = 0; i < walk.outer_rank; i++) walk.runs_left *= walk.outer[i].size;
    return walk;
}

void walk_skip(Walk *walk, int64_t runs)
{
    walk->runs_left -= runs;
    for (int i = walk->outer_rank - 1; i >= 0; i--) {
        struct WalkAxis *axis = &walk->outer[i];
        axis->index = runs % axis->size;
        runs /= axis->size;
        for (int v = 0; v < WALK_VIEWS; v++) walk->at[v] += axis->index * axis->strides[v];
    }
}

bool walk_next(Walk *walk)
{
    if (walk->runs_left == 0) return false;
    walk->runs_left--;
    if (!walk->started) {
        walk->started = true;
        return true;
    }
    for (int i = walk->outer_rank - 1; i >= 0; i--) {
        struct WalkAxis *axis = &walk->outer[i];
        int64_t move = axis->index + 1 < axis->size ? 1 : -axis->index;
        axis->index += move;
        for (int v = 0; v < WALK_VIEWS; v++) walk->at[v] += move * axis->strides[v];
        if (move == 1) break;
    }
    return true;
}

/* Inlined for each common size, so that the compiler turns memcpy into plain moves. */
static inline __attribute__((always_inline)) void copy_each(char *restrict to, int64_t to_step,
                                                            const char *restrict from, int64_t from_step,
                                                            int64_t count, int64_t size)
{
    if (to_step == 1 && from_step == 0)
        for (int64_t i = 0; i < count; i++) memcpy(to + i * size, from, (size_t)size);
    else
        for (int64_t i = 0; i < count; i++)
            memcpy(to + i * to_step * size, from + i * from_step * size, (size_t)size);
}

void copy_run(void *to, int64_t to_step, const void *from, int64_t from_step, int64_t count, size_t size)
{
    if (count == 0 || size == 0) return;
    if (to_step == 1 && from_step == 1) {
        memcpy(to, from, (size_t)count * size);
        return;
    }
    switch (size) {
    case 1: copy_each(to, to_step, from, from_step, count, 1); break;
    case 2: copy_each(to, to_step, from, from_step, count, 2); break;
    case 4: copy_each(to, to_step, from, from_step, count, 4); break;
    case 8: copy_each(to, to_step, from, from_step, count, 8); break;
    default: copy_each(to, to_step, from, from_step, count, (int64_t)size);
    }
}

void copy_view(void *to, const View *to_view, const void *from, const View *from_view, Shape shape,
               size_t size)
{
    const View views[] = {*to_view, *from_view};
    for (Walk w = walk_over(shape, views, 2); walk_next(&w);)
        copy_run(element_at(to, w.at[0], size), w.step[0], const_element_at(from, w.at[1], size), w.step[1],
                 w.length, size);
}
