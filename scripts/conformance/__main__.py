"""Draws cases, has TensorFlow answer them, and writes one file for each family."""

import argparse
import dataclasses
import importlib
import pkgutil
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from . import families, record
from .draw import Draw, Generator
from .node import damaged, make_call
from .oracle import Answer, Question, Verdict, ask, only_import, run
from .record import Drawn

IMPORT_CASES = 40
IMPORT_DAMAGE = 0.7
# Their rows state only part of what the importer demands.
PARTLY_STATED = """CombinedNonMaxSuppression RaggedTensorToSparse SparseBincount RaggedBincount SparseSlice
    Conv2DBackpropInput Conv3D Conv3DBackpropFilterV2 MaxPoolV2 QuantizeV2
    DepthwiseConv2dNativeBackpropInput Einsum MatrixDiagPartV2
    MatrixDiagPartV3 MatrixDiagV2 MatrixDiagV3 MatrixSetDiagV2 MatrixSetDiagV3 MatrixSolve MatrixSolveLs RaggedGather
    RaggedTensorToTensor SparseFillEmptyRows SparseTensorDenseMatMul UniqueV2 UniqueWithCountsV2"""


def draw_case(generator: Generator, op: str, seed: str) -> Drawn:
    d = Draw(op, seed)
    case = generator.function(d)
    call = make_call(op, case)
    if call.inputs and not case.stand_in and d.flip(generator.damage):
        index = d.between(0, len(call.inputs) - 1)
        call.inputs[index] = damaged(d, call.inputs[index])
    return Drawn(case, call, case.tolerance or generator.tolerance, generator.values)


def draw_family(family: str, ops: list[str], seed: int, for_import: bool) -> Iterator[Drawn]:
    """The generators take turns, so that the first cases of an op are a fair sample."""
    module = importlib.import_module(f"{families.__name__}.{family}")
    generators = {name: value for name, value in vars(module).items() if isinstance(value, Generator)}
    if for_import:
        generators = {
            name: dataclasses.replace(generator, count=min(generator.count, IMPORT_CASES), damage=IMPORT_DAMAGE)
            for name, generator in generators.items()
        }
    for index in range(max((generator.count for generator in generators.values()), default=0)):
        for name, generator in generators.items():
            for op in generator.ops:
                is_left_out = for_import and op in PARTLY_STATED.split()
                if index < generator.count and (not ops or op in ops) and not is_left_out:
                    yield draw_case(generator, op, f"{seed} {name} {op} {index}")


def answer_family(question: Question, drawn: list[Drawn]) -> dict[str, list[tuple[Drawn, Answer]]]:
    calls = [
        make_call(each.call.node.op, each.case.stand_in) if each.case.stand_in and question is run else each.call
        for each in drawn
    ]
    by_op = defaultdict(list)
    for each, answer in zip(drawn, ask(question, calls), strict=True):
        by_op[each.call.node.op].append((each, answer))
    for op, answered in by_op.items():
        if question is run and not any(answer.verdict == Verdict.RAN for _, answer in answered):
            print(f"conformance: TensorFlow ran no case of {op}: {answered[0][1].message}", file=sys.stderr)
    return by_op


def comma_list(text: str) -> list[str]:
    return text.replace(",", " ").split()


def main() -> None:
    known = [module.name for module in pkgutil.iter_modules(families.__path__)]
    parser = argparse.ArgumentParser(prog="conformance", description=__doc__)
    parser.add_argument("out", type=Path, help="the folder for all cases")
    parser.add_argument("--subset", type=Path, help="a folder for a small sample of them")
    parser.add_argument("--family", type=comma_list, default=[], help=f"some of: {', '.join(known)}")
    parser.add_argument("--op", type=comma_list, default=[], help="only these ops")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--imports", action="store_true", help="ask the importer instead of the kernels")
    arguments = parser.parse_args()
    if unknown := set(arguments.family) - set(known):
        parser.error(f"no such family: {', '.join(sorted(unknown))}")
    if arguments.subset and arguments.op:
        parser.error("a subset is recorded for whole families")

    arguments.out.mkdir(parents=True, exist_ok=True)
    for family in arguments.family or known:
        drawn = list(draw_family(family, arguments.op, arguments.seed, arguments.imports))
        if not drawn:
            continue
        print(f"conformance: running {len(drawn)} cases of {family} in TensorFlow", file=sys.stderr)
        by_op = answer_family(only_import if arguments.imports else run, drawn).values()
        name = f"{family}.imports.cases" if arguments.imports else f"{family}.cases"
        encoded = (record.encode(each, answer, with_message=True) for answered in by_op for each, answer in answered)
        (arguments.out / name).write_bytes(b"".join(encoded))
        if arguments.subset:
            subset = record.import_subset if arguments.imports else record.subset
            (arguments.subset / name).write_bytes(b"".join(map(subset, by_op)))


if __name__ == "__main__":
    main()
