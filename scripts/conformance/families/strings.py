"""Ops on strings."""

from typing import Any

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


@cases("StringToHashBucket StringToHashBucketFast StringToHashBucketStrong", count=150)
def hash_bucket(d: Draw) -> Case:
    x = d.filled(STRING, d.shape(0, 1), lambda: d.random.randbytes(d.between(0, d.pick(9, 70, 200))))
    key = {"key": [d.between(-9, 2**62), d.between(0, 9)]} if "Strong" in d.op else {}
    return Case(x, num_buckets=d.pick(1, 5, 1000, 2**62 + 1), **key)


def prose(d: Draw, shape: Shape) -> Array:
    alphabet = "aab1 _,.\n" + d.pick("", "", "Z<>-", "\u00e9\u4e16\U0001f600", "\v\0")
    return d.filled(STRING, shape, lambda: "".join(d.pick(*alphabet) for _ in range(d.between(0, 8))).encode())


def pattern(d: Draw, depth: int = 0) -> str:
    longer = r"\d \w \W \s \S \b \. \n \x61 [ab] [^a\s] [[:punct:]] []a] [a-z\-] \p{L} \pP"
    atoms = [*"aab1 .^$", *longer.split(), "\u00e9"]
    items = []
    for _ in range(d.between(0 if d.flip(0.1) else 1, 3)):
        item = d.pick("(", "(?:") + pattern(d, depth + 1) + ")" if depth < 2 and d.flip(0.2) else d.pick(*atoms)
        items.append(item + (d.pick("*", "+", "?", "*?", "+?", "{2}", "{1,2}", "{0,}") if d.flip(0.35) else ""))
    if d.flip(0.03):
        items.append(d.pick("(?=a)", r"\1", "a++", "(", "a{,2}", r"\Z", r"\h", "a{1001}", "[b-a]", "[:a:]"))
    return "".join(items) + ("|" + pattern(d, depth + 1) if depth < 2 and d.flip(0.2) else "")


@cases("RegexReplace StaticRegexReplace RegexFullMatch StaticRegexFullMatch", count=600, damage=0.05)
def regex(d: Draw) -> Case:
    operands = {"pattern": d.pick("", "", "", "", "(?i)", "(?s)") + pattern(d)}
    attrs = {"replace_global": d.flip(0.8)} if "Replace" in d.op else {}
    if attrs:
        operands["rewrite"] = d.pick("", " ", "X", r"<\0>", r"<\0>", r"\1\\")
    x = prose(d, d.shape(0, 1, most=6))
    if "Static" in d.op:
        return Case(x, **operands, **attrs)
    return Case(x, *(np.array(text.encode(), STRING) for text in operands.values()), **attrs)


@cases("UnicodeDecode UnicodeDecodeWithOffsets UnicodeTranscode")
def decode_characters(d: Draw) -> Case:
    x = d.plain(STRING, d.shape(0, 2)) if d.flip(0.2) else prose(d, d.shape(0, 2))
    attrs: dict[str, Any] = {}
    if "Transcode" in d.op:
        attrs["output_encoding"] = d.pick("UTF-8", "UTF-8", "UTF-16-BE")
    else:
        attrs["Tsplits"] = d.index_type()
    errors = d.pick("strict", "replace", "ignore")
    encoding = d.pick("UTF-8", "utf-8")
    return Case(x, input_encoding=encoding, errors=errors, replace_control_characters=d.flip(0.1), **attrs)


def row_splits(d: Draw) -> Array:
    return np.cumsum([0, *(d.between(0, 4) for _ in range(d.size(3)))]).astype(d.index_type())


@cases("UnicodeEncode")
def encode_characters(d: Draw) -> Case:
    invalid: list[list[int]] = [[], [], [], [0xD800, -1, 0xFFFE, 0x110000]]
    splits, codes = row_splits(d), [0, 65, 0xE9, 0x4E16, 0x1F600, *d.pick(*invalid)]
    return Case(d.filled(I32, [splits[-1]], lambda: d.pick(*codes)), splits, output_encoding="UTF-8")


@cases("StringNGrams", count=300)
def grams(d: Draw) -> Case:
    splits, widths = row_splits(d), [d.between(1, 4) for _ in range(d.between(1, 2))]
    attrs = {"pad_width": d.pick(0, 0, -1, 1, 3), "preserve_short_sequences": d.flip(), "ngram_widths": widths}
    return Case(d.plain(STRING, [splits[-1]]), splits, separator=d.pick("", " "), left_pad="<", right_pad=">", **attrs)


@cases("EncodeBase64 DecodeBase64", count=150)
def base_64(d: Draw) -> Case:
    if d.op == "EncodeBase64":
        return Case(d.filled(STRING, d.shape(0, 1), lambda: d.random.randbytes(d.between(0, 7))), pad=d.flip())
    ends = [b"", b"", b"=", b"==", b"+"]
    return Case(d.filled(STRING, d.shape(0, 1, most=2), lambda: texts(d, (), b"aZ9-_").item() + d.pick(*ends)))
