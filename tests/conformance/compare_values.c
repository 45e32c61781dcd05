/* Compares a computed tensor with TensorFlow's. */
#include <complex.h>
#include <float.h>
#include <math.h>

#include "compare.h"
#include "ops/convert.h"
#include "ops/walk.h"

typedef struct Precision {
    double epsilon, smallest, largest; /* of normal numbers */
} Precision;

static Precision precision_of(DType type)
{
    switch (type) {
    case DT_F16: return (Precision){0x1p-10, 0x1p-14, 65504};
    case DT_BF16: return (Precision){0x1p-7, FLT_MIN, 0x1.fep127};
    case DT_F32:
    case DT_C64: return (Precision){FLT_EPSILON, FLT_MIN, FLT_MAX};
    default: return (Precision){DBL_EPSILON, DBL_MIN, DBL_MAX};
    }
}

static bool same_bits(double actual, double expected)
{
    return isnan(expected) ? isnan(actual) : actual == expected && !signbit(actual) == !signbit(expected);
}

/* An infinity is next to the largest number, since rounding decides which of them comes out. */
static double clamped(double value, Precision precision)
{
    return isinf(value) ? copysign(precision.largest, value) : value;
}

static bool is_close(double actual, double expected, double allowed, Precision precision)
{
    if (isnan(actual) || isnan(expected)) return isnan(actual) && isnan(expected);
    return fabs(clamped(actual, precision) - clamped(expected, precision)) <= allowed;
}

static bool numbers_agree(Complex actual, Complex expected, const Tolerance *tolerance, Precision precision)
{
    if (!tolerance)
        return same_bits(creal(actual), creal(expected)) && same_bits(cimag(actual), cimag(expected));
    double size = fmin(fmax(fabs(creal(expected)), fabs(cimag(expected))), precision.largest);
    double allowed = tolerance->ulps * precision.epsilon * (size + tolerance->scale) + precision.smallest;
    return is_close(creal(actual), creal(expected), allowed, precision) &&
           is_close(cimag(actual), cimag(expected), allowed, precision);
}

static bool elements_agree(const Tensor *actual, const Tensor *expected, int64_t index,
                           const Tolerance *tolerance)
{
    DType type = expected->dtype;
    size_t size = dtype_size(type);
    const void *a = const_element_at(actual->data, index, size),
               *b = const_element_at(expected->data, index, size);
    if (type == DT_STRING) return str_equal(*(const Str *)a, *(const Str *)b);
    if (!dtype_rounds(type)) return memcmp(a, b, size) == 0;
    Complex x, y;
    convert_elements(DT_C128, &x, type, a, 1);
    convert_elements(DT_C128, &y, type, b, 1);
    return numbers_agree(x, y, tolerance, precision_of(type));
}

Status compare_tensors(const Tensor *actual, Expected expected, const Tolerance *tolerance, Arena *arena,
                       Error *err)
{
    const Tensor *wanted = expected.tensor;
    if (actual->dtype != wanted->dtype || !shape_same(actual->shape, wanted->shape))
        return fail(err, ST_DIFFERENT, "is %s%s", dtype_name(actual->dtype),
                    shape_text(arena, actual->shape));
    if (!expected.has_values) return ST_OK;
    actual = tensor_dense(arena, actual);
    for (int64_t i = 0; i < wanted->count; i++)
        if (!elements_agree(actual, wanted, i, tolerance))
            return fail(err, ST_DIFFERENT, "element %lld is %s, not %s (%s)", (long long)i,
                        element_text(arena, actual, i), element_text(arena, wanted, i),
                        tolerance ? "approximate" : "exact");
    return ST_OK;
}
