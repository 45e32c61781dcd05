"""Random programs built with TensorFlow's own API: nested conds, loops and TensorArrays, with gradients.

Each is optimized at -O1 and -O2 for a random choice of its results, and TensorFlow compares the outcomes.
"""

import argparse
import collections
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow_oracle import Values, difference, open_session, read_graph

v1 = tf.compat.v1
WIDTH = 3


class Builder:
    """Every tensor that it passes around is float32 [batch, WIDTH], and stays of a modest size."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.x = v1.placeholder(tf.float32, [self.random.choice([None, 2]), WIDTH], name="x")
        self.weights = v1.placeholder(tf.float32, [WIDTH, WIDTH], name="weights")
        self.count = v1.placeholder(tf.int32, [], name="count")
        self.flag = v1.placeholder(tf.bool, [], name="flag")

    def constant(self, shape: list[int]) -> Any:
        values = [self.random.choice([0.0, 1.0, 1.0, -0.5, 0.25]) for _ in range(int(np.prod(shape)))]
        return tf.constant(values, shape=shape)

    def predicate(self) -> Any:
        choices: list[Callable[[], Any]] = [
            lambda: self.flag,
            lambda: self.count > 1,
            lambda: tf.constant(self.random.random() < 0.5),
            lambda: tf.shape(self.x)[1] > 2,
        ]
        return self.random.choice(choices)()

    def trips(self, least: int) -> Any:
        return self.count + least if self.random.random() < 0.5 else tf.constant(least + self.random.randrange(3))

    def conditional(self, seen: list[Any], depth: int) -> Any:
        return v1.cond(self.predicate(), lambda: self.block(seen, depth), lambda: self.block(seen, depth))

    def loop(self, seen: list[Any], depth: int) -> Any:
        trips = self.trips(0)

        def body(i: Any, value: Any, kept: Any) -> list[Any]:
            return [i + 1, tf.ensure_shape(self.block([*seen, kept, value], depth), self.x.shape), kept]

        return v1.while_loop(lambda i, *_: i < trips, body, [0, tf.ensure_shape(seen[-1], self.x.shape), self.x])[1]

    def scan(self, seen: list[Any], depth: int) -> Any:
        def step(total: Any, row: Any) -> Any:
            return tf.ensure_shape(self.block([*seen, row, total], depth), self.x.shape)

        rows = tf.tile(seen[-1][tf.newaxis], [self.trips(1), 1, 1])
        steps = tf.scan(step, rows, tf.ensure_shape(self.random.choice(seen), self.x.shape))
        return steps[-1] if self.random.random() < 0.5 else tf.reduce_mean(steps, 0)

    def layer(self, seen: list[Any]) -> Any:
        value, other = seen[-1], self.random.choice(seen)
        choices: list[Callable[[], Any]] = [
            lambda: tf.tanh(value @ self.weights),
            lambda: tf.tanh(value @ tf.sin(self.weights)),
            lambda: tf.sigmoid(value @ self.constant([WIDTH, WIDTH]) * self.constant([WIDTH])),
            lambda: value * self.constant(self.random.choice([[], [WIDTH], [1, 1]])),
            lambda: tf.tanh(value * other),
            lambda: (value + other) * 0.5,
            lambda: value - self.constant([WIDTH]),
            lambda: tf.reshape(tf.reshape(value, [-1]), tf.shape(other)),
            lambda: tf.concat(tf.split(value, [1, WIDTH - 1], 1)[::-1], 1),
            lambda: tf.stop_gradient(value) * tf.cos(other),
        ]
        return self.random.choice(choices)()

    def block(self, outer: list[Any], depth: int) -> Any:
        seen = list(outer)
        for _ in range(self.random.randint(1, 3)):
            if depth < 2 and self.random.random() < 0.6 - 0.25 * depth:
                seen.append(self.random.choice([self.conditional, self.loop, self.loop, self.scan])(seen, depth + 1))
            else:
                seen.append(self.layer(seen))
        return seen[-1]


def build(seed: int) -> tuple[Any, list[str]]:
    """A graph, in the functional form for every third seed, and the outputs to keep."""
    (v1.enable_control_flow_v2 if seed % 3 == 0 else v1.disable_control_flow_v2)()
    with tf.Graph().as_default() as graph:
        builder = Builder(seed)
        value = builder.block([builder.x], 0)
        gradients = tf.gradients(value, [builder.x, builder.weights], unconnected_gradients="zero")
        results = [tf.identity(result, f"result{i}") for i, result in enumerate([value, *gradients])]
    kept = builder.random.sample(results, builder.random.randint(1, len(results)))
    return graph.as_graph_def(), [result.name for result in kept]


def play(graph: Any, outputs: list[str], seed: int) -> list[Values]:
    numbers = np.random.default_rng(seed)
    with open_session(graph) as session:
        feeds = {"x:0": numbers.uniform(-1, 1, [2, WIDTH]), "weights:0": numbers.uniform(-1, 1, [WIDTH, WIDTH])}
        return [
            session.run({name: name for name in outputs}, feeds | {"count:0": count, "flag:0": flag})
            for count, flag in [(0, True), (1, False), (3, True), (2, False)]
        ]


def optimize(program: str, source: Path, outputs: list[str], level: str) -> Path:
    target = source.with_name(f"{source.stem}{level}.pb")
    roles = [f"--outputs={','.join(outputs)}", "--inputs=x,weights,count,flag"]
    subprocess.run([program, str(source), "-o", str(target), level, *roles], check=True, capture_output=True, text=True)
    return target


def judge(seed: int, program: str, folder: Path) -> tuple[str, str]:
    try:
        graph, outputs = build(seed)
        expected = play(graph, outputs, seed)
    except (tf.errors.OpError, ValueError):
        return "refused by TensorFlow", ""
    source = folder / f"{seed}.pb"
    source.write_bytes(graph.SerializeToString())
    for level in ("-O1", "-O2"):
        context = f"{level} --outputs={','.join(outputs)}"
        try:
            result = optimize(program, source, outputs, level)
            found = play(read_graph(result), outputs, seed)
            is_stable = optimize(program, result, outputs, level).read_bytes() == result.read_bytes()
        except subprocess.CalledProcessError as error:
            return "wrong", f"{context}: {error.stderr.strip()}"
        except (tf.errors.OpError, ValueError) as error:
            return "wrong", f"{context}: {' '.join(str(error).split())[:300]}"
        for want, got in zip(expected, found, strict=True):
            for name in outputs:
                if why := difference(want[name], got[name]):
                    return "wrong", f"{context}: {name}: {why}"
        if not is_stable:
            return "unstable", context
    return "agree", ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int)
    parser.add_argument("count", type=int)
    parser.add_argument("--graphopt", default="build/graphopt")
    parser.add_argument("--save", type=Path, help="keep the graphs in this folder")
    args = parser.parse_args()
    tally: collections.Counter[str] = collections.Counter()
    with tempfile.TemporaryDirectory() as scratch:
        folder = args.save or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for seed in range(args.first, args.first + args.count):
            verdict, why = judge(seed, args.graphopt, folder)
            tally[verdict] += 1
            if why:
                print(f"{verdict} {seed}: {why}", flush=True)
    print(", ".join(f"{count} {verdict}" for verdict, count in tally.most_common()))
    return int(not tally["agree"] or tally["wrong"] + tally["unstable"] > 0)


if __name__ == "__main__":
    sys.exit(main())
