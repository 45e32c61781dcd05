/* Floats are classified by their bits, since comparisons take a denormal for zero while a kernel runs. */
#include "ops/exactness.h"

#include <math.h>

#include "base/parallel.h"
#include "ops/convert.h"

typedef struct FloatFormat {
    int bytes, fraction_bits, parts;
} FloatFormat;

static FloatFormat format_of(DType type)
{
    switch (type) {
    case DT_F16: return (FloatFormat){2, 10, 1};
    case DT_BF16: return (FloatFormat){2, 7, 1};
    case DT_F32: return (FloatFormat){4, 23, 1};
    case DT_F64: return (FloatFormat){8, 52, 1};
    case DT_C64: return (FloatFormat){4, 23, 2};
    case DT_C128: return (FloatFormat){8, 52, 2};
    default: return (FloatFormat){0};
    }
}

enum { FOUND_ODD_ZERO = 1, FOUND_DENORMAL = 2, FOUND_NAN = 4 };

#define DEFINE_SCAN(name, Bits) \
    static unsigned name(const char *data, int64_t count, int fraction_bits) \
    { \
        const Bits magnitude = (Bits)-1 >> 1, least_normal = (Bits)((Bits)1 << fraction_bits); \
        const Bits infinity = (Bits)(magnitude - least_normal + 1); \
        Bits odd_zeros = 0, nans = 0; \
        for (int64_t i = 0; i < count; i++) { \
            Bits bits; \
            memcpy(&bits, data + i * (int64_t)sizeof bits, sizeof bits); \
            odd_zeros |= (Bits)(bits & magnitude) < least_normal ? bits : 0; \
            nans |= (Bits)(bits & magnitude) > infinity ? bits : 0; \
        } \
        return (odd_zeros ? FOUND_ODD_ZERO : 0) | (odd_zeros & magnitude ? FOUND_DENORMAL : 0) | \
               (nans ? FOUND_NAN : 0); \
    }
DEFINE_SCAN(scan_16, uint16_t)
DEFINE_SCAN(scan_32, uint32_t)
DEFINE_SCAN(scan_64, uint64_t)

typedef struct Scan {
    const char *data;
    FloatFormat format;
    _Atomic unsigned *found;
} Scan;

static void scan_share(const void *context, int64_t first, int64_t limit)
{
    const Scan *scan = context;
    int bytes = scan->format.bytes;
    *scan->found |=
        (bytes == 2   ? scan_16
         : bytes == 4 ? scan_32
                      : scan_64)(scan->data + first * bytes, limit - first, scan->format.fraction_bits);
}

/* The elements that are not stored repeat one that is. */
static unsigned scan(const Tensor *tensor)
{
    FloatFormat format = format_of(tensor->dtype);
    int64_t stored = tensor->data ? min_i64(tensor->stored, tensor->count) : 0;
    _Atomic unsigned found = 0;
    parallel_for(stored * format.parts, 2, scan_share, &(Scan){tensor->data, format, &found});
    return found;
}

bool has_odd_zeros(const Tensor *tensor)
{
    return scan(tensor) & FOUND_ODD_ZERO;
}

bool has_denormals(const Tensor *tensor)
{
    return scan(tensor) & FOUND_DENORMAL;
}

bool has_nan(const Tensor *tensor)
{
    return scan(tensor) & FOUND_NAN;
}

void doubt_odd_zeros(EvalCtx *c)
{
    for (int i = 0; i < c->input_count && !c->approximate; i++) c->approximate = has_odd_zeros(c->in[i]);
}

static bool stays_whole(const Tensor *tensor, bool multiply)
{
    if (!dtype_is_float(tensor->dtype)) return !dtype_rounds(tensor->dtype);
    double limit = ldexp(2, format_of(tensor->dtype).fraction_bits), bound = multiply ? 1 : 0;
    for (int64_t first = 0; first < tensor->count; first += BLOCK_LENGTH) {
        int64_t count = min_i64(BLOCK_LENGTH, tensor->count - first);
        Block spare;
        const double *values = load_block(&spare, DT_F64, tensor, first, 1, count);
        for (int64_t i = 0; i < count; i++) {
            bound = multiply ? bound * fmax(fabs(values[i]), 1) : bound + fabs(values[i]);
            if (values[i] != trunc(values[i]) || bound >= limit) return false;
        }
    }
    return !has_odd_zeros(tensor);
}

bool adds_exactly(const Tensor *tensor)
{
    return stays_whole(tensor, false);
}

bool multiplies_exactly(const Tensor *tensor)
{
    return stays_whole(tensor, true);
}
