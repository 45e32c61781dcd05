/* Running totals. Elements are combined strictly in order, so a result does not depend on the vector width.
 */
#include "ops/accumulate.h"

#include <math.h>

#include "ops/walk.h"

static Status start_at_extreme(EvalCtx *c, const Totals *totals, DType type)
{
    bool highest = totals->combiner == COMBINE_MIN;
    double real = highest ? INFINITY : -INFINITY;
    uint64_t whole = type == DT_BOOL ? 1 : UINT64_MAX >> (64 - 8 * min_i64((int64_t)dtype_size(type), 8));
    if (dtype_kind(type) == KIND_SIGNED)
        whole = highest ? whole >> 1 : ~(whole >> 1);
    else if (!highest)
        whole = 0;
    if (totals->type == DT_C128 || (totals->combiner == COMBINE_LOG_ADD_EXP && totals->type != DT_F64))
        return eval_unsupported_type(c, type);
    copy_run(totals->values, 1, totals->type == DT_F64 ? (void *)&real : &whole, 0, totals->count,
             sizeof real);
    return ST_OK;
}

Status totals_start(EvalCtx *c, Totals *totals, Combiner combiner, DType type, int64_t count)
{
    *totals = (Totals){combiner, dtype_is_float(type) ? DT_F64 : working_type(type), count, NULL};
    if (totals->type == DT_INVALID) return eval_unsupported_type(c, type);
    if (count < 0) return fail(c->err, ST_DECLINED, "the result has too many elements or axes");
    TRY(eval_scratch(c, count, dtype_size(totals->type), &totals->values));
    if (combiner == COMBINE_ADD || combiner == COMBINE_SUBTRACT) return ST_OK;
    if (combiner != COMBINE_MULTIPLY) return start_at_extreme(c, totals, type);
    Complex one;
    convert_elements(totals->type, &one, DT_I64, &(int64_t){1}, 1);
    copy_run(totals->values, 1, &one, 0, count, dtype_size(totals->type));
    return ST_OK;
}

static double log_add_exp(double a, double b)
{
    double high = a < b ? b : a, low = a < b ? a : b;
    return high == -INFINITY && low == high ? high : high + log1p(exp(low - high));
}

/* `formula` combines `total` and `x`. */
#define COMBINE(T, formula) \
    do { \
        T *restrict out = into; \
        const T *restrict in = elements; \
        T total = out[0]; \
        for (int64_t i = 0; i < count && into_one; i++) { \
            T x = in[i]; \
            total = (formula); \
        } \
        out[0] = total; \
        for (int64_t i = 0; i < (into_one ? 0 : count); i++) { \
            T x = in[i]; \
            total = out[i]; \
            out[i] = (formula); \
        } \
    } while (0)

#define ARITHMETIC_CASES(T) \
    case COMBINE_ADD: COMBINE(T, total + x); break; \
    case COMBINE_SUBTRACT: COMBINE(T, total - x); break; \
    case COMBINE_MULTIPLY: COMBINE(T, (total)*x); break

typedef void Combination(Combiner combiner, void *into, bool into_one, const void *elements, int64_t count);

static void combine_reals(Combiner combiner, void *into, bool into_one, const void *elements, int64_t count)
{
    switch (combiner) {
        ARITHMETIC_CASES(double);
    case COMBINE_MIN: COMBINE(double, x < total || isnan(x) ? x : total); break;
    case COMBINE_MAX: COMBINE(double, x > total || isnan(x) ? x : total); break;
    case COMBINE_LOG_ADD_EXP: COMBINE(double, log_add_exp(total, x)); break;
    }
}

static void combine_unsigned(Combiner combiner, void *into, bool into_one, const void *elements,
                             int64_t count)
{
    switch (combiner) {
        ARITHMETIC_CASES(uint64_t);
    case COMBINE_MIN: COMBINE(uint64_t, x < total ? x : total); break;
    default: COMBINE(uint64_t, x > total ? x : total);
    }
}

static void combine_signed(Combiner combiner, void *into, bool into_one, const void *elements, int64_t count)
{
    switch (combiner) {
    case COMBINE_MIN: COMBINE(int64_t, min_i64(total, x)); break;
    case COMBINE_MAX: COMBINE(int64_t, max_i64(total, x)); break;
    default: combine_unsigned(combiner, into, into_one, elements, count);
    }
}

static void combine_complex(Combiner combiner, void *into, bool into_one, const void *elements, int64_t count)
{
    switch (combiner) {
        ARITHMETIC_CASES(Complex);
    default: break;
    }
}

void totals_add(const Totals *totals, int64_t at, int64_t at_step, const Tensor *tensor, int64_t first,
                int64_t step, int64_t count)
{
    static Combination *const combinations[DT_COUNT] = {[DT_F64] = combine_reals,
                                                        [DT_U64] = combine_unsigned,
                                                        [DT_I64] = combine_signed,
                                                        [DT_C128] = combine_complex};
    size_t size = dtype_size(totals->type);
    for (int64_t done = 0; done < count; done += BLOCK_LENGTH) {
        int64_t length = min_i64(BLOCK_LENGTH, count - done);
        Block spare;
        const void *elements = load_block(&spare, totals->type, tensor, first + done * step, step, length);
        void *into = element_at(totals->values, at + done * at_step, size);
        combinations[totals->type](totals->combiner, into, at_step == 0, elements, length);
    }
}

void totals_divide(const Totals *totals, int64_t at, int64_t count, double divisor)
{
    for (int64_t i = at; i < at + count; i++) {
        switch (totals->type) {
        case DT_F64: ((double *)totals->values)[i] /= divisor; break;
        case DT_I64: ((int64_t *)totals->values)[i] /= (int64_t)divisor; break;
        case DT_U64: ((uint64_t *)totals->values)[i] /= (uint64_t)divisor; break;
        default: ((Complex *)totals->values)[i] /= divisor;
        }
    }
}

Status totals_finish(EvalCtx *c, const Totals *totals)
{
    return eval_output_from(c, 0, totals->type, totals->values);
}
