"""Fused LSTM and GRU cells."""

from ..case import Case
from ..draw import Draw, cases


@cases("LSTMBlockCell BlockLSTM BlockLSTMV2", scale=4)
def lstm(d: Draw) -> Case:
    t, (batch, inputs, units), time = (
        d.dtype(),
        d.shape(3, most=3),
        [d.between(1, 3)] if d.op.startswith("Block") else [],
    )
    shapes = [[*time, batch, inputs], *[[batch, units]] * 2, [inputs + units, 4 * units], *[[units]] * 3, [4 * units]]
    length = [d.between(0, steps) if d.flip(0.2) else steps for steps in time]
    attrs = {"cell_clip": d.pick(-1, 0, 0.5, 3), "use_peephole": d.flip()}
    if "V2" not in d.op:
        attrs["forget_bias"] = d.pick(0, 1)
    case = Case(*length, *(d.summable(t, shape, -1, 1) for shape in shapes), **attrs)
    # Past the length, only the state and h are defined. Damage may shorten it, so they are what is compared.
    return case.ignoring(0, 2, 3, 4, 5) if time else case


@cases("GRUBlockCell", scale=4)
def gru(d: Draw) -> Case:
    t, (batch, inputs, units) = d.dtype(), d.shape(3, most=3)
    depth = inputs + units
    shapes = [[batch, inputs], [batch, units], [depth, 2 * units], [depth, units], [2 * units], [units]]
    return Case(*(d.summable(t, shape, -1, 1) for shape in shapes))
