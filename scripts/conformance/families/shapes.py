"""Ops that measure, reshape, reorder, join, split, slice, repeat and pad."""

import math

import numpy as np

from ..case import Case
from ..draw import Draw, cases
from ..dtypes import ALL, BOOL, F32, I8, I32, I64, QUANTIZED, U8, U16, Array, DType


def payload_type(d: Draw, attr: str = "T") -> DType:
    """Often an index type, whose entries the shape functions follow."""
    return d.index_type() if d.flip(0.35) else d.dtype(attr=attr)


def payload(d: Draw, shape: list[int]) -> Array:
    return d.tensor(payload_type(d), shape, -2, 9)


def ints(d: Draw, values: object) -> Array:
    return np.array(values, d.index_type())


@cases("Shape Size", count=60)
def measure(d: Draw) -> Case:
    return Case(d.plain(d.dtype(), d.shape(0, 4, most=3)), out_type=d.index_type())


@cases("ShapeN", count=40)
def measure_several(d: Draw) -> Case:
    return Case([d.plain(F32, d.shape()) for _ in range(d.between(1, 3))], out_type=d.index_type())


@cases("Rank ZerosLike OnesLike", count=60)
def like(d: Draw) -> Case:
    return Case(d.tensor(d.dtype(), d.shape()))


@cases("BroadcastArgs BroadcastGradientArgs", count=300)
def broadcast_args(d: Draw) -> Case:
    t, shape = d.index_type(), d.shape(0, 4, most=3)
    return Case(np.array(d.narrowed(shape), t), np.array(d.narrowed(shape), t))


@cases("ConcatOffset")
def concat_offset(d: Draw) -> Case:
    shape, t = d.shape(1, 3), d.index_type()
    axis = d.axis(len(shape))
    return Case(axis, [np.array(resized(d, shape, axis), t) for _ in range(d.between(2, 4))])


@cases("Reshape", count=600)
def reshape(d: Draw) -> Case:
    shape = [d.pick(0, 1, 2, 2, 3, 3) for _ in range(d.between(0, 4))]
    target = d.shuffled(shape + [1] * d.between(0, 1))
    if len(target) > 1 and d.flip():
        target[:2] = [target[0] * target[1]]
    if target and d.flip(0.7):
        target[d.between(0, len(target) - 1)] = -1
    return Case(payload(d, shape), ints(d, target[0] if len(target) == 1 and d.flip(0.3) else target))


@cases("ExpandDims")
def expand_dims(d: Draw) -> Case:
    x = payload(d, d.shape())
    return Case(x, ints(d, d.axis(x.ndim + 1)))


@cases("Squeeze")
def squeeze(d: Draw) -> Case:
    shape = d.shape(0, 4, most=2)
    named = [axis - d.pick(0, len(shape)) for axis, size in enumerate(shape) if d.flip(0.5 if size == 1 else 0.05)]
    return Case(payload(d, shape), squeeze_dims=named * d.pick(1, 1, 2))


@cases("Transpose ConjugateTranspose", count=200)
def transpose(d: Draw) -> Case:
    x = payload(d, d.shape(0, 5, most=3))
    return Case(x, ints(d, d.shuffled(range(x.ndim))))


@cases("InvertPermutation", damage=0.3)
def invert_permutation(d: Draw) -> Case:
    return Case(ints(d, d.shuffled(range(d.size(40)))))


@cases("Reverse ReverseV2")
def reverse(d: Draw) -> Case:
    x = payload(d, d.shape(0, 4, most=3))
    if d.op == "Reverse":
        return Case(x, d.plain(BOOL, [x.ndim]))
    return Case(x, ints(d, [d.axis(x.ndim) for _ in range(d.between(0, 2))]))


@cases("ReverseSequence")
def reverse_sequence(d: Draw) -> Case:
    shape = d.shape(2, 4)
    batch, time = d.shuffled(range(len(shape)))[:2]
    lengths = d.plain(d.index_type(), [shape[batch]], 0, shape[time])
    return Case(payload(d, shape), lengths, batch_dim=batch, seq_dim=time)


@cases("Roll")
def roll(d: Draw) -> Case:
    x, layout = payload(d, d.shape(1, 3)), d.shape(0, 1, most=3)
    return Case(x, d.plain(d.index_type(), layout, -9, 9), d.filled(d.index_type(), layout, lambda: d.axis(x.ndim)))


