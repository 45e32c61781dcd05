"""Pooling and its gradients."""

from typing import Any

from ..case import Case
from ..draw import Draw, cases
from ..dtypes import FLOATS, REALS, Array
from ..images import Window, in_either_layout, per_axis


def parts(d: Draw) -> tuple[Array, Array, dict[str, Any]]:
    """An image, something of its pooled shape, and the attributes."""
    window = Window.drawn(d, 3 if "3D" in d.op else 2, explicit=d.op == "MaxPool")
    t, batch, channels = d.dtype(FLOATS if "Grad" in d.op else REALS), d.size(2), d.size(3)
    shape = [batch, *window.image, channels]
    with_ties = d.plain(d.pick(*REALS[4:]), shape).astype(t)
    image = with_ties if d.flip(0.3) else d.tensor(t, shape) if "Max" in d.op and d.flip(0.3) else d.summable(t, shape)
    return image, d.summable(t, [batch, *window.output(), channels]), {**window.attrs(), "ksize": per_axis(window.taps)}


@cases("MaxPool MaxPool3D", count=200, ulps=0)
def maximum(d: Draw) -> Case:
    image, _, attrs = parts(d)
    return in_either_layout(d, Case(image, **attrs), [0])


@cases("MaxPoolV2", ulps=0)
def maximum_by_inputs(d: Draw) -> Case:
    image, _, attrs = parts(d)
    return in_either_layout(d, Case(image, attrs["ksize"], attrs["strides"], padding=attrs["padding"]), [0], [1, 2])


@cases("MaxPoolWithArgmax", ulps=0)
def maximum_with_places(d: Draw) -> Case:
    image, _, attrs = parts(d)
    return Case(image, include_batch_in_index=d.flip(), **attrs)


@cases("MaxPoolGrad MaxPoolGradV2 MaxPool3DGrad", scale=10)
def maximum_gradient(d: Draw) -> Case:
    image, pooled, attrs = parts(d)
    if d.op == "MaxPoolGradV2":
        return Case(image, pooled, pooled, attrs["ksize"], attrs["strides"], padding=attrs["padding"])
    return in_either_layout(d, Case(image, pooled, pooled, **attrs), [0, 1, 2])


@cases("AvgPool AvgPool3D", count=150, ulps=4, scale=4)
def average(d: Draw) -> Case:
    image, _, attrs = parts(d)
    return in_either_layout(d, Case(image, **attrs), [0])


@cases("AvgPoolGrad AvgPool3DGrad", ulps=4, scale=4)
def average_gradient(d: Draw) -> Case:
    image, pooled, attrs = parts(d)
    return in_either_layout(d, Case(image.shape, pooled, **attrs), [1], [0])
