"""Ops that have a shape function and no kernel."""

import numpy as np

from ..case import Case
from ..draw import Draw, cases
from ..dtypes import Array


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
