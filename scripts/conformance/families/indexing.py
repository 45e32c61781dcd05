"""Ops that read, write or search by index, and sparse and ragged tensors."""

import math

import numpy as np

from ..case import Case
from ..draw import Draw, cases
from ..dtypes import ALL, COMPLEX, F16, FLOATS, I32, I64, Array, DType


def positions(d: Draw, t: DType, layout: list[int], shape: list[int]) -> Array:
    """Indices into the leading axes `shape`, along a last axis that is added to `layout`."""
    rows = [[d.between(0, max(size - 1, 0)) for size in shape] for _ in range(math.prod(layout))]
    return np.array(rows, t).reshape([*layout, len(shape)])


@cases("Gather GatherV2", count=300)
def gather(d: Draw) -> Case:
    shape = d.shape(1, 1 if d.flip(0.3) else 4, most=3)
    params = d.tensor(d.index_type() if d.flip(0.3) else d.dtype(attr="Tparams"), shape)
    axis = 0 if d.op == "Gather" else d.between(0, len(shape) - 1)
    batch = d.between(0, axis)
    indices = d.plain(d.index_type(), shape[:batch] + d.shape(0, 2, most=3), 0, shape[axis] - 1)
    if d.op == "Gather":
        return Case(params, indices)
    counted = np.array(axis - d.pick(0, len(shape)), d.index_type())
    return Case(params, indices, counted, batch_dims=batch - (indices.ndim if d.flip(0.2) else 0))


@cases("GatherNd", count=200)
def gather_nd(d: Draw) -> Case:
    shape = d.shape(1, 3)
    indices = positions(d, d.index_type(), d.shape(0, 2), shape[: d.between(0, len(shape))])
    return Case(d.tensor(d.dtype(attr="Tparams"), shape), indices, bad_indices_policy=d.pick("", "", "ERROR", "IGNORE"))


@cases(
    "ScatterNd TensorScatterUpdate TensorScatterAdd TensorScatterSub TensorScatterMin TensorScatterMax",
    count=150,
    scale=8,
)
def scatter(d: Draw) -> Case:
    t, index, shape, layout = d.dtype(), d.index_type(), d.shape(1, 3), d.shape(0 if d.flip(0.1) else 1, 2, most=3)
    depth = d.between(0 if d.flip(0.1) else 1, len(shape))
    draw = d.plain if t in FLOATS + COMPLEX and not d.op.endswith(("Update", "Min", "Max")) else d.tensor
    indices, updates = positions(d, index, layout, shape[:depth]), draw(t, layout + shape[depth:])
    return (
        Case(indices, updates, np.array(shape, index))
        if d.op == "ScatterNd"
        else Case(draw(t, shape), indices, updates)
    )


@cases("DynamicStitch ParallelDynamicStitch", count=150, damage=0)
def stitch(d: Draw) -> Case:
    """Every row is given, since TensorFlow leaves the others uninitialized."""
    t, item = d.dtype(), d.shape(0, 2, most=2)
    layouts = [d.shape(0, 2, most=2) for _ in range(d.between(1, 3))]
    total = sum(map(math.prod, layouts))
    rows = d.shuffled([row % (total - 1) if total > 1 and d.op == "DynamicStitch" else row for row in range(total)])
    indices = [d.filled(I32, layout, rows.pop) for layout in layouts]
    return Case(indices, [d.tensor(t, layout + item + [2] * d.flip(0.04)) for layout in layouts])


@cases("DynamicPartition", count=150)
def partition(d: Draw) -> Case:
    shape, ways = d.shape(), d.between(1, 3)
    parts = d.plain(I32, shape[: d.between(0, len(shape))], 0, ways - 1)
    return Case(d.tensor(d.dtype(), shape), parts, num_partitions=ways)


@cases("Where")
def where(d: Draw) -> Case:
    """TensorFlow registers a float16 kernel, which always fails."""
    return Case(d.tensor(d.dtype([t for t in ALL if t != F16]), d.shape(0, 4, most=3), 0, 1))


def repeating(d: Draw, t: DType, length: int) -> Array:
    pool = d.tensor(t, [4])
    return pool[[d.between(0, 3) for _ in range(length)]]


@cases("Unique UniqueV2 UniqueWithCounts UniqueWithCountsV2")
def unique(d: Draw) -> Case:
    x = repeating(d, d.dtype(), d.size(8))
    if not d.op.endswith("V2"):
        return Case(x, out_idx=d.index_type())
    axis = np.array(d.pick([], [0], [-1]), d.index_type())
    return Case(x.reshape(-1, 1) if d.flip(0.1) else x, axis, out_idx=d.index_type())


@cases("ListDiff")
def list_diff(d: Draw) -> Case:
    values, length = repeating(d, d.dtype(), 8), d.size(8)
    return Case(values[:length], values[length:], out_idx=d.index_type())


@cases("UpperBound LowerBound")
def bound(d: Draw) -> Case:
    t, rows = d.dtype(), d.size(2)
    return Case(np.sort(d.plain(t, [rows, d.size(8)])), d.tensor(t, [rows, d.size()]), out_type=d.index_type())


