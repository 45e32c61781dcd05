"""Matrix products and Einsum."""

from ..case import Case
from ..draw import Draw, cases
from ..dtypes import BF16, F32, I8, I32, U8


def matrix_shapes(d: Draw, flip_left: bool, flip_right: bool) -> tuple[list[int], list[int]]:
    rows, depth, columns = d.shape(3, most=20 if d.flip(0.2) else 5)
    return [rows, depth][:: -1 if flip_left else 1], [depth, columns][:: -1 if flip_right else 1]


@cases("MatMul", count=300, ulps=4, scale=50)
def matmul(d: Draw) -> Case:
    t, flip_a, flip_b = d.dtype(), d.flip(), d.flip()
    a, b = matrix_shapes(d, flip_a, flip_b)
    draw = d.tensor if t.kind in "iu" else d.summable
    return Case(draw(t, a), draw(t, b), transpose_a=flip_a, transpose_b=flip_b)


@cases("SparseMatMul", values=False, count=30)
def sparse_matmul(d: Draw) -> Case:
    flip_a, flip_b = d.flip(), d.flip()
    a, b = matrix_shapes(d, flip_a, flip_b)
    return Case(d.summable(F32, a), d.summable(d.pick(F32, BF16), b), transpose_a=flip_a, transpose_b=flip_b)


@cases("BatchMatMul BatchMatMulV2 BatchMatMulV3", count=150, ulps=4, scale=50)
def batch_matmul(d: Draw) -> Case:
    batch, adj_x, adj_y = d.shape(0, 2, most=3), d.flip(), d.flip()
    x, y = matrix_shapes(d, adj_x, adj_y)
    x, y = (batch + x, batch + y) if d.op == "BatchMatMul" else (d.narrowed(batch) + x, d.narrowed(batch) + y)
    if d.op != "BatchMatMulV3":
        t = d.dtype()
        return Case(d.summable(t, x), d.summable(t, y), adj_x=adj_x, adj_y=adj_y)
    if d.flip(0.3):
        return Case(d.tensor(d.pick(I8, U8), x), d.tensor(d.pick(I8, U8), y), adj_x=adj_x, adj_y=adj_y, Tout=I32)
    t = d.dtype(attr="Tout")
    return Case(d.summable(t, x), d.summable(t, y), adj_x=adj_x, adj_y=adj_y, Tout=t)


@cases("Einsum", count=500, ulps=8, scale=200)
def einsum(d: Draw) -> Case:
    t, sizes, batch = d.dtype(), {label: d.size(3) for label in "abcdZ"}, d.shape(0, 2, most=2)
    terms, inputs = [], []
    for _ in range(d.pick(1, 2, 2, 2)):
        labels = [d.pick(*sizes) for _ in range(d.between(0, 3))]
        shape = [sizes[label] for label in labels]
        if d.flip(0.3):
            at = d.between(0, len(labels))
            labels.insert(at, "...")
            shape[at:at] = d.narrowed(batch)
        terms.append(labels)
        inputs.append(d.summable(t, shape))
    used = sorted({label for term in terms for label in term})
    result = [label for label in used if d.flip(0.95 if label == "..." else 0.6)]
    if result and d.flip(0.1):
        result.append(d.pick(*sizes))
    return Case(inputs, equation=",".join(map("".join, terms)) + "->" + "".join(d.shuffled(result)))