def resized(d: Draw, shape: list[int], axis: int) -> list[int]:
    return [d.size(3) if index == axis % len(shape) else size for index, size in enumerate(shape)]


@cases("Concat ConcatV2", count=250)
def concat(d: Draw) -> Case:
    t, shape = payload_type(d), d.shape(0 if d.flip(0.1) else 1, 3, most=3)
    axis = d.axis(len(shape))
    parts = [d.tensor(t, resized(d, shape, axis)) for _ in range(d.between(2, 4))]
    return Case(axis, parts) if d.op == "Concat" else Case(parts, ints(d, axis))


@cases("Pack", count=150)
def pack(d: Draw) -> Case:
    t, shape = payload_type(d), d.shape(most=3)
    return Case([d.tensor(t, shape) for _ in range(d.between(1, 4))], axis=d.axis(len(shape) + 1))


@cases("Unpack", count=150)
def unpack(d: Draw) -> Case:
    shape = d.shape(1, 3, most=3)
    axis = d.axis(len(shape))
    return Case(payload(d, shape), axis=axis, num=shape[axis % len(shape)])


@cases("Split SplitV", count=200, damage=0.25)
def split(d: Draw) -> Case:
    shape, ways = d.shape(1, 3, most=3), d.between(1, 3)
    axis = d.axis(len(shape))
    sizes = [d.size(2)] * ways if d.op == "Split" else [d.size(3) for _ in range(ways)]
    shape[axis % len(shape)] = sum(sizes)
    if d.op == "Split":
        return Case(axis, payload(d, shape), num_split=ways)
    if d.flip():
        sizes[d.between(0, ways - 1)] = -1
    return Case(payload(d, shape), ints(d, sizes), axis, num_split=ways)


@cases("Slice", count=300, damage=0.25)
def plain_slice(d: Draw) -> Case:
    shape, t = d.shape(), d.index_type()
    begin = [d.pick(0, d.between(0, size)) for size in shape]
    sizes = [d.pick(-1, size - first, d.between(0, size - first)) for size, first in zip(shape, begin, strict=True)]
    return Case(payload(d, shape), np.array(begin, t), np.array(sizes, t))


def mask(d: Draw, count: int, chance: float) -> int:
    return sum(d.flip(chance) << bit for bit in range(count + d.flip(0.05)))


@cases("StridedSlice", count=1500, damage=0.05)
def strided_slice(d: Draw) -> Case:
    shape, t = d.shape(0, 4), d.index_type()
    count = d.between(0, len(shape) + d.flip(0.2))
    return Case(
        payload(d, shape),
        d.filled(t, [count], lambda: d.pick(0, 0, 1, -1, d.between(-5, 5))),
        d.tensor(t, [count], -5, 5),
        d.filled(t, [count], lambda: d.pick(1, 1, 1, 1, -1, 2, -2, d.between(-5, 5))),
        begin_mask=mask(d, count, 0.4),
        end_mask=mask(d, count, 0.4),
        ellipsis_mask=mask(d, count, 0.12),
        new_axis_mask=mask(d, count, 0.15),
        shrink_axis_mask=mask(d, count, 0.2),
    )


@cases("StridedSliceGrad", count=150)
def strided_slice_gradient(d: Draw) -> Case:
    shape, t = d.shape(1, 3), d.index_type()
    parts = [slice(d.between(-4, 2), d.between(-2, 5), d.pick(1, 1, 2, -1)) for _ in shape]
    spec = [np.array([getattr(part, field) for part in parts], t) for field in ("start", "stop", "step")]
    gradient = d.tensor(d.dtype(), np.empty(shape)[tuple(parts)].shape)
    return Case(np.array(shape, t), *spec, gradient)


@cases("Fill", damage=0.3)
def fill(d: Draw) -> Case:
    return Case(ints(d, d.shape()), payload(d, []))


@cases("Tile", count=150)
def tile(d: Draw) -> Case:
    """TensorFlow registers more types than it tiles."""
    x = d.tensor(d.dtype([t for t in ALL if t not in (U16, *QUANTIZED)]), d.shape(most=3))
    return Case(x, ints(d, [d.size(3) for _ in x.shape]))


@cases("BroadcastTo", count=200, damage=0.3)
def broadcast_to(d: Draw) -> Case:
    shape = d.shape(0, 4, most=3)
    return Case(payload(d, d.narrowed(shape)), ints(d, shape))


