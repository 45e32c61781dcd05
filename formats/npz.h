/* NumPy's .npz files: a zip archive of .npy files, compressed or not. */
#ifndef GRAPHOPT_FORMATS_NPZ_H
#define GRAPHOPT_FORMATS_NPZ_H

#include "graph/value/tensor.h"

typedef struct NamedTensor {
    Str name;
    const Tensor *tensor;
} NamedTensor;

typedef VEC(NamedTensor) NamedTensorList;

/* The arrays, in the archive's order, last as long as `arena`. Errors name the file. */
Status npz_load(Arena *arena, const char *path, NamedTensorList *arrays, Error *err);

#endif
