"""Measures how time and memory grow on graphs of awkward shapes, and the fixed costs. Needs no TensorFlow."""

import argparse
import fnmatch
import resource
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from shapes import SHAPES, listing
from timing import peak_bytes, print_header, print_row, time_command

SCHEMAS = Path(__file__).resolve().parents[2]
TURNS = 3
BOUND = 15
OUTPUT_BOUND = 3
USUAL_SIZE = 20_000
SIZES = {
    "constant_concat_chain": 50_000,
    "large_constant_chain": 100_000,
    "shared_weight_scales": 1_000,
    "nested_single_trip_loops": 400,
    "nested_*": 2_000,
    "*_large_constants": 2_000,
    "nearly_equal_constants": 2_000,
}


def write_model(graphopt: str, name: str, size: int, path: Path) -> Path:
    subprocess.run([graphopt, "-", "-qO0", "-o", path], input=listing(name, size), text=True, check=True)
    return path


def cpu_seconds(command: list[str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(command: list[str], models: list[Path]) -> list[tuple[float, int, int]]:
    """The least seconds, the peak bytes and the output's bytes. The runs take turns, so a slow spell hits all alike."""
    commands = [[*command, str(model), "-q", "-o", f"{model}.out"] for model in models]
    turns = [[cpu_seconds(each) for each in commands] for _ in range(TURNS)]
    return [(min(times), peak_bytes(each), Path(each[-1]).stat().st_size) for times, each in zip(zip(*turns), commands)]


def print_growth(graphopt: str, flags: list[str], folder: Path, only: str) -> bool:
    """Whether every shape costs at most BOUND times as much at ten times the size, and gives a file in proportion."""
    print_header("Shape", "Size", "Seconds", "Peak MiB", "Output / input", "Time", "Memory")
    beyond = []
    names = fnmatch.filter(SHAPES, only)
    for name in names:
        size = next((size for pattern, size in SIZES.items() if fnmatch.fnmatch(name, pattern)), USUAL_SIZE)
        models = [write_model(graphopt, name, count, folder / f"{count}.pb") for count in (size // 10, size)]
        small, large = measure([graphopt, *flags], models)
        growth = [after / before for before, after in zip(small[:2], large[:2])]
        share = large[2] / models[1].stat().st_size
        print_row(
            name,
            f"{size:,}",
            f"{large[0]:.3f}",
            f"{large[1] / 2**20:.0f}",
            f"{share:.2f}",
            *(f"{each:.1f}x" for each in growth),
        )
        beyond += [name] * (max(growth) > BOUND or share > OUTPUT_BOUND)
    print(f"\n{len(names) - len(beyond)} of {len(names)} shapes are within the bounds", *beyond)
    return not beyond


def print_fixed_costs(graphopt: str, folder: Path) -> None:
    tiny, target = folder / "tiny.pb", folder / "out.pb"
    subprocess.run([graphopt, "-", "-qO0", "-o", tiny], input=b"x = Placeholder() dtype=f32\ny = Neg(x)", check=True)
    ours = time_command([graphopt, tiny, "-q", "-o", target], target, 301)
    nothing = time_command(["/bin/true"], None, 301)
    print(f"\nA two-node graph: {ours * 1e3:.2f} ms, which is {ours / nothing:.1f}x the time of `true`")

    text = write_model(graphopt, "sequential_loops", 10_000, folder / "loops.pbtxt")
    ours = time_command([graphopt, text, "-qO0", "-o", target], target)
    encode = 'protoc -I "$1" --encode=tf.GraphDef proto/graph.proto < "$2" > "$3"'
    theirs = time_command(["sh", "-c", encode, "sh", SCHEMAS, text, target], target)
    print(f"{text.stat().st_size / 2**20:.0f} MiB of text to binary: {ours:.2f} s; protoc takes {theirs:.2f} s")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graphopt")
    parser.add_argument("--only", default="*", help="a pattern for the names of the shapes")
    parser.add_argument("--flags", default="", help="more options for graphopt, such as -O3")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        is_linear = print_growth(arguments.graphopt, shlex.split(arguments.flags), Path(scratch), arguments.only)
        if arguments.only == "*":
            print_fixed_costs(arguments.graphopt, Path(scratch))
    return int(not is_linear)


if __name__ == "__main__":
    sys.exit(main())
