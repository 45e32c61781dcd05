#include "graph/value/dtype.h"

typedef struct DTypeTraits {
    const char *name, *ref_name;
    DTypeKind kind;
    size_t size;
} DTypeTraits;

#define TYPE(name, kind, size) \
    { \
        name, name "_ref", kind, size \
    }

static const DTypeTraits traits[DT_COUNT] = {
    [DT_INVALID] = {"?", "?", KIND_OTHER, 0},
    [DT_F16] = TYPE("f16", KIND_FLOAT, 2),
    [DT_BF16] = TYPE("bf16", KIND_FLOAT, 2),
    [DT_F32] = TYPE("f32", KIND_FLOAT, 4),
    [DT_F64] = TYPE("f64", KIND_FLOAT, 8),
    [DT_I8] = TYPE("i8", KIND_SIGNED, 1),
    [DT_I16] = TYPE("i16", KIND_SIGNED, 2),
    [DT_I32] = TYPE("i32", KIND_SIGNED, 4),
    [DT_I64] = TYPE("i64", KIND_SIGNED, 8),
    [DT_U8] = TYPE("u8", KIND_UNSIGNED, 1),
    [DT_U16] = TYPE("u16", KIND_UNSIGNED, 2),
    [DT_U32] = TYPE("u32", KIND_UNSIGNED, 4),
    [DT_U64] = TYPE("u64", KIND_UNSIGNED, 8),
    [DT_BOOL] = TYPE("bool", KIND_BOOL, 1),
    [DT_C64] = TYPE("c64", KIND_COMPLEX, 8),
    [DT_C128] = TYPE("c128", KIND_COMPLEX, 16),
    [DT_QI8] = TYPE("qi8", KIND_QUANTIZED, 1),
    [DT_QU8] = TYPE("qu8", KIND_QUANTIZED, 1),
    [DT_QI16] = TYPE("qi16", KIND_QUANTIZED, 2),
    [DT_QU16] = TYPE("qu16", KIND_QUANTIZED, 2),
    [DT_QI32] = TYPE("qi32", KIND_QUANTIZED, 4),
    [DT_STRING] = TYPE("string", KIND_STRING, sizeof(Str)),
    [DT_RESOURCE] = TYPE("resource", KIND_HANDLE, sizeof(void *)),
    [DT_VARIANT] = TYPE("variant", KIND_HANDLE, sizeof(void *)),
};

static const DTypeTraits *traits_of(DType type)
{
    return &traits[(unsigned)type < DT_COUNT ? type : DT_INVALID];
}

DTypeKind dtype_kind(DType type)
{
    return traits_of(type)->kind;
}

size_t dtype_size(DType type)
{
    return traits_of(type)->size;
}

const char *dtype_name(DType type)
{
    return dtype_is_ref(type) ? traits_of(dtype_base(type))->ref_name : traits_of(type)->name;
}

DType dtype_from_name(Str name)
{
    for (int type = DT_INVALID + 1; type < DT_COUNT; type++) {
        if (str_is(name, traits[type].name)) return (DType)type;
        if (str_is(name, traits[type].ref_name)) return (DType)(type + DT_REF);
    }
    return DT_INVALID;
}

typedef union FloatBits {
    float value;
    uint32_t bits;
} FloatBits;

enum {
    FLOAT_INFINITY = 0x7f800000,
    HALF_INFINITY = 0x7c00,
    HALF_QUIET_NAN = 0x7e00,
    HALF_REBIAS = (127 - 15) << 23
};

float half_to_float(uint16_t half)
{
    uint32_t magnitude = half & 0x7fffU;
    FloatBits result = {.bits = (magnitude << 13) + HALF_REBIAS};
    if (magnitude >= HALF_INFINITY) result.bits = magnitude << 13 | FLOAT_INFINITY;
    if (magnitude < 0x400) result.value = (float)magnitude * 0x1p-24F;
    result.bits |= (uint32_t)(half & 0x8000U) << 16;
    return result.value;
}

/* `bits` without its lowest `dropped` ones. */
static uint32_t round_to_even(uint32_t bits, unsigned dropped)
{
    return (bits + (1U << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped;
}

static uint32_t half_magnitude(uint32_t magnitude)
{
    if (magnitude > FLOAT_INFINITY) return HALF_QUIET_NAN;
    int exponent = (int)(magnitude >> 23) - 127;
    if (exponent > 15) return HALF_INFINITY;
    if (exponent >= -14) return round_to_even(magnitude - HALF_REBIAS, 13);
    if (exponent < -25) return 0;
    return round_to_even((magnitude & 0x7fffffU) | 0x800000U, (unsigned)(-exponent - 1));
}

uint16_t float_to_half(float value)
{
    uint32_t bits = (FloatBits){value}.bits;
    return (uint16_t)((bits >> 16 & 0x8000U) | half_magnitude(bits & 0x7fffffffU));
}

float bfloat16_to_float(uint16_t bfloat)
{
    return (FloatBits){.bits = (uint32_t)bfloat << 16}.value;
}

uint16_t float_to_bfloat16(float value)
{
    uint32_t bits = (FloatBits){value}.bits;
    if ((bits & 0x7fffffffU) > FLOAT_INFINITY) return (uint16_t)((bits >> 16 & 0x8000U) | 0x7fc0U);
    return (uint16_t)round_to_even(bits, 16);
}
