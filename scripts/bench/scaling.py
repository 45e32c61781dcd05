"""Measures how time and memory grow on graphs of awkward shapes, and the fixed costs. Needs no TensorFlow."""

import argparse
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from timing import peak_bytes, print_header, print_row, time_command

Lines = Iterator[str]
PRELUDE = """\
versions { producer: 1000 }
x = Placeholder() dtype=f32 shape=[4]
n = Placeholder() dtype=i32 shape=[]
zero = Const() value=i32[]{0}
"""
TURNS = 11
SCHEMAS = Path(__file__).resolve().parents[2]


def many_consumers(size: int) -> Lines:
    yield "shared = Identity(x)\nsum0 = Neg(x)"
    for i in range(size):
        yield f"sum{i + 1} = Atan2(sum{i}, shared)"
    yield f"out = Identity(sum{size})"


def wide_sum(size: int) -> Lines:
    for i in range(size):
        yield f"c{i} = Const() value=f32[]{{{i + 2}}}\nm{i} = Mul(x, c{i})\nt{i} = Identity(m{i})"
    yield f"out = AddN({', '.join(f't{i}' for i in range(size))})"


def loop_head(name: str, start: str, count: str, limit: str, invariant: str) -> str:
    frame = f'frame_name="{name}"'
    return f"""\
{name}/i0 = Enter({count}) {frame}
{name}/s0 = Enter({start}) {frame}
{name}/n = Enter({limit}) {frame} is_constant=true
{name}/x = Enter({invariant}) {frame} is_constant=true
{name}/i = Merge({name}/i0, {name}/i1)
{name}/s = Merge({name}/s0, {name}/s1)
{name}/less = Less({name}/i, {name}/n)
{name}/cond = LoopCond({name}/less)
{name}/iw = Switch({name}/i, {name}/cond)
{name}/sw = Switch({name}/s, {name}/cond)
{name}/pivot = Identity({name}/iw:1)
{name}/zero = Const(^{name}/pivot) value=i32[]{{0}}
{name}/one = Const(^{name}/pivot) value=i32[]{{1}}
{name}/inc = AddV2({name}/pivot, {name}/one)
{name}/i1 = NextIteration({name}/inc)"""


def loop_tail(name: str, value: str) -> str:
    return f"""\
{name}/exp = Exp({name}/x, ^{name}/pivot)
{name}/step = Mul({value}, {name}/exp)
{name}/s1 = NextIteration({name}/step)
{name}/out = Exit({name}/sw)"""


def sibling_loops(size: int) -> Lines:
    for i in range(size):
        yield loop_head(f"l{i}", f"l{i - 1}/out" if i else "x", "zero", "n", "x")
        yield loop_tail(f"l{i}", f"l{i}/sw:1")
    yield f"out = Identity(l{size - 1}/out)"


def nested_loops(size: int) -> Lines:
    yield loop_head("l0", "x", "zero", "n", "x")
    for i in range(1, size):
        yield loop_head(f"l{i}", *(f"l{i - 1}/{part}" for part in ("sw:1", "zero", "n", "x")))
    for i in reversed(range(size)):
        yield loop_tail(f"l{i}", f"l{i + 1}/out" if i + 1 < size else f"l{i}/sw:1")
    yield "out = Identity(l0/out)"


def cascading_conds(size: int) -> Lines:
    yield "p0 = Const() value=bool[]{true}\nv0 = Neg(x)"
    for i in range(size):
        yield f"s{i} = Switch(v{i}, p{i})\nf{i} = Cos(s{i})\nt{i} = Sin(s{i}:1)\nv{i + 1} = Merge(f{i}, t{i})"
        yield f"yes{i} = Const(^t{i}) value=bool[]{{true}}\nno{i} = IsNan(all{i})\nall{i} = Sum(f{i}, zero)"
        yield f"p{i + 1} = Merge(no{i}, yes{i})"
    yield f"out = Identity(v{size})"


