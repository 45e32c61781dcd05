"""NumPy's names for TensorFlow's element types."""

from typing import Any, TypeAlias

import numpy as np
import tensorflow as tf

Array: TypeAlias = np.ndarray[Any, Any]
DType: TypeAlias = np.dtype[Any]


def named(*names: str) -> list[DType]:
    return [np.dtype(tf.as_dtype(name).as_numpy_dtype) for name in names]


FLOATS = F16, BF16, F32, F64 = named("float16", "bfloat16", "float32", "float64")
SIGNED = I8, I16, I32, I64 = named("int8", "int16", "int32", "int64")
UNSIGNED = U8, U16, U32, U64 = named("uint8", "uint16", "uint32", "uint64")
COMPLEX = C64, C128 = named("complex64", "complex128")
QUANTIZED = QI8, QU8, QI16, QU16, QI32 = named("qint8", "quint8", "qint16", "quint16", "qint32")
BOOL, STRING = named("bool", "string")

INTEGERS = SIGNED + UNSIGNED
REALS = FLOATS + INTEGERS
NUMBERS = REALS + COMPLEX
ALL = [*NUMBERS, *QUANTIZED, BOOL, STRING]


def type_number(dtype: DType) -> int:
    return int(tf.as_dtype(dtype).as_datatype_enum)
