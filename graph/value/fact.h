/* What is known of a tensor in every run in which it is live. */
#ifndef GRAPHOPT_GRAPH_VALUE_FACT_H
#define GRAPHOPT_GRAPH_VALUE_FACT_H

#include "graph/value/tensor.h"

enum { MAX_TRACKED_ELEMENTS = 2 * MAX_RANK };

/* One entry of a partly known integer tensor. An unknown entry may be known to equal a symbolic size. */
typedef struct Element {
    bool known;
    int64_t value; /* if not known: DIM_UNKNOWN or a symbol */
} Element;

/* What lies behind a variable's handle, a TensorArray's flow or a TensorList. It holds no symbols. */
typedef struct Contents {
    DType dtype;
    bool is_unwritten; /* nothing was stored yet, so `shape` is only what was declared */
    Shape shape;       /* of the variable, or of every item */
    Dim length;        /* the number of items */
} Contents;

typedef struct Fact {
    DType dtype;      /* never a ref type; DT_INVALID if unknown */
    bool dead;        /* live in no run */
    bool approximate; /* `value` came through a kernel whose rounding may differ from TensorFlow's */
    Shape shape;
    const Tensor *value;
    const Element
        *elements; /* for an int32 or int64 tensor of at most MAX_TRACKED_ELEMENTS, without `value` */
    const Contents *contents;
} Fact;

#define FACT_UNKNOWN(type) ((Fact){.dtype = (type), .shape = SHAPE_UNKNOWN})

Fact fact_of_value(const Tensor *value);

/* Entry `index` of an integer tensor, from its value or its elements; unknown if there is no such entry. */
Element fact_element(const Fact *fact, int64_t index);

/* Reads a known integer tensor of one element. */
bool fact_int(const Fact *fact, int64_t *value);

/* Reads a known integer tensor of at most `capacity` elements. */
bool fact_ints(const Fact *fact, int64_t *values, int capacity, int *count);

/* The shape that an integer vector spells. Negative entries become unknown dimensions. */
Shape fact_as_shape(Arena *arena, const Fact *fact);

/* What holds of a tensor that is one or the other. */
Fact fact_join(Arena *arena, const Fact *a, const Fact *b);
bool fact_identical(const Fact *a, const Fact *b);

#endif