@cases("Bucketize")
def bucketize(d: Draw) -> Case:
    boundaries = [d.between(-8, 8) / 2 for _ in range(d.size())]
    return Case(d.tensor(d.dtype(), d.shape()), boundaries=sorted(boundaries) if d.flip(0.95) else boundaries)


def sparse_indices(d: Draw, t: DType, shape: list[int]) -> Array:
    indices = positions(d, t, [d.size(5) if math.prod(shape) else 0], shape)
    return np.unique(indices, axis=0) if indices.size and d.flip(0.7) else indices


@cases("SparseToDense", count=200, damage=0.25)
def sparse_to_dense(d: Draw) -> Case:
    t, index, shape = d.dtype(), d.index_type(), d.shape(1, 3)
    indices = sparse_indices(d, index, shape)
    values = d.tensor(t, d.pick([], [len(indices)]))
    layout = indices[:, 0] if len(shape) == 1 and d.flip() else indices
    return Case(layout, np.array(shape, index), values, d.tensor(t), validate_indices=d.flip())


@cases("SparseTensorDenseAdd", scale=8)
def sparse_add(d: Draw) -> Case:
    t, index, shape = d.dtype(), d.index_type(), d.shape(1, 3)
    indices = sparse_indices(d, index, shape)
    return Case(indices, d.plain(t, [len(indices)]), np.array(shape, index), d.plain(t, shape))


@cases("SparseReshape", count=150)
def sparse_reshape(d: Draw) -> Case:
    shape = d.shape(1, 3)
    target = d.shuffled(shape + [1] * d.between(0, 1))
    target[: d.between(0, len(target))] = d.pick([-1], [-1], [1])
    return Case(sparse_indices(d, I64, shape), shape, target)


@cases("SparseFillEmptyRows", count=150)
def fill_empty_rows(d: Draw) -> Case:
    t, shape = d.dtype(), d.shape(1, 3)
    indices = sparse_indices(d, I64, shape)
    return Case(indices, d.tensor(t, [len(indices)]), shape, d.tensor(t))


@cases("SparseReorder")
def sparse_reorder(d: Draw) -> Case:
    shape = d.shape(1, 3)
    indices = sparse_indices(d, I64, shape)
    return Case(indices, d.plain(d.dtype(), [len(indices)]), shape)


@cases("DenseToDenseSetOperation", count=150)
def set_operation(d: Draw) -> Case:
    t, groups = d.dtype(), d.shape(1, 2, most=2)
    sets = (d.plain(t, [*groups, d.size()], -2, 2) for _ in range(2))
    return Case(*sets, set_operation=d.pick("a-b", "b-a", "intersection", "union"))


@cases("RaggedRange", count=150)
def ragged_range(d: Draw) -> Case:
    t, rows = d.dtype() if d.flip(0.1) else d.index_type(), [d.size()]
    deltas = d.filled(t, d.pick([], rows), lambda: d.pick(1, 1, 2, -1, -3, d.between(0, 5)))
    return Case(d.plain(t, d.pick([], rows)), d.plain(t, d.pick([], rows)), deltas, Tsplits=d.index_type())


def nested_splits(d: Draw, t: DType, depth: int) -> list[Array]:
    levels, rows = [], d.size()
    for _ in range(depth):
        levels.append(np.cumsum([0] + [d.between(0, 3) for _ in range(rows)]).astype(t))
        rows = int(levels[-1][-1])
    return levels


@cases("RaggedGather", count=150)
def ragged_gather(d: Draw) -> Case:
    splits = nested_splits(d, d.index_type(), d.between(1, 2))
    values = d.tensor(d.dtype(attr="Tvalues"), [splits[-1][-1], *d.shape(0, 1, most=2)])
    indices = d.plain(d.index_type(), d.shape(1, 2, most=3), 0, len(splits[0]) - 2)
    return Case(splits, values, indices, OUTPUT_RAGGED_RANK=len(splits) + indices.ndim - 1)


@cases("RaggedTensorToTensor", count=200, damage=0)
def ragged_to_dense(d: Draw) -> Case:
    """Undamaged, since TensorFlow reads out of bounds for some partitions."""
    t, index, item = d.dtype(), d.index_type(), d.shape(0, 1, most=2)
    levels = nested_splits(d, index, d.between(1, 2))
    values = d.tensor(t, [levels[-1][-1], *item])
    kinds = ["ROW_SPLITS"] * len(levels)
    shape = -1 if d.flip(0.3) else [d.pick(-1, d.size()) for _ in range(len(levels) + 1)] + item
    if d.flip():
        rows = [np.repeat(np.arange(len(splits) - 1, dtype=index), np.diff(splits)) for splits in levels]
        levels, kinds = [np.array(len(levels[0]) - 1, index), *rows], ["FIRST_DIM_SIZE"] + ["VALUE_ROWIDS"] * len(rows)
    return Case(np.array(shape, d.index_type()), values, d.tensor(t), levels, row_partition_types=kinds)
