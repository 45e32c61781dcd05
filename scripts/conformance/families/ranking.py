"""The top k, and the suppression of overlapping boxes."""

import numpy as np

from ..case import Case
from ..draw import Draw, cases
from ..dtypes import F32, I16, I32, I64, Array, DType


def with_ties(d: Draw, t: DType, shape: list[int]) -> Array:
    return d.plain(I32, shape, 0, 3).astype(t) if d.flip(0.3) else d.tensor(t, shape)


@cases("TopKV2 NthElement", count=200, ulps=0)
def top_k(d: Draw) -> Case:
    length = d.size(d.pick(5, 24))
    x, k = with_ties(d, d.dtype(), [*d.shape(0, 2, most=2), length]), d.between(0, length)
    if d.op == "NthElement":
        return Case(x, k, reverse=d.flip())
    return Case(x, np.array(k, d.pick(I16, I32, I64)), sorted=d.flip(0.9), index_type=d.pick(I16, I32, I64))


@cases("InTopK InTopKV2")
def in_top_k(d: Draw) -> Case:
    (batch, classes), t, k = d.shape(2, most=5), d.index_type(), d.between(0, 4)
    inputs = with_ties(d, F32, [batch, classes]), d.plain(t, [batch], -1, classes)
    return Case(*inputs, k=k) if d.op == "InTopK" else Case(*inputs, np.array(k, t))


@cases("NonMaxSuppression NonMaxSuppressionV2 NonMaxSuppressionV3 NonMaxSuppressionV4 NonMaxSuppressionV5", count=150)
def suppression(d: Draw) -> Case:
    count, version = d.size(12), int(d.op.partition("V")[2] or 1)
    boxes = d.plain(d.pick(I32, F32), [count, 4], 0, 3).astype(F32)
    scores = d.plain(d.pick(I32, F32), [count], -1, 3).astype(F32)
    overlap = d.pick(0, 0.25, 0.5, 1, d.real(0, 1.1))
    limits = [overlap, d.pick(-np.inf, 0, 1), d.pick(0, 0, 0.5)][: max(0, version - (2 if version >= 4 else 1))]
    attrs = {"iou_threshold": overlap} if version == 1 else {"pad_to_max_output_size": d.flip()} if version >= 4 else {}
    return Case(boxes, scores, d.between(0, 8), *limits, **attrs)


@cases("CombinedNonMaxSuppression", count=200)
def combined_suppression(d: Draw) -> Case:
    batch, count, classes = d.size(2), d.size(6), d.size(3)
    boxes = d.plain(F32, [batch, count, d.pick(1, classes), 4], -0.2, 1.2)
    limits = d.between(1, 4), d.between(1, 8), d.pick(0, 0.1, 0.5), d.pick(-np.inf, 0, 0.4)
    scores = d.plain(F32, [batch, count, classes], -0.5, 1)
    return Case(boxes, scores, *limits, pad_per_class=d.flip(), clip_boxes=d.flip())
