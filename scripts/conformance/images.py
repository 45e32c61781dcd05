"""Sliding windows and image layouts, for the generators of convolutions, pooling and normalization."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from .case import Case
from .draw import Draw

Item = TypeVar("Item")


def per_axis(spatial: Sequence[int]) -> list[int]:
    return [1, *spatial, 1]


@dataclass
class Window:
    """Each list has an entry for each spatial axis."""

    image: list[int]
    taps: list[int]
    strides: list[int]
    dilations: list[int]
    padding: str
    pads: list[tuple[int, int]]

    @staticmethod
    def drawn(d: Draw, rank: int, dilates: bool = False, explicit: bool = False) -> "Window":
        def each(low: int, high: int) -> list[int]:
            return [d.between(low, high) for _ in range(rank)]

        padding = d.pick("SAME", "VALID", "EXPLICIT") if explicit else d.pick("SAME", "VALID")
        most_pad = 2 if padding == "EXPLICIT" else 0
        pads = list(zip(each(0, most_pad), each(0, most_pad), strict=True))
        taps, dilations = each(1, 5 - rank), each(1, 2 if dilates and d.flip(0.4) else 1)
        spans = [(count - 1) * dilation + 1 for count, dilation in zip(taps, dilations, strict=True)]
        image = [max(0, span + (d.between(-3, -1) if d.flip(0.05) else d.between(0, 5 - rank))) for span in spans]
        return Window(image, taps, each(1, d.pick(1, 2, 3)), dilations, padding, pads)

    def output(self) -> list[int]:
        axes = zip(self.image, self.taps, self.strides, self.dilations, self.pads, strict=True)
        return [
            max(0, (size - 1 if self.padding == "SAME" else size + sum(pad) - (taps - 1) * dilation - 1) // stride + 1)
            for size, taps, stride, dilation, pad in axes
        ]

    def attrs(self) -> dict[str, Any]:
        attrs: dict[str, Any] = {"strides": per_axis(self.strides), "padding": self.padding}
        if self.padding == "EXPLICIT":
            attrs["explicit_paddings"] = [0, 0, *(side for pad in self.pads for side in pad), 0, 0]
        return attrs


def channels_to_front(entries: Sequence[Item], width: int = 1) -> list[Item]:
    return [*entries[:width], *entries[-width:], *entries[width:-width]]


def in_either_layout(
    d: Draw, case: Case, images: Sequence[int], sizes: Sequence[int] = (), gives_image: bool = True
) -> Case:
    """Now and then, the case with its channels first, which TensorFlow answers with them last.

    `images` are the inputs that are images, and `sizes` those with an entry for each axis.
    """
    if d.flip(0.7):
        return case
    moved = copy.deepcopy(case)
    for index in images:
        moved.inputs[index] = np.moveaxis(case.inputs[index], -1, 1)
    for index in sizes:
        moved.inputs[index] = channels_to_front(case.inputs[index])
    for name, width in [("ksize", 1), ("strides", 1), ("dilations", 1), ("explicit_paddings", 2)]:
        if name in case.attrs:
            moved.attrs[name] = channels_to_front(case.attrs[name], width)
    moved.attrs["data_format"] = "NCDHW" if "3D" in d.op else "NCHW"
    return moved.answered_by(case.stand_in or case, (lambda image: np.moveaxis(image, -1, 1)) if gives_image else None)
