/* Rounding errors scale with the largest terms of a sum and not with its result, so floats are held to a
 * fraction of the whole tensor's scale. */
#include "eval/difference.h"

#include <math.h>

#include "ops/convert.h"

/* A tensor that is nearly zero is probably what is left of larger terms. */
#define LEAST_SCALE 1e-2

/* Attention masks and padded scores are set to -10,000 or beyond. */
#define LEAST_MASK 5e3

static double usual_tolerance(DType type)
{
    switch (type) {
    case DT_BF16: return 5e-2;
    case DT_F16: return 1e-2;
    case DT_F64:
    case DT_C128: return 1e-9;
    default: return 1e-4;
    }
}

/* Complex numbers count as pairs of reals. */
static const Tensor *as_reals(const Tensor *tensor, Arena *arena)
{
    if (dtype_kind(tensor->dtype) != KIND_COMPLEX) return tensor;
    return tensor_wrap(arena, tensor->dtype == DT_C64 ? DT_F32 : DT_F64,
                       shape_vector(arena, 2 * tensor->count), tensor_dense(arena, tensor)->data);
}

static double distance(double a, double b)
{
    if (a == b || (isnan(a) && isnan(b))) return 0;
    return isfinite(a) && isfinite(b) ? fabs(a - b) : INFINITY;
}

static Difference difference_of_numbers(const Tensor *expected, const Tensor *found, double tolerance,
                                        Arena *arena)
{
    double largest = 0;
    double scale = LEAST_SCALE;
    int64_t worst = -1;
    /* Past what either stores, the last pair repeats. */
    bool is_deferred = expected->rescaling || found->rescaling;
    int64_t count = is_deferred
                        ? expected->count
                        : min_i64(expected->count, max_i64(1, max_i64(expected->stored, found->stored)));
    for (int64_t i = 0; i < count; i++) {
        double a = tensor_double(expected, i);
        double b = tensor_double(found, i);
        bool zero_changed_sign = a == 0 && b == 0 && !signbit(a) != !signbit(b);
        if (isfinite(a)) scale = fmax(scale, fabs(a));
        if (distance(a, b) <= largest && !(worst < 0 && zero_changed_sign)) continue;
        largest = distance(a, b);
        worst = i;
    }
    bool rounds = dtype_rounds(expected->dtype);
    if (rounds && (worst < 0 || (tolerance > 0 && largest <= tolerance * scale)))
        return (Difference){largest, NULL};
    if (worst < 0) return (Difference){INFINITY, "the values differ"}; /* by less than a double can tell */
    return (Difference){largest, str_format(arena, "element %lld is %.9g, not %.9g", (long long)worst,
                                            tensor_double(found, worst), tensor_double(expected, worst))
                                     .data};
}

Difference tensor_difference(const Tensor *expected, const Tensor *found, double tolerance, Arena *arena)
{
    if (!found) return (Difference){INFINITY, "it has no value"};
    if (expected->dtype != found->dtype || !shape_same(expected->shape, found->shape))
        return (Difference){INFINITY, str_format(arena, "it is %s%s, not %s%s", dtype_name(found->dtype),
                                                 shape_text(arena, found->shape), dtype_name(expected->dtype),
                                                 shape_text(arena, expected->shape))
                                          .data};
    if (tensor_equal(expected, found)) return (Difference){0, NULL};
    if (working_type(expected->dtype) == DT_INVALID) return (Difference){INFINITY, "the values differ"};
    if (tolerance < 0) tolerance = usual_tolerance(expected->dtype);
    return difference_of_numbers(as_reals(expected, arena), as_reals(found, arena), tolerance, arena);
}

enum { BLOCK = 256 };

double tensor_allowance(const Tensor *expected, double tolerance)
{
    if (!dtype_is_float(expected->dtype)) return 0;
    double values[BLOCK], scale = LEAST_SCALE;
    int64_t count = expected->rescaling ? expected->count : expected->stored;
    for (int64_t first = 0; first < count; first += BLOCK) {
        int64_t size = min_i64(BLOCK, count - first);
        tensor_read_doubles(expected, first, size, values);
        for (int64_t i = 0; i < size; i++)
            if (fabs(values[i]) > scale && fabs(values[i]) < LEAST_MASK) scale = fabs(values[i]);
    }
    return scale * (tolerance < 0 ? usual_tolerance(expected->dtype) : tolerance);
}

double tensor_distance(const Tensor *expected, const Tensor *found, double allowance, double enough)
{
    if (expected->dtype != found->dtype || !shape_same(expected->shape, found->shape)) return INFINITY;
    if (tensor_equal(expected, found)) return 0;
    if (allowance == 0 && !dtype_is_float(expected->dtype)) return INFINITY;
    double a[BLOCK], b[BLOCK], largest = 0;
    for (int64_t first = 0; first < expected->count && largest <= enough; first += BLOCK) {
        int64_t size = min_i64(BLOCK, expected->count - first);
        tensor_read_doubles(expected, first, size, a);
        tensor_read_doubles(found, first, size, b);
        for (int64_t i = 0; i < size; i++) {
            double apart = distance(a[i], b[i]);
            double unit = fabs(a[i]) < LEAST_MASK ? allowance : fabs(a[i]) * usual_tolerance(expected->dtype);
            if (apart > 0) largest = fmax(largest, isfinite(apart) ? apart / unit : INFINITY);
        }
    }
    return largest;
}