def many_functions(size: int) -> Lines:
    yield "v0 = Neg(x)"
    for i in range(size):
        yield f"function f{i}(a: f32) -> (r: f32) {{\nc = Const() value=f32[]{{{i + 2}}}\nm = Atan2(a, c)"
        yield f"return r = m\n}}\nv{i + 1} = PartitionedCall(v{i}) Tout=[f32] f=&f{i}"
    yield f"out = Identity(v{size})"


def control_chains(size: int) -> Lines:
    yield 'v = VarHandleOp() dtype=f32 shape=[4] shared_name="v"\ng0 = NoOp()\nw0 = AssignVariableOp(v, x)'
    for i in range(1, size + 1):
        yield f"g{i} = NoOp(^g{i - 1}, ^w{i - 1})\nw{i} = AssignAddVariableOp(v, x, ^g{i}, ^w{i // 2})"
    yield f"out = Neg(x, ^w{size})"


SHAPES: dict[str, tuple[Callable[[int], Lines], int]] = {
    "consumers of one node": (many_consumers, 100_000),
    "inputs of one AddN": (wide_sum, 100_000),
    "sibling loops": (sibling_loops, 10_000),
    "nested loops": (nested_loops, 100),
    "conds that decide the next": (cascading_conds, 100_000),
    "functions": (many_functions, 10_000),
    "links of control chains": (control_chains, 100_000),
}


def write_model(graphopt: str, lines: Lines, path: Path) -> Path:
    listing = PRELUDE + "\n".join(lines)
    subprocess.run([graphopt, "-", "-qO0", "-o", path], input=listing, text=True, check=True)
    return path


def measure(graphopt: str, models: list[Path]) -> list[tuple[float, int]]:
    """Median seconds and peak bytes of each. The runs take turns, so that a slow spell hits all models alike."""
    target = models[0].with_name("out.pb")
    commands = [[graphopt, str(model), "-q", "-o", str(target), "--outputs=out"] for model in models]
    turns = [[time_command(command, target, 1) for command in commands] for _ in range(TURNS)]
    return [(statistics.median(times), peak_bytes(command)) for times, command in zip(zip(*turns), commands)]


def print_growth(graphopt: str, folder: Path, only: str) -> None:
    print_header("Shape", "Seconds", "Peak MiB", "Time against a tenth", "Memory against a tenth")
    for name, (build, size) in SHAPES.items():
        if only not in name:
            continue
        counts = (size // 10, size)
        models = [write_model(graphopt, build(count), folder / f"{build.__name__}_{count}.pb") for count in counts]
        small, large = measure(graphopt, models)
        growth = (f"{after / before:.1f}x" for before, after in zip(small, large))
        print_row(f"{size:,} {name}", f"{large[0]:.3f}", f"{large[1] / 2**20:.0f}", *growth)


def print_fixed_costs(graphopt: str, folder: Path) -> None:
    tiny, target = folder / "tiny.pb", folder / "out.pb"
    subprocess.run([graphopt, "-", "-qO0", "-o", tiny], input=b"x = Placeholder() dtype=f32\ny = Neg(x)", check=True)
    ours = time_command([graphopt, tiny, "-q", "-o", target], target, 301)
    nothing = time_command(["/bin/true"], None, 301)
    print(f"\nA two-node graph: {ours * 1e3:.2f} ms, which is {ours / nothing:.1f}x the time of `true`")

    text = write_model(graphopt, sibling_loops(10_000), folder / "loops.pbtxt")
    ours = time_command([graphopt, text, "-qO0", "-o", target], target)
    encode = 'protoc -I "$1" --encode=tf.GraphDef proto/graph.proto < "$2" > "$3"'
    theirs = time_command(["sh", "-c", encode, "sh", SCHEMAS, text, target], target)
    print(f"{text.stat().st_size / 2**20:.0f} MiB of text to binary: {ours:.2f} s; protoc takes {theirs:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graphopt")
    parser.add_argument("--only", default="", help="a word of the shapes to measure")
    parser.add_argument("--keep", type=Path, help="write the models to this folder")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        print_growth(arguments.graphopt, folder, arguments.only)
        if not arguments.only:
            print_fixed_costs(arguments.graphopt, folder)


if __name__ == "__main__":
    main()
