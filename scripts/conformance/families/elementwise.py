"""Elementwise arithmetic, logic, transcendental functions, activations, casts and selection."""

import numpy as np

from ..case import Case
from ..draw import Draw, cases
from ..dtypes import BOOL, C64, C128, COMPLEX, F32, F64, FLOATS, I32, I64, INTEGERS, NUMBERS, Array, DType


def any_length(d: Draw) -> list[int]:
    """Now and then long enough for TensorFlow's vector code and its scalar tail, or for several of our blocks."""
    if d.flip(0.02):
        return [d.size(2), d.between(250, 600)]
    return [d.between(16, 70)] if d.flip(0.25) else d.shape()


def pair(d: Draw, t: DType) -> tuple[Array, Array]:
    shape = any_length(d)
    return d.tensor(t, d.narrowed(shape)), d.tensor(t, d.narrowed(shape))


def moderate(d: Draw, t: DType, shape: list[int]) -> Array:
    """Edge values for real numbers only: complex infinities differ from one library to the next."""
    return d.plain(t, shape) if t in COMPLEX else d.tensor(t, shape)


@cases("Neg Abs Floor Ceil Round Rint IsNan IsInf IsFinite Invert PopulationCount Conj Relu Relu6")
def exact_unary(d: Draw) -> Case:
    return Case(d.tensor(d.dtype(), any_length(d), -8, 8))


@cases("Square Sqrt Sign Reciprocal Inv", scale=1)
def rounding_unary(d: Draw) -> Case:
    return Case(moderate(d, d.dtype(), any_length(d)))


@cases("Add AddV2 Sub Maximum Minimum Less LessEqual Greater GreaterEqual", count=200)
def exact_binary(d: Draw) -> Case:
    return Case(*pair(d, d.dtype()))


@cases("BitwiseAnd BitwiseOr BitwiseXor LeftShift RightShift Mod TruncateMod FloorMod FloorDiv TruncateDiv")
def integral_binary(d: Draw) -> Case:
    t, shape = d.dtype(), any_length(d)
    x, y = d.tensor(t, d.narrowed(shape), -99, 99), d.tensor(t, d.narrowed(shape), -9, 40)
    return Case(x, np.where(y == 0, np.ones_like(y), y) if d.flip(0.8) else y)


@cases("Mul Div RealDiv SquaredDifference DivNoNan MulNoNan Xdivy", count=200, scale=1)
def rounding_binary(d: Draw) -> Case:
    t, shape = d.dtype(), any_length(d)
    x, y = moderate(d, t, d.narrowed(shape)), moderate(d, t, d.narrowed(shape))
    return Case(x, np.where(y == 0, np.ones_like(y), y) if t in INTEGERS and d.flip(0.8) else y)


@cases(
    "Add AddV2 Sub Mul Div FloorDiv FloorMod Maximum Minimum Less LessEqual Greater GreaterEqual Equal NotEqual",
    count=40,
)
def on_sizes(d: Draw) -> Case:
    """Small integer vectors, whose entries the shape functions follow."""
    t, shape = d.index_type(), d.shape(0, 1, most=3)
    return Case(d.plain(t, d.narrowed(shape), -1, 3), d.plain(t, d.narrowed(shape), -1, 2))


@cases("Equal NotEqual", count=200, damage=0.3)
def equality(d: Draw) -> Case:
    x, y = pair(d, d.dtype())
    return Case(x, x if d.flip(0.2) else y, incompatible_shape_error=d.flip())


@cases("ApproximateEqual")
def approximate_equality(d: Draw) -> Case:
    t, shape = d.dtype(), any_length(d)
    return Case(d.tensor(t, shape), d.tensor(t, shape), tolerance=d.pick(0, 0.5, 2.1))


@cases("LogicalAnd LogicalOr LogicalNot")
def logic(d: Draw) -> Case:
    return Case(*pair(d, BOOL)[: 1 if d.op == "LogicalNot" else 2])


@cases("ClipByValue", count=200)
def clip(d: Draw) -> Case:
    t, shape = d.dtype(), any_length(d)
    return Case(d.tensor(t, shape), d.tensor(t, d.pick([], shape), -4, 1), d.tensor(t, d.pick([], shape), -1, 4))


@cases("Complex")
def make_complex(d: Draw) -> Case:
    part, whole = d.pick((F32, C64), (F64, C128))
    return Case(*pair(d, part), Tout=whole)


