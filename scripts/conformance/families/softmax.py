"""Softmax and losses."""

from ..case import Case
from ..draw import Draw, cases


@cases("Softmax LogSoftmax", count=200, scale=1)
def softmax(d: Draw) -> Case:
    return Case(d.tensor(d.dtype(), d.shape(1, 3, most=5)))


@cases("SoftmaxCrossEntropyWithLogits", count=150, scale=4)
def cross_entropy(d: Draw) -> Case:
    t, shape = d.dtype(), d.shape(2, most=5)
    logits, labels = d.shuffled([shape, d.narrowed(shape)])
    return Case(d.summable(t, logits), d.summable(t, labels, 0, 1))


@cases("SparseSoftmaxCrossEntropyWithLogits", count=150, scale=4)
def sparse_cross_entropy(d: Draw) -> Case:
    batch, classes = d.shape(2, most=5)
    return Case(d.summable(d.dtype(), [batch, classes]), d.summable(d.index_type(), [batch], 0, classes - 1))


@cases("L2Loss")
def l2_loss(d: Draw) -> Case:
    return Case(d.summable(d.dtype(), d.shape()))
