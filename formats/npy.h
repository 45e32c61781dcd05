/* NumPy's .npy files. */
#ifndef GRAPHOPT_FORMATS_NPY_H
#define GRAPHOPT_FORMATS_NPY_H

#include "base/file.h"
#include "graph/value/tensor.h"

/* Takes either byte order and either layout; byte and Unicode strings become DT_STRING. May borrow `bytes`.
 */
Status npy_decode(Arena *arena, Str bytes, const Tensor **tensor, Error *err);

/* NumPy has no bfloat16, which is widened to float32, and no quantized types, which become integers. */
Status npy_encode(Output *out, const Tensor *tensor, Error *err);

/* The same for files. The tensor lasts as long as `arena`, and errors name the file. */
Status npy_load(Arena *arena, const char *path, const Tensor **tensor, Error *err);
Status npy_save(const char *path, const Tensor *tensor, Error *err);

#endif
