"""Quantization, real and imitated."""

import numpy as np

from ..case import Case
from ..draw import Draw, cases
from ..dtypes import BF16, F32, I32, Array


def values(d: Draw, shape: list[int]) -> Array:
    """Multiples of a power of two often fall halfway between levels."""
    return (d.plain(I32, shape, -40, 40) / 8).astype(F32) if d.flip(0.3) else d.plain(F32, shape, -6, 6)


def ranges(d: Draw, shape: list[int]) -> tuple[Array, Array]:
    low = d.filled(F32, shape, lambda: d.pick(0, -1, -4, -31.75, -32, d.real(-5, 1), d.real(-5, 1)))
    width = d.filled(F32, shape, lambda: d.pick(2, 63.75, 7.5, d.real(0, 9), d.real(0, 9), d.pick(0, -1, 1e-4, 8)))
    return low, np.asarray(low + width)


def sliced(d: Draw) -> tuple[list[int], int, tuple[Array, Array]]:
    """A shape, an axis or -1, and a range for each slice along it."""
    shape = d.shape(most=5)
    axis = d.between(0, len(shape) - 1) if shape and d.flip(0.3) else -1
    return shape, axis, ranges(d, [] if axis < 0 else [shape[axis]])


@cases("FakeQuantWithMinMaxArgs FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel", count=200)
def fake_quant(d: Draw) -> Case:
    shape = d.shape(1, 3, most=5)
    low, high = ranges(d, shape[-1:] if "PerChannel" in d.op else [])
    attrs = {"num_bits": d.pick(8, 8, d.between(1, 17)), "narrow_range": d.flip()}
    if "Args" in d.op:
        return Case(values(d, shape), min=low, max=high, **attrs)
    return Case(values(d, shape), low, high, **attrs)


@cases("QuantizeAndDequantize QuantizeAndDequantizeV2 QuantizeAndDequantizeV3 QuantizeAndDequantizeV4", count=200)
def round_trip(d: Draw) -> Case:
    shape, axis, (low, high) = sliced(d)
    x, bits = values(d, shape), d.pick(8, 8, d.between(1, 24))
    attrs = {"signed_input": d.flip(0.7), "range_given": d.flip()}
    if d.op == "QuantizeAndDequantize":
        low, high = ranges(d, [])
        return Case(x, num_bits=bits, input_min=low, input_max=high, **attrs)
    if "V3" in d.op:
        return Case(x, low, high, bits, narrow_range=d.flip(), axis=axis, **attrs)
    rounding = d.pick("HALF_TO_EVEN", "HALF_UP")
    return Case(x, low, high, num_bits=bits, round_mode=rounding, narrow_range=d.flip(), axis=axis, **attrs)


@cases("QuantizeV2", count=500)
def quantize(d: Draw) -> Case:
    shape, axis, limits = sliced(d)
    mode = d.pick("MIN_COMBINED", "MIN_FIRST", "SCALED")
    rounding = "HALF_TO_EVEN" if d.flip(0.5 if mode == "SCALED" else 0.05) else "HALF_AWAY_FROM_ZERO"
    attrs = {"narrow_range": d.flip(), "axis": axis, "ensure_minimum_range": d.pick(0.01, 0)}
    return Case(values(d, shape), *limits, T=d.dtype(), mode=mode, round_mode=rounding, **attrs)


@cases("Dequantize", count=500, ulps=1, scale=32)
def dequantize(d: Draw) -> Case:
    shape, axis, limits = sliced(d)
    mode, result = d.pick("MIN_COMBINED", "MIN_FIRST", "SCALED"), BF16 if d.flip(0.15) else F32
    return Case(
        d.tensor(d.dtype(), shape, -999, 999), *limits, mode=mode, narrow_range=d.flip(), axis=axis, dtype=result
    )
