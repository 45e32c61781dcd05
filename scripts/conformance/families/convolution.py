"""Convolutions and their gradients."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..case import Case
from ..draw import Draw, cases
from ..dtypes import Array
from ..images import Window, in_either_layout, per_axis


@dataclass
class Parts:
    image: Array
    filter: Array
    features: Array
    attrs: dict[str, Any]


def parts(d: Draw, dilates: bool, groups: int = 1) -> Parts:
    depthwise, rank = "Depthwise" in d.op, 3 if "3D" in d.op else 2
    window = Window.drawn(d, rank, dilates, explicit=rank == 2)
    if depthwise and d.flip(0.95):
        window.strides[1] = window.strides[0]
    t, batch, most = d.dtype(), d.size(2), 6 if rank == 2 and d.flip(0.2) else 2
    draw = d.summable if d.op in ("Conv2D", "DepthwiseConv2dNative") or d.flip(0.1) else d.plain
    inputs, outputs = d.between(1, most), d.between(1, most) * groups
    return Parts(
        draw(t, [batch, *window.image, inputs * groups], -2, 2),
        draw(t, [*window.taps, inputs, outputs], -2, 2),
        draw(t, [batch, *window.output(), inputs * outputs if depthwise else outputs], -2, 2),
        {**window.attrs(), "dilations": per_axis(window.dilations)},
    )


def taps_of(p: Parts) -> tuple[slice, ...]:
    return tuple(slice(None, None, rate) for rate in p.attrs["dilations"][1:-1])


def spread(p: Parts) -> tuple[Array, dict[str, Any]]:
    """The filter with zeros between its taps, and attributes without dilation, for kernels that cannot dilate."""
    rates = p.attrs["dilations"][1:-1]
    spans = [(taps - 1) * rate + 1 for taps, rate in zip(p.filter.shape, rates, strict=False)]
    wide = np.zeros([*spans, *p.filter.shape[-2:]], p.filter.dtype)
    wide[taps_of(p)] = p.filter
    return wide, {**p.attrs, "dilations": [1] * p.filter.ndim}


@cases("Conv2D", count=400, ulps=4, scale=30)
def conv2d(d: Draw) -> Case:
    p = parts(d, dilates=True, groups=d.pick(1, 1, 2, 3))
    return in_either_layout(d, Case(p.image, p.filter, **p.attrs), [0])


@cases("Conv3D", count=200, ulps=4, scale=30)
def conv3d(d: Draw) -> Case:
    p = parts(d, dilates=True)
    case, (wide, attrs) = Case(p.image, p.filter, **p.attrs), spread(p)
    return in_either_layout(d, case if attrs == p.attrs else case.answered_by(Case(p.image, wide, **attrs)), [0])


@cases("DepthwiseConv2dNative", count=250, ulps=4, scale=30)
def depthwise(d: Draw) -> Case:
    p = parts(d, dilates=d.flip(0.2))
    return in_either_layout(d, Case(p.image, p.filter, **p.attrs), [0])


@cases("Conv2DBackpropInput Conv3DBackpropInputV2 DepthwiseConv2dNativeBackpropInput", count=250, ulps=4, scale=30)
def image_gradient(d: Draw) -> Case:
    p = parts(d, dilates="Depthwise" not in d.op)
    only_spatial = d.op == "Conv2DBackpropInput" and d.flip(0.2)
    sizes = p.image.shape[1:-1] if only_spatial else p.image.shape
    case, (wide, attrs) = Case(sizes, p.filter, p.features, **p.attrs), spread(p)
    if attrs != p.attrs:
        case.answered_by(Case(sizes, wide, p.features, **attrs))
    return in_either_layout(d, case, [2], [] if only_spatial else [0])


@cases("Conv2DBackpropFilter Conv3DBackpropFilterV2 DepthwiseConv2dNativeBackpropFilter", count=200, ulps=4, scale=60)
def filter_gradient(d: Draw) -> Case:
    p = parts(d, dilates="Depthwise" not in d.op)
    case, (wide, attrs) = Case(p.image, p.filter.shape, p.features, **p.attrs), spread(p)
    if attrs != p.attrs:
        return case.answered_by(Case(p.image, wide.shape, p.features, **attrs), lambda result: result[taps_of(p)])
    return in_either_layout(d, case, [0, 2], gives_image=False)


@cases("Conv3DBackpropInput Conv3DBackpropFilter", ulps=4, scale=60)
def gradient_by_example(d: Draw) -> Case:
    p = parts(d, dilates=False)
    return Case(p.image, p.filter, p.features, **p.attrs)
