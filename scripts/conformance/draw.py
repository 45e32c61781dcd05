"""What generators are written with: the `cases` decorator, and a seeded source of types, shapes and values."""

import functools
import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import ml_dtypes
import numpy as np
from tensorflow.python.framework import kernels, op_def_registry

from .case import Case
from .dtypes import ALL, BOOL, COMPLEX, F32, F64, FLOATS, I32, I64, QUANTIZED, STRING, Array, DType, type_number

Item = TypeVar("Item")
Shape = Sequence[int]

WORDS = [b"", b"a", b"b", b"ab", b"Hello", b"two words", b" x ", b"12", b"-3.5", b"\x00\xff", "\u00e9\u4e16".encode()]


@functools.cache
def cpu_types(op: str, attr: str) -> list[DType]:
    """The values of a type attribute that the op allows and for which TensorFlow has a CPU kernel."""
    declared = next(each for each in op_def_registry.get(op).attr if each.name == attr).allowed_values.list.type
    everything = [type_number(dtype) for dtype in ALL]
    numbers: set[int] = set()
    for kernel in kernels.get_registered_kernels_for_op(op).kernel:
        if kernel.device_type == "CPU" and not kernel.label:
            limits = [each.allowed_values.list.type for each in kernel.constraint if each.name == attr]
            numbers.update(limits[0] if limits else everything)
    numbers &= set(declared or everything)
    return [dtype for dtype in ALL if type_number(dtype) in numbers]


@functools.cache
def edge_values(dtype: DType) -> list[Any]:
    if dtype in FLOATS:
        info = ml_dtypes.finfo(dtype)
        sizes = [0, 0.5, 1, 1.5, 2.5, math.inf, info.max, info.smallest_normal, info.smallest_subnormal, 100, 1e-3]
        return [math.nan, *(sign * float(size) for size in sizes for sign in (1, -1))]
    limits = np.iinfo(dtype)
    return [0, 1, limits.max, limits.max - 1, limits.min, limits.min + 1, -1 if limits.min else 2]


class Draw:
    """Random choices for one case of the op `op`. Ranges include both ends."""

    def __init__(self, op: str, seed: str) -> None:
        self.op = op
        self.random = random.Random(seed)

    def flip(self, chance: float = 0.5) -> bool:
        return self.random.random() < chance

    def between(self, low: int, high: int) -> int:
        return self.random.randint(low, high)

    def real(self, low: float, high: float) -> float:
        return self.random.uniform(low, high)

    def pick(self, *items: Item) -> Item:
        return self.random.choice(items)

    def shuffled(self, items: Sequence[Item]) -> list[Item]:
        return self.random.sample(items, len(items))

    def dtype(self, among: Sequence[DType] = ALL, attr: str = "T") -> DType:
        """One of the types that TensorFlow's CPU kernels take for this attribute."""
        return self.pick(*(dtype for dtype in cpu_types(self.op, attr) if dtype in among))

    def index_type(self) -> DType:
        return self.pick(I32, I64)

    def size(self, most: int = 4) -> int:
        """A dimension, now and then 0."""
        return 0 if self.flip(0.04) else self.between(1, most)

    def shape(self, least_rank: int = 0, most_rank: int | None = None, most: int = 4) -> list[int]:
        """shape() has rank 0 to 3, shape(2) rank 2, and shape(1, 4) rank 1 to 4."""
        if most_rank is None:
            most_rank = least_rank or 3
        return [self.size(most) for _ in range(self.between(least_rank, most_rank))]

    def narrowed(self, shape: Shape) -> list[int]:
        """A shape that broadcasts to `shape`."""
        kept = shape[self.between(0, len(shape)) :] if self.flip(0.4) else shape
        return [1 if self.flip(0.25) else size for size in kept]

    def axis(self, rank: int) -> int:
        """Counted from either end, and now and then out of range."""
        return self.pick(rank, -rank - 1) if rank == 0 or self.flip(0.04) else self.between(-rank, rank - 1)

    def filled(self, dtype: DType, shape: Shape, element: Callable[[], Any]) -> Array:
        return np.array([element() for _ in range(math.prod(shape))], dtype).reshape(shape)

    def plain(self, dtype: DType, shape: Shape = (), low: float = -4, high: float = 4) -> Array:
        """Ordinary values: numbers between `low` and `high`, or short strings."""
        if dtype in FLOATS:
            return self.filled(dtype, shape, lambda: self.real(low, high))
        if dtype in COMPLEX:
            return self.filled(dtype, shape, lambda: complex(self.real(low, high), self.real(low, high)))
        if dtype in QUANTIZED:
            return self.plain(dtype[0], shape, low, high).view(dtype)
        if dtype == BOOL:
            return self.filled(dtype, shape, self.flip)
        if dtype == STRING:
            return self.filled(dtype, shape, lambda: self.pick(*WORDS))
        least, most = max(math.ceil(low), np.iinfo(dtype).min), min(math.floor(high), np.iinfo(dtype).max)
        return self.filled(dtype, shape, lambda: self.between(least, max(least, most)))

    def summable(self, dtype: DType, shape: Shape = (), low: float = -4, high: float = 4) -> Array:
        """Like `plain`, but floats may hold an infinity or a NaN. Sums of them agree in any order."""
        values = self.plain(dtype, shape, low, high)
        if dtype in FLOATS and values.size and self.flip(0.15):
            values.flat[self.between(0, values.size - 1)] = self.pick(math.inf, -math.inf, math.nan)
        return values

    def tensor(self, dtype: DType, shape: Shape = (), low: float = -4, high: float = 4) -> Array:
        """Like `plain`, but one tensor in three also holds NaN, infinities, denormals, ties or integer limits."""
        if dtype in COMPLEX:
            parts = self.tensor(F32 if dtype.itemsize == 8 else F64, [*shape, 2], low, high)
            return parts.view(dtype).reshape(shape)
        if dtype in QUANTIZED:
            return self.tensor(dtype[0], shape, low, high).view(dtype)
        values = self.plain(dtype, shape, low, high).reshape(-1)
        if dtype not in (BOOL, STRING) and self.flip(1 / 3):
            for index in range(values.size):
                if self.flip(0.4):
                    values[index] = self.pick(*edge_values(dtype))
        return values.reshape(shape)


Function = Callable[[Draw], Case]


@dataclass(frozen=True)
class Generator:
    function: Function
    ops: tuple[str, ...]
    count: int
    tolerance: tuple[float, float]
    damage: float
    values: bool


def cases(
    *ops: str, count: int = 100, ulps: float = 8, scale: float = 0, damage: float = 0.15, values: bool = True
) -> Callable[[Function], Generator]:
    """Has a function draw `count` cases for each of these ops. A string may name several, with spaces between.

    A result that graphopt calls approximate may be off by ulps * epsilon * (|expected| + scale), so `scale` is the
    size of terms that can cancel. The share `damage` of the cases get one input bent out of shape or range.
    Without `values`, only the types and shapes of results are compared.
    """
    names = tuple(" ".join(ops).split())
    return lambda function: Generator(function, names, count, (ulps, scale), damage, values)
