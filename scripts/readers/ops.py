"""Trials of one op each, from the conformance cases, with ordinary values and types."""

import importlib
import pkgutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from conformance import families
from conformance.draw import Draw, Generator, Shape, cpu_types
from conformance.dtypes import ALL, BOOL, F32, FLOATS, I32, I64, U8, Array, DType, type_number
from conformance.node import Call, graph_of, make_call, tensor_proto
from conformance.oracle import Verdict, ask, run

from .trial import Trial


class PlainDraw(Draw):
    def __init__(self, op: str, seed: str, common: list[DType]) -> None:
        super().__init__(op, seed)
        self.common = common

    def dtype(self, among: Sequence[DType] = ALL, attr: str = "T") -> DType:
        usual = [dtype for dtype in self.common if dtype in among and dtype in cpu_types(self.op, attr)]
        return self.pick(*usual) if usual else super().dtype(among, attr)

    def index_type(self) -> DType:
        return self.pick(*(dtype for dtype in [I32, *self.common] if dtype in (I32, I64)))

    def size(self, most: int = 4) -> int:
        return self.between(1, most)

    def shape(self, least_rank: int = 0, most_rank: int | None = None, most: int = 4) -> list[int]:
        most_rank = least_rank or 4 if most_rank is None else most_rank
        return super().shape(min(max(least_rank, 2 - self.flip(0.15)), most_rank), most_rank, most)

    def tensor(self, dtype: DType, shape: Shape = (), low: float = -4, high: float = 4) -> Array:
        return self.plain(dtype, shape, low, high)

    summable = tensor


def trial_of(name: str, d: Draw, call: Call, results: list[tuple[int, Array]], scratch: Path) -> Trial:
    """The largest input is fed, and now and then another float. An Identity takes each result."""
    graph = graph_of(call, declares_shapes=True)
    largest = max(call.inputs, key=lambda array: (array.dtype in FLOATS, array.size))
    feeds = {}
    for node, array in zip(graph.node, call.inputs):
        if array is largest or (array.dtype == largest.dtype and array.ndim == largest.ndim > 1 and d.flip(0.4)):
            feeds[f"{node.name}:0"] = array
            continue
        node.op = "Const"
        del node.attr["shape"]
        node.attr["value"].tensor.CopyFrom(tensor_proto(array))
        if array.size == 1 and array.dtype == I32:  # As TensorFlow's Python writes it.
            node.attr["value"].tensor.ClearField("tensor_content")
            node.attr["value"].tensor.int_val.append(array.item())
    for index, (_, array) in enumerate(results):
        source = f"op:{index}".removesuffix(":0")
        graph.node.add(name=f"out{index}", op="Identity", input=[source]).attr["T"].type = type_number(array.dtype)
    (model := scratch / f"{name}.pb").write_bytes(graph.SerializeToString())
    return Trial(name, model, feeds, {f"out{index}:0": array for index, (_, array) in enumerate(results)})


def is_ordinary(array: Array) -> bool:
    return array.size > 0 and (array.dtype.kind != "f" or bool(np.isfinite(array).all()))


def trials(count: int, seed: int, only_floats: bool, scratch: Path, wants: Any) -> Iterator[Trial]:
    common = [F32] if only_floats else [F32] * 5 + [I32] * 2 + [I64, BOOL, U8]
    for family in pkgutil.iter_modules(families.__path__):
        module = importlib.import_module(f"{families.__name__}.{family.name}")
        drawn = []
        for label, generator in vars(module).items():
            for op in filter(wants, generator.ops) if isinstance(generator, Generator) and generator.values else []:
                for index in range(2 * count):
                    d = PlainDraw(op, f"{seed} {label} {op} {index}", common)
                    case = generator.function(d)
                    if case.inputs and not case.stand_in and not case.ignored_outputs:
                        drawn.append((f"{op}-{label}-{index}", d, make_call(op, case)))
        made: dict[str, int] = {}
        for (name, d, call), answer in zip(drawn, ask(run, [call for _, _, call in drawn])):
            arrays, kind = [*call.inputs, *(array for _, array in answer.outputs)], name.rpartition("-")[0]
            is_usable = answer.verdict == Verdict.RAN and call.inputs and answer.outputs
            if is_usable and all(map(is_ordinary, arrays)) and made.get(kind, 0) < count:
                made[kind] = made.get(kind, 0) + 1
                yield trial_of(name, d, call, answer.outputs, scratch)
