/* Immutable tensors. Their elements are borrowed from the file, owned by an arena, repeated or deferred. */
#ifndef GRAPHOPT_GRAPH_VALUE_TENSOR_H
#define GRAPHOPT_GRAPH_VALUE_TENSOR_H

#include "graph/value/dtype.h"
#include "graph/value/shape.h"

typedef struct Rescaling Rescaling;

typedef struct Tensor {
    DType dtype;
    Shape shape;   /* fully known */
    int64_t count; /* elements; count * dtype_size fits in an int64_t */
    /* Elements at `data`. If fewer than `count`, the last one repeats; if none, all are zero. */
    int64_t stored;
    const void *data;           /* may be misaligned: index it only in what tensor_dense returns */
    const Rescaling *rescaling; /* if set, the elements are computed as they are read */
    bool is_spelt_out;          /* it is written with every element, even if all are the same */
} Tensor;

/* Each constructor copies `shape`, which must be known and small enough to count. */
Tensor *tensor_wrap(Arena *arena, DType dtype, Shape shape, const void *elements); /* borrows */
Tensor *tensor_splat(Arena *arena, DType dtype, Shape shape, const void *element); /* NULL for zeros */
Tensor *tensor_of_ints(Arena *arena, DType dtype, Shape shape, const int64_t *values);
Tensor *tensor_of_doubles(Arena *arena, DType dtype, Shape shape, const double *values);
Tensor *tensor_scalar_int(Arena *arena, DType dtype, int64_t value);      /* any real type, or bool */
Tensor *tensor_reshaped(Arena *arena, const Tensor *tensor, Shape shape); /* shares the elements */
Tensor *tensor_copy(Arena *arena, const Tensor *tensor);                  /* shares nothing */

/* A float32 tensor whose element i is base[i] * scales[i / run % scale_count]. Nothing is computed until it
 * is read, so that rescaled weights can stream to the output. Borrows `scales`. */
Tensor *tensor_rescaled(Arena *arena, const Tensor *base, const float *scales, int64_t scale_count,
                        int64_t run);

/* Copies `count` elements, from index `first` on, to aligned memory. Works on every kind of tensor. */
void tensor_read(const Tensor *tensor, int64_t first, int64_t count, void *elements);

/* The same tensor with every element stored and aligned. The caller has checked tensor_bytes. */
const Tensor *tensor_dense(Arena *arena, const Tensor *tensor);

/* One element of a tensor of any real type or bool. tensor_int wraps a uint64 and truncates a float. */
int64_t tensor_int(const Tensor *tensor, int64_t index);
double tensor_double(const Tensor *tensor, int64_t index);

/* tensor_double for `count` elements from index `first` on. */
void tensor_read_doubles(const Tensor *tensor, int64_t first, int64_t count, double *values);

int64_t tensor_bytes(const Tensor *tensor); /* in memory when dense, less the text of strings */

/* Whether there is an element and all have the same bits. */
bool tensor_is_uniform(const Tensor *tensor);

/* Same type, shape and bits, however they are stored. The hash reads only a sample of a large tensor. */
bool tensor_equal(const Tensor *a, const Tensor *b);
uint64_t tensor_hash(const Tensor *tensor);

#endif
