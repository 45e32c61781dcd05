/* The pieces that shape functions are made of. Each accepts partly known shapes and refuses only what is
 * proven wrong. */
#ifndef GRAPHOPT_OPS_SHAPE_RULES_H
#define GRAPHOPT_OPS_SHAPE_RULES_H

#include "ops/kernel.h"

/* For a ShapeCtx or an EvalCtx. */
#define reject(c, ...) fail((c)->err, ST_INVALID, __VA_ARGS__)
#define decline(c, ...) fail((c)->err, ST_DECLINED, __VA_ARGS__)

/* Sizes. A result that is not known, or does not fit, is DIM_UNKNOWN; x + 0 and x * 1 keep a symbol. */
Dim dim_add(Dim a, Dim b);
Dim dim_mul(Dim a, Dim b);
Dim dims_product(Shape shape, int first, int end);

/* A shape that is being put together. Zeroed, it is a scalar's. */
typedef struct DimList {
    bool is_unknown;
    int rank;
    Dim dims[MAX_RANK];
} DimList;

void dims_push(DimList *list, Dim dim);
void dims_append(DimList *list, Shape shape); /* an unknown rank makes the whole list unknown */
Shape dims_shape(Arena *arena, const DimList *list);

/* Axes first to end - 1, or from `first` on, sharing the dimensions. An unknown rank stays unknown. */
Shape shape_slice(Shape shape, int first, int end);
Shape shape_from(Shape shape, int first);
Shape shape_with_dim(Arena *arena, Shape shape, int axis, Dim dim);
Shape shape_inserting(Arena *arena, Shape shape, int axis, Dim dim);

static inline Dim rank_as_dim(Shape shape)
{
    return shape.rank == RANK_UNKNOWN ? DIM_UNKNOWN : shape.rank;
}

Status require_rank(ShapeCtx *c, int input, int least, int most);
Status require_min_rank(ShapeCtx *c, int input, int least);
Status require_one_element(ShapeCtx *c, int input);

/* Refine `*dim` or `*shape` by another description of the same thing. */
Status merge_dim(ShapeCtx *c, Dim *dim, Dim other);
Status merge_shape(ShapeCtx *c, Shape *shape, Shape other);
Status broadcast_shape(ShapeCtx *c, Shape *shape, Shape other);

/* The shape of what `data` holds for each of `indices`, which lays out its leading axes. */
Status shape_per_index(ShapeCtx *c, Shape indices, Shape data, Shape *item);

/* Maps an axis in [-rank, rank) to [0, rank). */
Status resolve_axis(Error *err, int64_t axis, int rank, int *resolved);

/* The shape that integer input `input` spells, where a negative size is an error. */
Status input_as_shape(ShapeCtx *c, int input, Shape *shape);

/* Partly known integer tensors. */

#define ELEMENT_UNKNOWN ((Element){false, DIM_UNKNOWN})

static inline Element element_of_dim(Dim dim)
{
    return (Element){dim_is_known(dim), dim};
}

/* The size that an element stands for; unknown for a negative number. */
static inline Dim element_as_dim(Element element)
{
    return element.known && element.value < 0 ? DIM_UNKNOWN : element.value;
}

static inline bool element_is(Element element, int64_t value)
{
    return element.known && element.value == value;
}

/* Room, all unknown, for the elements of output `port`, whose shape is set. NULL if they are not worth
 * tracking: the wrong type, too many, or every input is a value and so the kernel will give them. */
Element *track_output(ShapeCtx *c, int port);

/* Makes output `port`, if its shape is known, a value that repeats `element`, or zero if that is NULL. */
void set_uniform_output(ShapeCtx *c, int port, const void *element);

#endif
