"""Ops on strings."""

import numpy as np

from ..case import Case
from ..draw import Draw, Shape, cases
from ..dtypes import BOOL, F32, F64, I32, I64, SIGNED, STRING, Array

NUMBERS = ["0", "-0", "12", "-7", "007", "2147483647", "2147483648", "-9223372036854775809", "0.1", "-3.5", "1e10",
           "1E-3", "1e-42", "1e39", "1.", ".5", "16777217", "", " 1", "+1",
           "0x10", "inf", "1-", "e", "-", "1e"]  # fmt: skip


def texts(d: Draw, shape: Shape, alphabet: bytes = b"abZ ,;\t") -> Array:
    return d.filled(STRING, shape, lambda: bytes(d.pick(*alphabet) for _ in range(d.between(0, 7))))


@cases("StringJoin")
def string_join(d: Draw) -> Case:
    shape = d.shape()
    parts = [d.plain(STRING, shape if d.flip(0.7) else ()) for _ in range(d.between(1, 3))]
    return Case(parts, separator=d.pick("", ", "))


@cases("ReduceJoin", count=200)
def reduce_join(d: Draw) -> Case:
    x = d.plain(STRING, d.shape(0, 4, most=3))
    axes = [axis - d.pick(0, x.ndim) for axis in d.shuffled(range(x.ndim)) if d.flip(0.6)]
    return Case(x, np.array(axes, I32), keep_dims=d.flip(), separator=d.pick("", "-"))


@cases("StringLength")
def string_length(d: Draw) -> Case:
    return Case(d.pick(d.plain(STRING, d.shape()), texts(d, d.shape())), unit=d.pick("BYTE", "UTF8_CHAR"))


@cases("Substr", count=400)
def substr(d: Draw) -> Case:
    x, t = texts(d, d.shape(0, 2, most=2)), d.index_type()
    shape = d.pick([], x.shape, d.narrowed(x.shape))
    return Case(x, d.plain(t, shape, -3, 3), d.plain(t, shape, -1, 6), unit=d.pick("BYTE", "BYTE", "UTF8_CHAR"))


@cases("StringLower StringUpper")
def recase(d: Draw) -> Case:
    return Case(d.pick(d.plain(STRING, d.shape()), texts(d, d.shape(), b"@AZ[`az{\0")), encoding=d.pick("", "utf-8"))


@cases("StringStrip")
def strip(d: Draw) -> Case:
    return Case(texts(d, d.shape(), b"a \t\n\v\f\r\0\x85\xa0"))


@cases("StringSplit StringSplitV2", count=300)
def split(d: Draw) -> Case:
    x, separator = texts(d, d.shape(1)), np.array(d.pick(b"", b" ", b",", b",;", b"ab"), STRING)
    if d.op == "StringSplit":
        return Case(x, separator, skip_empty=d.flip())
    return Case(x, separator, maxsplit=d.between(-1, 2))


@cases("ShardedFilename ShardedFilespec", count=30)
def sharded_name(d: Draw) -> Case:
    return Case(d.plain(STRING), *(d.tensor(I32) for _ in range(2 if d.op == "ShardedFilename" else 1)))


@cases("AsString", count=400)
def as_string(d: Draw) -> Case:
    t = d.pick(F32, F64, F32, F64, BOOL, *SIGNED)
    chance = 0.3 if t.kind == "f" else 0.03
    return Case(
        d.tensor(t, d.shape(0, 1), -1000, 1000),
        precision=d.between(0, 9) if d.flip(chance) else -1,
        scientific=d.flip(chance),
        shortest=d.flip(chance),
        width=d.pick(-1, -1, 0, 3, 12),
        fill=d.pick("", "", "0", " "),
    )


@cases("StringToNumber", count=400)
def string_to_number(d: Draw) -> Case:
    x = d.filled(STRING, d.shape(0, 1, most=2), lambda: d.pick(*NUMBERS).encode())
    return Case(x, out_type=d.pick(F32, F64, I32, I64))


@cases("StringToHashBucket StringToHashBucketFast", values=False, count=10)
def hash_bucket(d: Draw) -> Case:
    return Case(d.plain(STRING, d.shape()), num_buckets=5)