@cases("OneHot", count=150)
def one_hot(d: Draw) -> Case:
    t, indices = d.dtype(ALL), d.plain(d.pick(U8, I8, I32, I64), d.shape(0, 2), -1, 4)
    return Case(indices, d.size(), d.tensor(t), d.tensor(t), axis=d.between(-1, indices.ndim + d.flip(0.1)))


@cases("Pad PadV2 MirrorPad", count=150, damage=0.25)
def pad(d: Draw) -> Case:
    x = payload(d, d.shape(most=3))
    paddings = ints(d, [d.between(0, max(size - d.flip(0.9), 0)) for size in x.shape for _ in "<>"]).reshape(-1, 2)
    if d.op == "MirrorPad":
        return Case(x, paddings, mode=d.pick("REFLECT", "SYMMETRIC"))
    return Case(x, paddings) if d.op == "Pad" else Case(x, paddings, d.tensor(x.dtype))


@cases("SpaceToDepth DepthToSpace")
def depth_blocks(d: Draw) -> Case:
    block, shape = d.between(2, 3), d.shape(4, most=2)
    factors = [1, block, block, 1] if d.op == "SpaceToDepth" else [1, 1, 1, block * block]
    return Case(d.tensor(d.dtype(), [a * b for a, b in zip(shape, factors, strict=True)]), block_size=block)


@cases("SpaceToBatch SpaceToBatchND BatchToSpace BatchToSpaceND", count=150, damage=0.25)
def batch_blocks(d: Draw) -> Case:
    general = d.op.endswith("ND")
    blocks = [d.between(1, 3) for _ in range(d.between(0, 3))] if general else [d.between(2, 3)] * 2
    batch, grid, rest = d.size(2), [d.size(2) for _ in blocks], d.shape(0 if general else 1, 1, most=2)
    margins = [
        [d.between(0, min(1, size * block // 2)) for _ in "<>"] for size, block in zip(grid, blocks, strict=True)
    ]
    space = [size * block - sum(margin) for size, block, margin in zip(grid, blocks, margins, strict=True)]
    shape = [batch, *space, *rest] if d.op.startswith("Space") else [batch * math.prod(blocks), *grid, *rest]
    x, edges = d.tensor(d.dtype(), shape), ints(d, margins).reshape(-1, 2)
    return Case(x, ints(d, blocks), edges) if general else Case(x, edges, block_size=blocks[0])


@cases("Diag MatrixDiag MatrixDiagPart", count=60)
def main_diagonal(d: Draw) -> Case:
    return Case(d.tensor(d.dtype(), d.shape(0, 3, most=3)))


@cases("DiagPart", count=60)
def tensor_diagonal(d: Draw) -> Case:
    return Case(d.tensor(d.dtype(), d.shape(0, 2, most=3) * 2))


def diagonal_number(d: Draw) -> Array:
    k = d.pick(0, d.between(-2, 2))
    return np.array(d.pick(k, k, [k], [k, k], [k, k + 1]), I32)


@cases("MatrixDiagV2 MatrixDiagV3", count=150)
def matrix_diag(d: Draw) -> Case:
    x = d.tensor(d.dtype(), d.shape(1, 3, most=3))
    rows, columns = (d.pick(-1, x.shape[-1] + d.between(0, 2)) for _ in range(2))
    return Case(x, diagonal_number(d), rows, columns, d.tensor(x.dtype))


@cases("MatrixDiagPartV2 MatrixDiagPartV3")
def matrix_diag_part(d: Draw) -> Case:
    x = d.tensor(d.dtype(), d.shape(2, 3))
    return Case(x, diagonal_number(d), d.tensor(x.dtype))


@cases("MatrixSetDiag MatrixSetDiagV2 MatrixSetDiagV3")
def matrix_set_diag(d: Draw) -> Case:
    x = d.tensor(d.dtype(), d.shape(2, 3))
    k = [] if d.op == "MatrixSetDiag" else [diagonal_number(d)]
    return Case(x, d.tensor(x.dtype, np.diagonal(x, k[0].flat[0] if k else 0, -2, -1).shape), *k)


@cases("MatrixBandPart")
def band_part(d: Draw) -> Case:
    t = d.index_type()
    return Case(d.tensor(d.dtype(), d.shape(2, 3)), d.plain(t, [], -2, 2), d.plain(t, [], -2, 2))