@cases("Real Imag ComplexAbs Angle")
def complex_part(d: Draw) -> Case:
    part, whole = d.pick((F32, C64), (F64, C128))
    return Case((d.tensor if d.op in ("Real", "Imag") else d.plain)(whole, any_length(d)), Tout=part)


@cases(
    "Exp Expm1 Log Log1p Rsqrt Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh Erf Erfc Lgamma",
    "Elu Selu Softplus Softsign Sigmoid",
    ulps=8,
    scale=1,
)
def transcendental(d: Draw) -> Case:
    return Case(moderate(d, d.dtype(), any_length(d)))


@cases("Pow Atan2 Xlogy Xlog1py", count=150, scale=1)
def transcendental_of_two(d: Draw) -> Case:
    t = d.dtype()
    x, y = pair(d, t)
    return Case(x, np.abs(y) if t in INTEGERS and d.flip(0.8) else y)


@cases(
    "Digamma Erfinv Ndtri Dawsn Expint Spence FresnelCos FresnelSin BesselI0 BesselI0e BesselI1 BesselI1e",
    "BesselJ0 BesselJ1 BesselK0 BesselK0e BesselK1 BesselK1e BesselY0 BesselY1",
    count=5,
    values=False,
)
def special(d: Draw) -> Case:
    return Case(d.plain(d.dtype(), d.shape()))


@cases("Igamma Igammac IgammaGradA Polygamma Zeta NextAfter Betainc", count=15, values=False)
def special_of_several(d: Draw) -> Case:
    t, shape = d.dtype(), d.shape()
    return Case(*(d.plain(t, d.narrowed(shape), 1, 3) for _ in range(3 if d.op == "Betainc" else 2)))


@cases("Cross", count=10, values=False)
def cross(d: Draw) -> Case:
    t, shape = d.dtype(), [*d.shape(0, 2), 3]
    return Case(d.plain(t, shape), d.plain(t, shape))


@cases("LeakyRelu LeakyReluGrad")
def leaky(d: Draw) -> Case:
    t, shape = d.dtype(), any_length(d)
    operands = [d.tensor(t, shape) for _ in range(1 if d.op == "LeakyRelu" else 2)]
    return Case(*operands, alpha=d.pick(0.2, 0.01, 0, -0.5, 3))


@cases("ReluGrad Relu6Grad")
def step_gradient(d: Draw) -> Case:
    t, shape = d.dtype(), any_length(d)
    return Case(d.tensor(t, shape), d.tensor(t, shape, -4, 8))


@cases(
    "EluGrad SeluGrad SoftplusGrad SoftsignGrad TanhGrad SigmoidGrad SqrtGrad RsqrtGrad ReciprocalGrad InvGrad",
    count=60,
    scale=4,
)
def smooth_gradient(d: Draw) -> Case:
    t, shape = d.dtype(), any_length(d)
    return Case(d.plain(t, shape), d.plain(t, shape))


@cases("Cast", count=1500)
def cast(d: Draw) -> Case:
    types = [I32, I64] if d.flip(0.05) else [*NUMBERS, *FLOATS, BOOL]
    source, target = d.pick(*types), d.pick(*types)
    reach = d.pick(4, 120, 60000, 1e12 if source in INTEGERS else 1)
    return Case(d.tensor(source, any_length(d), d.pick(0, -reach), reach), DstT=target, Truncate=d.flip(0.1))


@cases("Bitcast", count=200)
def bitcast(d: Draw) -> Case:
    source, target = d.pick(*NUMBERS), d.pick(*NUMBERS)
    ratio = np.dtype(target).itemsize // np.dtype(source).itemsize
    return Case(d.tensor(source, d.shape(0, 2) + [ratio] * (ratio > 1)), type=target)


@cases("Select", count=250, damage=0.25)
def select(d: Draw) -> Case:
    t, shape = d.index_type() if d.flip(0.3) else d.dtype(), any_length(d)
    return Case(d.plain(BOOL, d.pick([], shape[:1], shape)), d.tensor(t, shape), d.tensor(t, shape))


@cases("SelectV2", count=250)
def select_broadcasting(d: Draw) -> Case:
    t, shape = d.index_type() if d.flip(0.3) else d.dtype(), any_length(d)
    return Case(d.plain(BOOL, d.narrowed(shape)), d.tensor(t, d.narrowed(shape)), d.tensor(t, d.narrowed(shape)))
