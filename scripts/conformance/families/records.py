"""Ops that decode records, or that take or give sparse tensors."""

import io
import math
import struct
import wave
import zlib
from typing import Any

import numpy as np
import tensorflow as tf

from ..case import Case
from ..draw import Draw, cases
from ..dtypes import F32, I32, I64, STRING, U8, Array, DType


def sparse_matrix(d: Draw, rows: int, columns: int, dtype: DType = F32) -> list[Array]:
    indices = np.argwhere(d.plain(I32, [rows, columns], 0, 1)).astype(I64)
    return [indices, d.plain(dtype, [len(indices)]), np.array([rows, columns], I64)]


def gray_png(height: int, width: int) -> bytes:
    """Made without TensorFlow, which must not start its threads before the harness forks."""
    chunks = [b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0)]
    chunks += [b"IDAT" + zlib.compress(bytes(height * (width + 1))), b"IEND"]
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def stereo_wav(samples: int) -> bytes:
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((2, 2, 8000, samples, "NONE", ""))
        writer.writeframes(bytes(4 * samples))
    return file.getvalue()


def feature(d: Draw, dtype: DType, count: int) -> Any:
    values = d.tensor(dtype, [count]).tolist()
    return tf.train.Feature(**{{F32: "float_list", I64: "int64_list", STRING: "bytes_list"}[dtype]: {"value": values}})


@cases("ParseExample ParseExampleV2 ParseSingleExample", count=300, damage=0.05)
def parse_example(d: Draw) -> Case:
    kinds = ["sparse", "dense", *(["ragged"] if d.op == "ParseExampleV2" else [])]
    types = {kind: [d.pick(F32, I64, STRING) for _ in range(d.between(kind == "dense", 2))] for kind in kinds}
    keys = {kind: np.array([f"{kind}{i}".encode() for i in range(len(types[kind]))], STRING) for kind in kinds}
    forms: list[list[Any]] = [[], [2], [2, 1], [None], [None, 2]]
    shapes = [d.pick(*forms) for _ in types["dense"]]
    defaults = [d.plain(t, [] if None in s else d.pick(s, s, s, [0])) for t, s in zip(types["dense"], shapes)]

    def record() -> bytes:
        features = {"unused": feature(d, I64, 1)}
        for kind in kinds:
            for i, dtype in enumerate(types[kind]):
                count = math.prod(size or d.between(0, 3) for size in (shapes[i] if kind == "dense" else [None]))
                if d.flip(0.85):
                    given = feature(d, I64 if d.flip(0.01) else dtype, count + d.flip(0.01))
                    features[f"{kind}{i}"] = tf.train.Feature() if d.flip(0.03) else given
        return bytes(tf.train.Example(features={"feature": features}).SerializeToString(deterministic=True))

    batch = d.shape(1) if d.op == "ParseExample" else d.shape(0, 1) if d.op == "ParseExampleV2" else []
    records, names, count = d.filled(STRING, batch, record), np.array([], STRING), len(types["sparse"])
    attrs = {"sparse_types": types["sparse"], "dense_shapes": shapes}
    if d.op == "ParseExample":
        scalar_keys = [[np.array(key, STRING) for key in keys[kind]] for kind in kinds]
        return Case(records, names, *scalar_keys, defaults, **attrs)
    if d.op == "ParseSingleExample":
        return Case(records, defaults, num_sparse=count, **{f"{kind}_keys": keys[kind] for kind in kinds}, **attrs)
    ragged = {"ragged_value_types": types["ragged"], "ragged_split_types": [d.index_type() for _ in types["ragged"]]}
    return Case(records, names, *keys.values(), defaults, num_sparse=count, **ragged, **attrs)


@cases("DecodeRaw")
def decode_raw(d: Draw) -> Case:
    size = d.pick(0, 8, 8, 16, 3)
    records = d.filled(STRING, d.shape(), lambda: d.random.randbytes(size + d.flip(0.02)))
    return Case(records, out_type=d.pick(U8, F32, I32, I64), little_endian=d.flip(0.8))


