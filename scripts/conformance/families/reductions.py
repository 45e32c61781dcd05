"""Reductions, running totals, ranges, segment ops and counting."""

import numpy as np

from ..case import Case
from ..draw import Draw, cases
from ..dtypes import BOOL, COMPLEX, F32, F64, FLOATS, I32, I64, NUMBERS, Array, DType


def terms(d: Draw, t: DType, shape: list[int]) -> Array:
    """Without the largest floats if they are added or multiplied, since overflow then depends on the order."""
    if d.op.endswith(("Min", "Max")) or t not in FLOATS + COMPLEX:
        return d.tensor(t, shape)
    values = d.plain(t, shape, -2, 2)
    if d.flip(0.3):
        return np.round(values.astype(np.complex128 if t in COMPLEX else np.float64)).astype(t)
    if t in FLOATS and values.size and d.flip(0.2):
        values.flat[d.between(0, values.size - 1)] = d.pick(np.nan, np.inf, -np.inf, -0.0, 1e-40, 1e-310)
    return values


def any_shape(d: Draw, least_rank: int) -> list[int]:
    if d.flip(0.03) and d.op not in ("Prod", "Cumprod"):
        return d.shuffled([d.between(250, 600), d.size(2)])
    return d.shuffled([d.between(16, 40), d.size(2)]) if d.flip(0.15) else d.shape(least_rank, 4, most=3)


@cases("Sum Prod Min Max Mean EuclideanNorm All Any", count=300, ulps=16, scale=4)
def reduction(d: Draw) -> Case:
    shape = any_shape(d, 0)
    axes = [axis - d.pick(0, len(shape)) for axis in d.shuffled(range(len(shape))) if d.flip(0.6)]
    x = d.plain(BOOL, shape) if d.op in ("All", "Any") else terms(d, d.dtype(), shape)
    return Case(x, np.array(axes[0] if axes and d.flip(0.2) else axes, d.index_type()), keep_dims=d.flip())


@cases("Prod", count=40)
def product_of_sizes(d: Draw) -> Case:
    return Case(d.plain(d.index_type(), d.shape(1), 0, 2), [0], keep_dims=d.flip())


@cases("ArgMax ArgMin", count=200)
def arg_extreme(d: Draw) -> Case:
    x = d.tensor(d.dtype(), any_shape(d, 1))
    return Case(x, np.array(d.axis(x.ndim), d.index_type()), output_type=d.index_type())


@cases("Cumsum Cumprod CumulativeLogsumexp", count=150, ulps=16, scale=4)
def scan(d: Draw) -> Case:
    x = terms(d, d.dtype(), any_shape(d, 1))
    return Case(x, np.array(d.axis(x.ndim), d.index_type()), exclusive=d.flip(), reverse=d.flip())


@cases("AddN", count=150, scale=4)
def add_n(d: Draw) -> Case:
    t, shape = d.dtype(), any_shape(d, 0)
    return Case([terms(d, t, shape) for _ in range(d.pick(1, 2, 2, 3, 10))])


@cases("Range", count=400, scale=20)
def arange(d: Draw) -> Case:
    t = d.dtype(attr="Tidx") if d.flip(0.1) else d.dtype([F32, F64, I32, I64], "Tidx")
    if d.flip(0.2):
        return Case(np.array(0, t), d.plain(t, [], 0, 9), np.array(1, t))
    start, limit = d.tensor(t, [], -9, 9), d.plain(t, [], -9, 9)
    if not -100 < start < 100 and t in FLOATS:
        start = np.zeros_like(start)
    size = d.pick(1, 2, 3, 0.1, 0.25, 0.7) if -100 < start < 100 else 1 << (8 * t.itemsize - 4)
    return Case(start, limit, np.array(size if (start <= limit) != d.flip(0.05) else -size).astype(t))


@cases("LinSpace", scale=4)
def lin_space(d: Draw) -> Case:
    t = d.pick(F32, F64)
    return Case(d.plain(t), d.plain(t), np.array(d.between(0, 20), d.index_type()))


def ids(d: Draw, shape: list[int], low: int, high: int) -> Array:
    return d.plain(d.index_type(), shape, low, high)


@cases("SegmentSum SegmentProd SegmentMin SegmentMax SegmentMean", ulps=16, scale=4, damage=0.25)
def sorted_segments(d: Draw) -> Case:
    x = terms(d, d.dtype(), d.shape(1, 3))
    return Case(x, np.sort(ids(d, [len(x)], 0, 4)))


@cases("UnsortedSegmentSum UnsortedSegmentProd UnsortedSegmentMin UnsortedSegmentMax", ulps=16, scale=4)
def unsorted_segments(d: Draw) -> Case:
    shape, count = d.shape(), d.size()
    segments = ids(d, shape[: d.between(0, len(shape))], -1, count - 1)
    return Case(terms(d, d.dtype(), shape), segments, np.array(count, d.index_type()))


@cases(
    "SparseSegmentSum SparseSegmentMean SparseSegmentSqrtN SparseSegmentSumWithNumSegments",
    "SparseSegmentMeanWithNumSegments SparseSegmentSqrtNWithNumSegments",
    ulps=16,
    scale=4,
    damage=0.25,
)
def sparse_segments(d: Draw) -> Case:
    x, picks = terms(d, d.dtype(), d.shape(1, 3)), [d.size(6)]
    count = [np.array(d.between(3, 6), I32)] if d.op.endswith("NumSegments") else []
    return Case(x, ids(d, picks, 0, len(x) - 1), np.sort(ids(d, picks, 0, 3)), *count)


@cases("SparseSegmentSumGrad", ulps=16, scale=4, damage=0.25)
def sparse_segment_gradient(d: Draw) -> Case:
    x, picks, count = terms(d, d.dtype(), d.shape(1, 3)), [d.size(6)], d.size()
    return Case(x, ids(d, picks, 0, count - 1), np.sort(ids(d, picks, 0, len(x) - 1)), count)


@cases("Bincount DenseBincount", count=150, scale=4)
def bincount(d: Draw) -> Case:
    t, dense = d.dtype(NUMBERS), d.op == "DenseBincount"
    index, shape = d.index_type() if dense else I32, d.shape(1, 2, most=6)
    inputs = d.plain(index, shape, 0, 6), np.array(d.size(6), index), terms(d, t, d.pick(shape, [0]))
    return Case(*inputs, binary_output=d.flip(0.3)) if dense else Case(*inputs)
