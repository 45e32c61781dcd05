"""Ops that have a shape function and no kernel."""

import numpy as np

from ..case import Case
from ..draw import Draw, cases
from ..dtypes import C64, F32, Array
from ..images import Window, per_axis


def invertible(d: Draw, batch: list[int]) -> Array:
    side = d.size(3)
    return np.broadcast_to(np.eye(side), [*batch, side, side]).astype(d.dtype())


@cases("Cholesky MatrixInverse MatrixSquareRoot MatrixLogarithm MatrixDeterminant", count=30, values=False)
def square(d: Draw) -> Case:
    return Case(invertible(d, d.shape(0, 2, most=2)))


@cases("LogMatrixDeterminant Lu SelfAdjointEigV2", count=30, values=False)
def square_with_two_results(d: Draw) -> Case:
    return Case(invertible(d, d.shape(0, 2, most=2)), **({"compute_v": d.flip()} if "Eig" in d.op else {}))


@cases("MatrixSolve MatrixTriangularSolve MatrixSolveLs", count=40, values=False)
def solve(d: Draw) -> Case:
    batch = d.shape(0, 2, most=2)
    matrix = invertible(d, d.narrowed(batch) if d.flip(0.3) else batch)
    regularizer = [0.5] if d.op == "MatrixSolveLs" else []
    return Case(matrix, d.plain(matrix.dtype, [*batch, matrix.shape[-1], d.size(3)]), *regularizer)


@cases("Qr Svd", count=50, values=False)
def factors(d: Draw) -> Case:
    attrs = {"compute_uv": d.flip(0.7)} if d.op == "Svd" else {}
    return Case(d.plain(d.dtype(), d.shape(2, 4, most=3)), full_matrices=d.flip(), **attrs)


@cases("FFT FFT2D FFT3D IFFT IFFT2D IFFT3D", count=15, values=False)
def transform(d: Draw) -> Case:
    return Case(d.plain(C64, d.shape(2, 4, most=2)))


@cases("RFFT RFFT2D RFFT3D IRFFT IRFFT2D IRFFT3D", count=40, values=False)
def real_transform(d: Draw) -> Case:
    lengths = d.shape(int(d.op[-2]) if d.op.endswith("D") else 1, most=3)
    shape = [*d.shape(0, 1, most=2), *(length + d.pick(0, 0, 1) for length in lengths)]
    return Case(d.plain(C64 if d.op.startswith("I") else F32, shape), lengths)


@cases("Dilation2D ExtractImagePatches ExtractVolumePatches", count=60, values=False)
def sliding(d: Draw) -> Case:
    is_flat = "Volume" not in d.op
    t, window, channels = d.dtype(), Window.drawn(d, 2 if is_flat else 3, dilates=is_flat), d.size(2)
    image = d.plain(t, [d.size(2), *window.image, channels])
    attrs = window.attrs() | ({"rates": per_axis(window.dilations)} if is_flat else {})
    if d.op == "Dilation2D":
        return Case(image, d.plain(t, [*window.taps, channels]), **attrs)
    return Case(image, ksizes=per_axis(window.taps), **attrs)