@cases("SparseCross", count=200)
def cross(d: Draw) -> Case:
    rows, is_hashed = d.size(3), d.flip()
    sparse = [sparse_matrix(d, rows, d.between(1, 3), d.pick(I64, STRING)) for _ in range(d.between(0, 2))]
    dense = [d.plain(d.pick(I64, STRING), [rows, d.size(2)]) for _ in range(d.between(not sparse, 2))]
    attrs = {"num_buckets": d.pick(0, 7, 1000), "hash_key": d.between(0, 2**40), "hashed_output": is_hashed}
    types = {"out_type": I64 if is_hashed else STRING, "internal_type": d.pick(I64, I64, I64, STRING)}
    return Case(*([each[part] for each in sparse] for part in range(3)), dense, **attrs, **types)


@cases("SparseSlice")
def sparse_slice(d: Draw) -> Case:
    matrix = sparse_matrix(d, d.size(), d.size(), d.pick(F32, I64, STRING))
    return Case(*matrix, d.plain(I64, [2], 0, 3), d.plain(I64, [2], 0, 5))


@cases("RaggedTensorToSparse")
def ragged_to_sparse(d: Draw) -> Case:
    splits, rows, index = [], d.size(3), d.index_type()
    for _ in range(d.between(1, 3)):
        splits.append(np.cumsum([0, *(d.between(0, 2) for _ in range(rows))]).astype(index))
        rows = int(splits[-1][-1])
    return Case(splits, d.plain(d.pick(F32, STRING), [rows, *d.shape(0, 2, most=2)]))


@cases("SparseBincount RaggedBincount", scale=4)
def sparse_bincount(d: Draw) -> Case:
    rows, index = d.between(1, 3), d.index_type()
    indices, _, shape = sparse_matrix(d, rows, d.between(1, 4))
    values, size = d.plain(index, [len(indices)], 0, 5), np.array(d.between(1, 5), index)
    weights = d.plain(d.pick(F32, I32, I64), d.pick([0], [len(indices)]))
    if d.op == "RaggedBincount":
        return Case(np.searchsorted(indices[:, 0], range(rows + 1)), values, size, weights, binary_output=d.flip())
    rank = d.pick(1, 2, 2)
    return Case(indices[:, :rank], values, shape[:rank], size, weights, binary_output=d.flip())


@cases("DecodeJpeg DecodePng DecodeGif", values=False, count=30, damage=0)
def decode_picture(d: Draw) -> Case:
    encoded = np.array(gray_png(d.between(1, 4), d.between(1, 4)), STRING)
    return Case(encoded) if d.op == "DecodeGif" else Case(encoded, channels=d.pick(0, 1, 3, 4))


@cases("DecodeWav", values=False, count=20, damage=0)
def decode_wav(d: Draw) -> Case:
    encoded = np.array(stereo_wav(d.between(1, 5)), STRING)
    return Case(encoded, desired_channels=d.pick(-1, 1, 3), desired_samples=d.pick(-1, 2, 9))


@cases("AudioSpectrogram", values=False, count=10)
def spectrogram(d: Draw) -> Case:
    return Case(d.plain(F32, [d.between(1, 20), d.between(1, 3)]), window_size=4, stride=2)


@cases("SparseTensorDenseMatMul", scale=50)
def sparse_dense_matmul(d: Draw) -> Case:
    rows, depth, columns, flip_a, flip_b = d.between(1, 4), d.between(1, 4), d.between(1, 4), d.flip(), d.flip()
    a = sparse_matrix(d, depth, rows) if flip_a else sparse_matrix(d, rows, depth)
    return Case(*a, d.plain(F32, [depth, columns][:: -1 if flip_b else 1]), adjoint_a=flip_a, adjoint_b=flip_b)


@cases("SparseSoftmax SparseDenseCwiseMul SparseReduceSumSparse", values=False, count=20, damage=0)
def sparse_values(d: Draw) -> Case:
    extra: dict[str, list[Any]] = {"SparseDenseCwiseMul": [d.plain(F32, [3])], "SparseReduceSumSparse": [[0]]}
    return Case(*sparse_matrix(d, d.between(1, 4), 3), *extra.get(d.op, []))
