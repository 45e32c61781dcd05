/* Element types, numbered as in TensorFlow's DataType. */
#ifndef GRAPHOPT_GRAPH_VALUE_DTYPE_H
#define GRAPHOPT_GRAPH_VALUE_DTYPE_H

#include "base/str.h"

typedef enum DType {
    DT_INVALID = 0, /* also: not known */
    DT_F32 = 1,
    DT_F64 = 2,
    DT_I32 = 3,
    DT_U8 = 4,
    DT_I16 = 5,
    DT_I8 = 6,
    DT_STRING = 7, /* elements are Str */
    DT_C64 = 8,
    DT_I64 = 9,
    DT_BOOL = 10, /* elements are bytes that hold 0 or 1 */
    DT_QI8 = 11,
    DT_QU8 = 12,
    DT_QI32 = 13,
    DT_BF16 = 14,
    DT_QI16 = 15,
    DT_QU16 = 16,
    DT_U16 = 17,
    DT_C128 = 18,
    DT_F16 = 19,
    DT_RESOURCE = 20, /* elements are pointers, and exist only in the interpreter */
    DT_VARIANT = 21,  /* likewise */
    DT_U32 = 22,
    DT_U64 = 23,
    DT_COUNT,     /* later types are carried through but never computed with */
    DT_REF = 100, /* added to a type to make its ref type */
} DType;

typedef enum DTypeKind {
    KIND_OTHER,
    KIND_FLOAT,
    KIND_SIGNED,
    KIND_UNSIGNED,
    KIND_BOOL,
    KIND_COMPLEX,
    KIND_QUANTIZED,
    KIND_STRING,
    KIND_HANDLE,
} DTypeKind;

DTypeKind dtype_kind(DType type);
size_t dtype_size(DType type); /* 0 for KIND_OTHER, which includes the ref types */

/* "f32", "i64", "bool", "f32_ref"; "?" for a type without a name. */
const char *dtype_name(DType type);
DType dtype_from_name(Str name); /* DT_INVALID if there is none */

static inline bool dtype_is_ref(DType type)
{
    return type > DT_REF;
}

static inline DType dtype_base(DType type)
{
    return dtype_is_ref(type) ? (DType)(type - DT_REF) : type;
}

static inline bool dtype_is_float(DType type)
{
    return dtype_kind(type) == KIND_FLOAT;
}

static inline bool dtype_is_integer(DType type)
{
    return dtype_kind(type) == KIND_SIGNED || dtype_kind(type) == KIND_UNSIGNED;
}

/* Whether arithmetic on this type rounds. */
static inline bool dtype_rounds(DType type)
{
    return dtype_kind(type) == KIND_FLOAT || dtype_kind(type) == KIND_COMPLEX;
}

/* Narrowing rounds to nearest, ties to even. */
float half_to_float(uint16_t half);
uint16_t float_to_half(float value);
float bfloat16_to_float(uint16_t bfloat);
uint16_t float_to_bfloat16(float value);

#endif
