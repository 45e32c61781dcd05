/* Tensors as people type them on a command line. */
#ifndef GRAPHOPT_FORMATS_TENSOR_LITERAL_H
#define GRAPHOPT_FORMATS_TENSOR_LITERAL_H

#include "graph/value/tensor.h"

/* Reads `false`, `0.5`, `[[1,2],[3,4]]`, `["a","b"]` or the listing's `f32[2,2]{0}` as a tensor of `dtype`.
 * A scalar string needs no quotes. With DT_INVALID the first element decides: bool, i32, f32 or string.
 * ST_USAGE if the text is no such tensor. */
Status tensor_literal_parse(Arena *arena, Str text, DType dtype, const Tensor **tensor, Error *err);

#endif
