"""Resizing, cropping and adjusting images."""

from ..case import Case
from ..draw import Draw, cases
from ..dtypes import F32, I32


def image_shape(d: Draw) -> list[int]:
    return [d.size(2), d.size(6), d.size(6), d.size(3)]


@cases("ResizeNearestNeighbor ResizeBilinear ResizeBicubic ResizeArea", count=200, scale=8)
def resize(d: Draw) -> Case:
    image = (d.tensor if "Nearest" in d.op else d.plain)(d.dtype(), image_shape(d))
    aligned = d.flip(0.3)
    centring = {} if d.op == "ResizeArea" else {"half_pixel_centers": d.flip(0.05 if aligned else 0.5)}
    return Case(image, d.shape(2, most=7), align_corners=aligned, **centring)


@cases("CropAndResize", count=400, scale=8)
def crop(d: Draw) -> Case:
    shape, count = image_shape(d), d.size(3)
    boxes = d.plain(d.pick(F32, F32, I32), [count, 4], -0.2, 1.2).astype(F32)
    if d.flip():
        boxes[:, 2:] = 1  # Rounding decides whether the last pixel is inside.
    sources = d.plain(I32, [count], 0, shape[0] - 1)
    method = d.pick("bilinear", "nearest")
    return Case(
        d.plain(d.dtype(), shape),
        boxes,
        sources,
        d.shape(2, most=d.pick(3, 8)),
        method=method,
        extrapolation_value=d.pick(0, 7),
    )


@cases("AdjustContrastv2", scale=16)
def contrast(d: Draw) -> Case:
    return Case(d.plain(d.dtype(), d.shape(3, 5, most=3)), d.real(-2, 2))


@cases("AdjustHue AdjustSaturation RGBToHSV HSVToRGB", count=60, ulps=16, scale=1)
def colour(d: Draw) -> Case:
    image = d.plain(d.dtype(), [*d.shape(2, 3, most=2), 3], 0, 1)
    return Case(image, d.real(-1, 1) if "Hue" in d.op else d.real(0, 3)) if "Adjust" in d.op else Case(image)
