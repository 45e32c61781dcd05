/* Loading and storing numbers. Kernels compute in five working types, so each is written at most five times.
 */
#ifndef GRAPHOPT_OPS_CONVERT_H
#define GRAPHOPT_OPS_CONVERT_H

#include "ops/kernel.h"

typedef double _Complex Complex;

/* DT_F32 for floats up to 32 bits, DT_F64, DT_I64 for signed integers and bool, DT_U64 for unsigned ones,
 * DT_C128 for complex numbers; DT_INVALID for the rest. Integers wrap when they are stored again. */
DType working_type(DType type);

/* Room for a piece of a tensor in any type, small enough to stay in the first cache. */
enum { BLOCK_LENGTH = 256 };
typedef struct Block {
    _Alignas(32) unsigned char bytes[BLOCK_LENGTH * sizeof(Complex)];
} Block;

/* Converts between any types that have a working type, as Cast does. Floats that become integers must be in
 * range. */
void convert_elements(DType to, void *out, DType from, const void *in, int64_t count);

/* `count` elements of a dense tensor, at most BLOCK_LENGTH, `step` apart from `first` on, side by side as
 * `type`. Returns the tensor's own memory if that will do, and else `spare`. */
const void *load_block(Block *spare, DType type, const Tensor *tensor, int64_t first, int64_t step,
                       int64_t count);

/* All of input `index` as `type`; copied only if its own type differs. Declines what cannot be converted. */
Status eval_input_as(EvalCtx *c, int index, DType type, const void **elements);
Status eval_input_ints(EvalCtx *c, int index, const int64_t **values);

/* Makes output `port`, with the inferred type and shape, from `elements` of `type`. It keeps them if the
 * types are equal, so they belong in the arena. */
Status eval_output_from(EvalCtx *c, int port, DType type, const void *elements);

/* Zeroed working memory for `count` integers. */
Status eval_scratch_ints(EvalCtx *c, int64_t count, int64_t **values);

/* Whether *a < *b, for a working type other than the complex one. */
static inline bool working_less(DType type, const void *a, const void *b)
{
    switch (type) {
    case DT_F32: return *(const float *)a < *(const float *)b;
    case DT_F64: return *(const double *)a < *(const double *)b;
    case DT_I64: return *(const int64_t *)a < *(const int64_t *)b;
    default: return *(const uint64_t *)a < *(const uint64_t *)b;
    }
}

#endif
