"""Measures how many seeded single-node faults `graphopt verify` catches.

A fault changes one op, one constant or one edge. It counts if it changes TensorFlow's result on feeds that
this script draws for itself. Each argument is MODEL:OUTPUT.
"""

import argparse
import copy
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow_oracle import Values, difference, open_session, read_graph

INTERCHANGEABLE = [
    ["Add", "AddV2", "Sub", "Mul", "Maximum", "Minimum", "RealDiv"],
    ["Identity", "Neg", "Relu", "Relu6", "Tanh", "Sigmoid", "Rsqrt", "Sqrt", "Floor", "Softmax", "Exp"],
    ["Less", "LessEqual", "Greater", "GreaterEqual"],
    ["Sum", "Mean", "Max"],
    ["MaxPool", "AvgPool"],
]
FEED_SETS = 8
REQUIRED_SHARE = 0.95


def draw_feeds(graph: Any, numbers: Any) -> Values:
    feeds = {}
    for node in graph.node:
        if node.op.startswith("Placeholder"):
            dtype = tf.as_dtype(node.attr["dtype"].type)
            shape = [dim.size if dim.size >= 0 else 2 for dim in node.attr["shape"].shape.dim]
            limit = 2 if dtype.is_bool else 6
            drawn = numbers.uniform(-1, 1, shape) if dtype.is_floating else numbers.integers(0, limit, shape)
            feeds[f"{node.name}:0"] = np.asarray(drawn).astype(dtype.as_numpy_dtype)
    return feeds


def play(graph: Any, output: str, feed_sets: list[Values]) -> list[Any]:
    """Equal seeds make random ops comparable."""
    seeded = copy.deepcopy(graph)
    for node in seeded.node:
        if node.op.startswith("Random"):
            node.attr["seed"].i = 1
    limit = tf.compat.v1.RunOptions(timeout_in_ms=2000)
    with open_session(seeded) as session:
        return [session.run(f"{output}:0", feeds, options=limit) for feeds in feed_sets]


def add_fault(graph: Any, chooser: random.Random) -> str | None:
    """Says what it changed; None if the node that it chose offers no such fault."""
    index = chooser.randrange(len(graph.node))
    node, kind = graph.node[index], chooser.choice(["op", "constant", "edge"])
    family = next((ops for ops in INTERCHANGEABLE if node.op in ops), None)
    if kind == "op" and family:
        node.op = chooser.choice([op for op in family if op != node.op])
        node.attr.pop("explicit_paddings", None)  # AvgPool has none.
    elif kind == "constant" and node.op == "Const" and node.attr["dtype"].type != tf.string.as_datatype_enum:
        value = np.array(tf.make_ndarray(node.attr["value"].tensor))
        if not value.size:
            return None
        position = chooser.randrange(value.size)
        value.flat[position] = not value.flat[position] if value.dtype == bool else value.flat[position] + 1
        node.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(value))
    elif kind == "edge" and node.input and index > 0:
        position = chooser.randrange(len(node.input))
        nearby = graph.node[chooser.randrange(max(0, index - 12), index)]
        node.input[position] = ("^" if node.input[position].startswith("^") else "") + nearby.name
    else:
        return None
    return f"{kind} of {node.name}"


def may_not_end(graph: Any, output: str, feed_sets: list[Values], program: str, path: Path) -> bool:
    """TensorFlow cannot be stopped in an endless loop, so such a fault is left out."""
    if all(node.op != "NextIteration" for node in graph.node):
        return False
    for feeds in feed_sets:
        command = [program, "run", str(path), f"--outputs={output}", "--max-steps=20000"]
        for index, (name, value) in enumerate(feeds.items()):
            np.save(path.with_name(f"{index}.npy"), value)
            command.append(f"--feed={name}={path.with_name(f'{index}.npy')}")
        if subprocess.run(command, capture_output=True, check=False).returncode != 0:
            return True
    return False


def measure(model: str, output: str, program: str, wanted: int, scratch: Path) -> tuple[int, int]:
    """Faults caught, and faults that count."""
    original, faulty = scratch / "original.pb", scratch / "faulty.pb"
    subprocess.run([program, model, "-o", str(original), "-O0", "--quiet"], check=True)
    graph = read_graph(original)
    chooser, numbers = random.Random(0), np.random.default_rng(0)
    feed_sets = [draw_feeds(graph, numbers) for _ in range(FEED_SETS)]
    expected = play(graph, output, feed_sets)
    tried: set[bytes] = set()
    caught = counted = 0
    for _ in range(40 * wanted):
        changed = copy.deepcopy(graph)
        fault = add_fault(changed, chooser)
        encoded = changed.SerializeToString(deterministic=True)
        if counted == wanted or not fault or encoded in tried:
            continue
        tried.add(encoded)
        faulty.write_bytes(encoded)
        try:
            if may_not_end(changed, output, feed_sets, program, faulty):
                continue
            found = play(changed, output, feed_sets)
        except (tf.errors.OpError, ValueError):
            continue  # Any use of the model would show this one.
        if not any(difference(want, got) for want, got in zip(expected, found, strict=True)):
            continue
        command = [program, "verify", str(original), str(faulty), f"--outputs={output}"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        counted += 1
        caught += done.returncode == 1
        if done.returncode != 1:
            print(f"missed in {model}: the {fault} (exit status {done.returncode}) {done.stderr.strip()}", flush=True)
    return caught, counted


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", metavar="MODEL:OUTPUT")
    parser.add_argument("--graphopt", default="build/graphopt")
    parser.add_argument("--faults", type=int, default=100, help="at most this many for each model")
    args = parser.parse_args()
    all_caught = all_counted = 0
    for argument in args.models:
        model, output = argument.split(":")
        with tempfile.TemporaryDirectory() as scratch:
            caught, counted = measure(model, output, args.graphopt, args.faults, Path(scratch))
        print(f"{model}: {caught} of {counted}", flush=True)
        all_caught, all_counted = all_caught + caught, all_counted + counted
    print(f"{all_caught} of {all_counted} faults caught")
    return int(all_counted == 0 or all_caught < REQUIRED_SHARE * all_counted)


if __name__ == "__main__":
    sys.exit(main())
