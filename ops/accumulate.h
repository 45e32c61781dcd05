/* Running totals, for reductions, scans, segment ops and scatters. Floats are gathered in double. */
#ifndef GRAPHOPT_OPS_ACCUMULATE_H
#define GRAPHOPT_OPS_ACCUMULATE_H

#include "ops/convert.h"

typedef enum Combiner {
    COMBINE_ADD,
    COMBINE_SUBTRACT,
    COMBINE_MULTIPLY,
    COMBINE_MIN, /* both pass NaN on */
    COMBINE_MAX,
    COMBINE_LOG_ADD_EXP,
} Combiner;

typedef struct Totals {
    Combiner combiner;
    DType type; /* DT_F64, DT_I64, DT_U64 or DT_C128 */
    int64_t count;
    void *values;
} Totals;

/* Makes `count` totals for elements of `type`, each the combiner's neutral value. */
Status totals_start(EvalCtx *c, Totals *totals, Combiner combiner, DType type, int64_t count);

/* Combines a run of a dense tensor's elements into the totals from `at` on, or if `at_step` is 0 all into
 * that one. */
void totals_add(const Totals *totals, int64_t at, int64_t at_step, const Tensor *tensor, int64_t first,
                int64_t step, int64_t count);

/* Divides `count` totals from `at` on. Integers are truncated, and their divisor must be a positive integer.
 */
void totals_divide(const Totals *totals, int64_t at, int64_t count, double divisor);

/* Makes output 0 of them. */
Status totals_finish(EvalCtx *c, const Totals *totals);

#endif
