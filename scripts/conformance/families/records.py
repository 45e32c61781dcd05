"""The shape functions of ops that decode records or give sparse tensors, which have no kernels."""

import io
import struct
import wave
import zlib
from typing import Any

import numpy as np
import tensorflow as tf

from ..case import Case
from ..draw import Draw, cases
from ..dtypes import F32, I32, I64, STRING, U8, Array


def sparse_matrix(d: Draw, rows: int, columns: int) -> list[Array]:
    indices = np.argwhere(d.plain(I32, [rows, columns], 0, 1)).astype(I64)
    return [indices, d.plain(F32, [len(indices)]), np.array([rows, columns], I64)]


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


@cases("ParseExample ParseExampleV2 ParseSingleExample", values=False, count=30, damage=0)
def parse_example(d: Draw) -> Case:
    width = d.between(1, 3)
    feature = tf.train.Feature(float_list=tf.train.FloatList(value=[1.0] * 2 * width))
    record = tf.train.Example(features=tf.train.Features(feature={"dense": feature, "sparse": feature}))
    batch = d.shape(1) if d.op == "ParseExample" else d.shape(0, 1) if d.op == "ParseExampleV2" else []
    records, none = d.filled(STRING, batch, record.SerializeToString), np.array([], STRING)
    dense, sparse, is_ragged = np.array(b"dense", STRING), np.array(b"sparse", STRING), d.flip()
    defaults = [np.zeros([] if is_ragged else [2, width], F32)]
    attrs = {"sparse_types": [F32], "dense_shapes": [tf.TensorShape([None if is_ragged else 2, width])]}
    if d.op == "ParseExample":
        return Case(records, none, [sparse], [dense], defaults, **attrs)
    if d.op == "ParseSingleExample":
        return Case(records, defaults, num_sparse=1, sparse_keys=["sparse"], dense_keys=["dense"], **attrs)
    keys = sparse.reshape(1), dense.reshape(1), none
    return Case(records, none, *keys, defaults, num_sparse=1, ragged_value_types=[], ragged_split_types=[], **attrs)


@cases("DecodeRaw", values=False, count=20)
def decode_raw(d: Draw) -> Case:
    return Case(d.filled(STRING, d.shape(), lambda: b"12345678"), out_type=d.pick(U8, F32))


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


@cases("SparseTensorDenseMatMul", values=False, count=30)
def sparse_dense_matmul(d: Draw) -> Case:
    rows, depth, columns, flip_a, flip_b = d.between(1, 4), d.between(1, 4), d.between(1, 4), d.flip(), d.flip()
    a = sparse_matrix(d, *[rows, depth][:: -1 if flip_a else 1])
    return Case(*a, d.plain(F32, [depth, columns][:: -1 if flip_b else 1]), adjoint_a=flip_a, adjoint_b=flip_b)


@cases("SparseSoftmax SparseDenseCwiseMul SparseReduceSumSparse", values=False, count=20, damage=0)
def sparse_values(d: Draw) -> Case:
    extra: dict[str, list[Any]] = {"SparseDenseCwiseMul": [d.plain(F32, [3])], "SparseReduceSumSparse": [[0]]}
    return Case(*sparse_matrix(d, d.between(1, 4), 3), *extra.get(d.op, []))
