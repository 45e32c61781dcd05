"""Measures how many seeded single-node faults `graphopt verify` catches.

A fault changes one op, one constant or one edge. It counts if it changes TensorFlow's result on feeds that
this script draws for itself. Each argument is MODEL:OUTPUT, or a SavedModel with feeds beside it in MODEL.npz,
under the keys SET/INPUT. That is frozen first.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow_oracle import BareGraph, Values, difference, read_graph

INTERCHANGEABLE = [
    ["Add", "AddV2", "Sub", "Mul", "Maximum", "Minimum", "RealDiv"],
    ["Identity", "Neg", "Relu", "Relu6", "Tanh", "Sigmoid", "Rsqrt", "Sqrt", "Floor", "Softmax", "Exp"],
    ["Less", "LessEqual", "Greater", "GreaterEqual"],
    ["Sum", "Mean", "Max"],
    ["MaxPool", "AvgPool"],
]
FEED_SETS = 8
REQUIRED_SHARE = 0.99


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


def play(encoded: bytes, outputs: list[str], feed_sets: list[Values]) -> list[Any]:
    """Each set gets a new session, so that an unused draw of a random op does not move the later ones."""
    graph = BareGraph(encoded)
    values: list[Any] = []
    for feeds in feed_sets:
        with graph.session(False) as run:
            values += run(feeds, outputs, []).values()
    return values


def add_fault(node: Any, earlier: list[Any], chooser: random.Random) -> str | None:
    """Says what it changed; None if the node offers no fault of the kind that it chose."""
    kind = chooser.choice(["op", "constant", "edge"])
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
    elif kind == "edge" and node.input and earlier:
        position, other = chooser.randrange(len(node.input)), chooser.choice(earlier)
        if node.input[position].count(":") == 2:  # In a function, only an edge tells what an output is called.
            node.input[position] = chooser.choice(other.input or node.input)
        else:
            node.input[position] = ("^" if node.input[position].startswith("^") else "") + other.name
    else:
        return None
    return f"{kind} of {node.name}"


class Subject:
    """A model as a GraphDef, with its outputs and the feeds by which faults count."""

    def __init__(self, argument: str, program: str, scratch: Path) -> None:
        model, _, output = argument.partition(":")
        self.program, self.original, self.faulty = program, scratch / "original.pb", scratch / "faulty.pb"
        options = ["-O0", f"--outputs={output}"] if output else ["-O1", "--freeze", "--signature-names"]
        command = [program, model, "-o", str(self.original), "--quiet", f"--report={scratch / 'report'}", *options]
        subprocess.run(command, check=True)
        names = json.loads((scratch / "report").read_text())["outputs"]
        self.outputs = [name if ":" in name else f"{name}:0" for name in names]
        self.graph = read_graph(self.original)
        self.scopes = [list(self.graph.node), *(list(each.node_def) for each in self.graph.library.function)]
        for node in (node for nodes in self.scopes for node in nodes if node.op.startswith("Random")):
            node.attr["seed"].i = 1  # Equal seeds make random ops comparable.
        self.original.write_bytes(self.graph.SerializeToString(deterministic=True))
        numbers = np.random.default_rng(0)
        self.feed_sets = [draw_feeds(self.graph, numbers) for _ in range(FEED_SETS if output else 0)]
        if not output:
            sets: dict[str, Values] = {}
            for key, value in np.load(f"{model}.npz").items():
                sets.setdefault(key.split("/")[0], {})[f"{key.split('/')[1]}:0"] = value
            self.feed_sets = list(sets.values())

    def may_not_end(self) -> bool:
        """TensorFlow cannot be stopped in an endless loop, so such a fault is left out."""
        if not any(node.op.endswith(("NextIteration", "While")) for nodes in self.scopes for node in nodes):
            return False
        for feeds in self.feed_sets:
            np.savez(path := self.faulty.with_suffix(".npz"), **feeds)
            command = [self.program, "run", str(self.faulty), f"--outputs={','.join(self.outputs)}"]
            if subprocess.run([*command, f"--feeds={path}", "--max-steps=200000"], capture_output=True).returncode:
                return True
        return False

    def faults(self, tries: int) -> Iterator[str]:
        """Leaves in `faulty` each one that changes TensorFlow's result."""
        expected, chooser = play(self.original.read_bytes(), self.outputs, self.feed_sets), random.Random(0)
        places = [(nodes, index) for nodes in self.scopes for index in range(len(nodes))]
        tried = set()
        for nodes, index in chooser.choices(places, k=tries):
            node, sound = nodes[index], nodes[index].SerializeToString(deterministic=True)
            fault = add_fault(node, nodes[max(0, index - 12) : index], chooser)
            changed = node.SerializeToString(deterministic=True)
            if not fault or changed == sound or hash(changed) in tried:
                node.ParseFromString(sound)
                continue
            tried.add(hash(changed))
            self.faulty.write_bytes(encoded := self.graph.SerializeToString(deterministic=True))
            node.ParseFromString(sound)
            try:
                found = expected if self.may_not_end() else play(encoded, self.outputs, self.feed_sets)
            except (tf.errors.OpError, ValueError):
                continue  # Any use of the model would show this one.
            if any(difference(want, got) for want, got in zip(expected, found, strict=True)):
                yield fault

    def is_caught(self, fault: str) -> bool:
        command = [self.program, "verify", str(self.original), str(self.faulty), f"--outputs={','.join(self.outputs)}"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode != 1:
            print(f"missed: the {fault} (exit status {done.returncode}) {done.stderr.strip()}", flush=True)
        return done.returncode == 1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", metavar="MODEL[:OUTPUT]")
    parser.add_argument("--graphopt", default="build/graphopt")
    parser.add_argument("--faults", type=int, default=100, help="at most this many for each model")
    args = parser.parse_args()
    all_caught = all_counted = 0
    for argument in args.models:
        with tempfile.TemporaryDirectory() as scratch:
            subject = Subject(argument, args.graphopt, Path(scratch))
            verdicts = [subject.is_caught(fault) for fault in islice(subject.faults(40 * args.faults), args.faults)]
        caught, counted = sum(verdicts), len(verdicts)
        print(f"{argument}: {caught} of {counted}", flush=True)
        all_caught, all_counted = all_caught + caught, all_counted + counted
    print(f"{all_caught} of {all_counted} faults caught")
    return int(all_counted == 0 or all_caught < REQUIRED_SHARE * all_counted)


if __name__ == "__main__":
    sys.exit(main())
