"""Biases, batch normalization and local response normalization."""

from ..case import Case
from ..draw import Draw, cases
from ..dtypes import F32
from ..images import in_either_layout


def layout(d: Draw, shape: list[int]) -> tuple[str, list[int]]:
    """A data format, and the shape of a vector with an entry for each channel."""
    first = d.flip()
    names = ("NDHWC", "NCDHW") if len(shape) == 5 and "V3" in d.op else ("NHWC", "NCHW")
    return names[first], [shape[1 if first else -1]]


@cases("BiasAdd BiasAddV1", count=200)
def bias_add(d: Draw) -> Case:
    t, shape = d.dtype(), d.shape(2, 5, most=3)
    if d.op == "BiasAddV1":
        return Case(d.tensor(t, shape), d.tensor(t, shape[-1:]))
    data_format, vector = layout(d, shape)
    return Case(d.tensor(t, shape), d.tensor(t, vector), data_format=data_format)


@cases("BiasAddGrad", ulps=4, scale=50)
def bias_gradient(d: Draw) -> Case:
    shape = d.shape(2, 5, most=3)
    return Case(d.summable(d.dtype(), shape), data_format=layout(d, shape)[0])


@cases("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", count=200, ulps=16, scale=20)
def batch_norm(d: Draw) -> Case:
    shape, training, factor = d.shape(4, 5, most=3), d.flip(), d.pick(1, 1, 0.25)
    data_format, vector = layout(d, shape)
    statistics = [0] if training and factor == 1 and d.flip() else vector
    case = Case(
        d.summable(d.dtype(), shape),
        *(d.plain(F32, vector, -2, 2) for _ in range(2)),
        d.plain(F32, statistics),
        d.plain(F32, statistics, 0.5, 4),
        epsilon=d.pick(0.01, 0.5),
        exponential_avg_factor=factor,
        data_format=data_format,
        is_training=training,
    )
    return case.ignoring(5) if training else case.ignoring(3, 4, 5)


@cases("FusedBatchNormGrad FusedBatchNormGradV2 FusedBatchNormGradV3", ulps=8, scale=100)
def batch_norm_gradient(d: Draw) -> Case:
    t, shape = d.dtype(), d.shape(4, 5, most=3)
    vector = shape[-1:]
    inputs = [
        d.summable(t, shape),
        d.summable(t, shape),
        d.plain(F32, vector),
        d.plain(F32, vector),
        d.plain(F32, vector, 1, 4),
    ]
    reserved = [d.plain(F32)] if "V3" in d.op else []
    case = Case(*inputs, *reserved, epsilon=d.pick(1e-3, 0.5), is_training=d.flip())
    return in_either_layout(d, case, [0, 1])


@cases("BatchNormWithGlobalNormalization", scale=20, damage=0)
def global_batch_norm(d: Draw) -> Case:
    t, shape = d.dtype(), d.shape(4, most=3)
    mean, beta, gamma = (d.summable(t, shape[-1:]) for _ in range(3))
    variance = d.summable(t, shape[-1:], 0.5, 4)
    return Case(
        d.summable(t, shape), mean, variance, beta, gamma, variance_epsilon=1e-3, scale_after_normalization=d.flip()
    )


@cases("LRN", ulps=32)
def local_response(d: Draw) -> Case:
    x = d.plain(d.dtype(), [*d.shape(3, most=2), d.size(9)])
    return Case(x, depth_radius=d.between(0, 5), bias=d.real(1, 2), alpha=d.real(0, 1), beta=d.pick(0.5, 0.75, 1))
