/* Shapes, which may be partly known. They are immutable and passed by value. */
#ifndef GRAPHOPT_GRAPH_VALUE_SHAPE_H
#define GRAPHOPT_GRAPH_VALUE_SHAPE_H

#include "base/str.h"

/* A shape of higher rank is treated as unknown, and a constant of higher rank is carried through. */
enum { MAX_RANK = 16, RANK_UNKNOWN = -1, DIM_UNKNOWN = -1 };

/* A size if not negative. Below DIM_UNKNOWN, a symbol: equal symbols stand for equal sizes. */
typedef int64_t Dim;

typedef struct Shape {
    int rank;
    const Dim *dims;
} Shape;

#define SHAPE_UNKNOWN ((Shape){RANK_UNKNOWN, NULL})
#define SHAPE_SCALAR ((Shape){0, NULL})

static inline bool dim_is_known(Dim dim)
{
    return dim >= 0;
}

/* Whether the sizes are equal in every run. */
static inline bool dim_same(Dim a, Dim b)
{
    return a == b && a != DIM_UNKNOWN;
}

/* Copies `dims`, or makes every dimension unknown if it is NULL. Past MAX_RANK the shape is unknown. */
Shape shape_make(Arena *arena, int rank, const Dim *dims);
Shape shape_without_symbols(Arena *arena, Shape shape);
Shape shape_vector(Arena *arena, Dim length);

bool shape_is_known(Shape shape);
bool shape_same(Shape a, Shape b);      /* equal in every run */
bool shape_identical(Shape a, Shape b); /* equally described, unknowns included */

/* The number of elements, or DIM_UNKNOWN if that is not known or does not fit. */
int64_t shape_count(Shape shape);

/* Whether the shape is known, and its sizes other than zero multiply to a count of bytes that fits. */
bool shape_fits(Shape shape, size_t element_size);

/* A negative axis counts from the end. DIM_UNKNOWN if the rank is unknown or has no such axis. */
Dim shape_dim(Shape shape, int64_t axis);

/* What follows from two descriptions of one size or shape. False if they contradict each other. */
bool dim_unify(Dim a, Dim b, Dim *unified);
bool shape_unify(Arena *arena, Shape a, Shape b, Shape *unified);

/* What holds of a tensor that has one shape or the other. */
Shape shape_join(Arena *arena, Shape a, Shape b);

/* The shape of an elementwise result. False if the operands are proven to clash. */
bool shape_broadcast(Arena *arena, Shape a, Shape b, Shape *result);

/* Whether broadcasting `operand` against `target` succeeds in every run and gives `target`. */
bool shape_broadcasts_into(Shape operand, Shape target);

/* "[2,?,3]", or "?" for an unknown rank. */
const char *shape_text(Arena *arena, Shape shape);

#endif
