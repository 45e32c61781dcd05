"""Identities, constants and the stateless random ops."""

import numpy as np

from ..case import Case
from ..draw import Draw, cases
from ..dtypes import FLOATS, I32, I64


@cases("Identity StopGradient PreventGradient Snapshot", count=30)
def identity(d: Draw) -> Case:
    return Case(d.tensor(d.dtype(), d.shape()))


@cases("IdentityN", count=30)
def identity_n(d: Draw) -> Case:
    return Case([d.tensor(d.pick(I32, *FLOATS), d.shape()) for _ in range(d.between(1, 3))])


@cases("PlaceholderWithDefault", count=20, damage=0)
def placeholder_with_default(d: Draw) -> Case:
    shape = d.shape()
    return Case(d.tensor(d.pick(I32, *FLOATS), shape), shape=shape)


@cases("Const", count=40)
def const(d: Draw) -> Case:
    value = d.tensor(d.pick(I32, I64, *FLOATS), d.shape())
    return Case(value=value, dtype=value.dtype)


@cases("EnsureShape", count=60)
def ensure_shape(d: Draw) -> Case:
    shape = d.shape()
    return Case(d.tensor(d.dtype(), shape), shape=[size if d.flip() else None for size in shape])


@cases("ToBool", count=60)
def to_bool(d: Draw) -> Case:
    return Case(d.tensor(d.dtype(), d.shape(0, 1), -1, 1))


def generator(d: Draw) -> list[object]:
    """The inputs that seed an op: a pair of seeds, or for V2 a key, a counter and Philox's number."""
    if not d.op.endswith("V2"):
        return [d.tensor(d.index_type(), [2], -1000, 1000)]
    words = [d.pick(d.between(0, 2**64 - 1), 2**64 - 1) for _ in range(3)]
    return [np.array(words[:1], np.uint64), np.array(words[1:], np.uint64), np.array(1, I32)]


@cases("StatelessRandomGetKeyCounter", count=30)
def key_counter(d: Draw) -> Case:
    return Case(*generator(d))


@cases(
    "StatelessRandomUniform StatelessRandomNormal StatelessTruncatedNormal",
    "StatelessRandomUniformV2 StatelessRandomNormalV2 StatelessTruncatedNormalV2",
    count=50,
    scale=1,
    damage=0,
)
def random_floats(d: Draw) -> Case:
    return Case(np.array(d.shape(), I32), *generator(d), dtype=d.pick(*FLOATS))


@cases("StatelessRandomUniformInt StatelessRandomUniformIntV2", count=50, damage=0)
def random_integers(d: Draw) -> Case:
    dtype = d.index_type()
    return Case(np.array(d.shape(), I32), *generator(d), d.tensor(dtype, [], -9, 1), d.tensor(dtype, [], 0, 1000))
