"""Fourier transforms, and windows that are not summed."""

from ..case import Case
from ..draw import Draw, cases
from ..dtypes import C64, C128, F32, F64
from ..images import Window, per_axis


@cases("FFT FFT2D FFT3D IFFT IFFT2D IFFT3D", count=40, ulps=64, scale=40)
def transform(d: Draw) -> Case:
    return Case(d.plain(d.pick(C64, C128), d.shape(2, 4, most=3) if d.op.endswith("D") else d.shape(1, 2, most=14)))


@cases("RFFT RFFT2D RFFT3D IRFFT IRFFT2D IRFFT3D", count=60, ulps=64, scale=40)
def real_transform(d: Draw) -> Case:
    lengths = d.shape(int(d.op[-2]), most=4) if d.op.endswith("D") else d.shape(1, most=18)
    shape = [*d.shape(0, 1, most=2), *(length + d.pick(0, 0, 1) for length in lengths)]
    real, spectrum = d.pick((F32, C64), (F64, C128))
    if d.op.startswith("I"):
        return Case(d.plain(spectrum, shape), lengths, Treal=real)
    return Case(d.plain(real, shape), lengths, Tcomplex=spectrum)


@cases("Dilation2D ExtractImagePatches ExtractVolumePatches", count=100)
def sliding(d: Draw) -> Case:
    is_flat = "Volume" not in d.op
    t = d.dtype([F32, F64]) if d.op == "Dilation2D" else d.dtype()
    window, channels = Window.drawn(d, 2 if is_flat else 3, dilates=is_flat), d.size(2)
    image = d.plain(t, [d.size(2), *window.image, channels])
    attrs = window.attrs() | ({"rates": per_axis(window.dilations)} if is_flat else {})
    if d.op == "Dilation2D":
        return Case(image, d.plain(t, [*window.taps, channels]), **attrs)
    return Case(image, ksizes=per_axis(window.taps), **attrs)
