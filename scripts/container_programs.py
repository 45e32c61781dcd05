"""Exports random SavedModels, and uses each the way people do, before and after graphopt.

    scripts/tf-python scripts/container_programs.py FIRST COUNT [--graphopt PROGRAM] [--save FOLDER]

A model has two signatures and three methods, made of layers, tables, loops, compiled and pinned functions and
custom gradients. It takes two of the routes of check_containers.py, which also has the ways of using it.
"""

import argparse
import collections
import functools
import os
import random
import sys
import tempfile
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from check_containers import ROUTES, SPEC, fault, filled, results, static_table
from tensorflow_oracle import isolated

Step = Callable[[Any], Any]  # from float32 [batch, 3] to the same, of a modest size
MAX_DEPTH = 2


class Builder:
    def __init__(self, seed: int) -> None:
        self.random, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.holds: list[Any] = []
        self.depth, self.is_compiled = 0, False

    def hold(self, part: Any) -> Any:
        self.holds.append(part)
        return part

    def weights(self, *shape: int) -> Any:
        values = self.numbers.uniform(-1, 1, shape).astype("f")
        return self.hold(tf.Variable(values)) if self.random.random() < 0.7 else values

    def dense(self) -> Step:
        kernel, scale, bias = self.weights(3, 3), self.weights(3), self.weights(3)
        activation = self.random.choice([tf.tanh, tf.nn.gelu, tf.identity])
        return lambda x: activation(tf.matmul(x, kernel) * scale + bias)

    def keras_layers(self) -> Step:
        keras.utils.set_random_seed(self.random.randrange(1000))
        layers = keras.layers
        choices: list[Callable[[], list[Any]]] = [
            lambda: [layers.Dense(3), layers.BatchNormalization(), layers.Dropout(0.5)],
            lambda: [layers.RepeatVector(2), layers.GRU(3)],
            lambda: [layers.RepeatVector(2), layers.Conv1D(3, 2, groups=3), layers.Flatten()],
        ]
        model = keras.Sequential([keras.Input([3]), *self.random.choice(choices)()])
        self.holds += [variable.value for variable in model.variables]
        return lambda x: model(x)

    def stopped_gradient(self) -> Step:
        return lambda x: tf.sin(x) * tf.stop_gradient(x) + x

    def custom_gradient(self) -> Step:
        steep = tf.custom_gradient(lambda x: (tf.sin(x), lambda upstream: upstream * 5))
        return lambda x: steep(x) * 0.5

    def table(self) -> Step:
        tables = tf.lookup.experimental
        choices: list[Callable[[], Any]] = [
            lambda: static_table(self.random.random() < 0.5),
            lambda: filled(tables.DenseHashTable(tf.int64, tf.float32, -1.0, -50, -60)),
            lambda: filled(tables.MutableHashTable(tf.int64, tf.float32, -1.0)),
        ]
        table = self.hold(self.random.choice(choices)())
        return lambda x: x + table.lookup(tf.range(3, dtype=tf.int64) + tf.cast(x > 9, tf.int64)) / 8

    def only_xla_runs(self) -> Step:
        """The CPU's kernels refuse these, or give other values."""
        items = self.weights(4)
        choices: list[Step] = [
            lambda x: x + tf.gather(items, tf.cast(x > 0, tf.int32) * 9),
            lambda x: x + tf.random.stateless_uniform([3], [1, 2]),
            lambda x: x + tf.cast(tf.cast(tf.exp(x) * 1e15, tf.int32) > 0, tf.float32),
            lambda x: x + tf.cast(tf.truncatediv(3, tf.cast(x > 0, tf.int32)), tf.float32) / 3,
        ]
        return self.random.choice(choices)

    def loop(self) -> Step:
        body, trips = self.block(), self.random.choice([None, 1, 3])

        def repeat(x: Any) -> Any:
            def step(i: Any, state: Any) -> Any:
                return i + 1, tf.reshape(tf.tanh(body(state + state) + tf.nn.softmax(x)), tf.shape(x))

            limit, shapes = trips or tf.shape(x)[0], [tf.TensorShape([]), SPEC.shape]
            return tf.while_loop(lambda i, _: i < limit, step, [0, x], shapes, maximum_iterations=4)[1]

        return repeat

    def conditional(self) -> Step:
        first, second, limit = self.block(), self.block(), self.random.choice([1, 2])
        return lambda x: tf.cond(tf.shape(x)[0] > limit, lambda: first(x), lambda: second(x))

    def call(self) -> Any:
        return tf.function(self.block())

    def compiled(self) -> Any:
        was_compiled, self.is_compiled = self.is_compiled, True
        body, self.is_compiled = self.block(), was_compiled
        return tf.function(body, jit_compile=True)

    def on_absent_device(self) -> Step:
        body = self.dense()

        def pinned(x: Any) -> Any:
            with tf.device("/device:GPU:0"):
                return body(x)

        return pinned

    def implementation(self) -> Any:
        attributes = {"api_implements": f"step_{self.random.randrange(10**6)}", "api_preferred_device": "CPU"}
        return tf.function(lambda x: tf.sin(x), experimental_attributes=attributes)

    def block(self) -> Step:
        makers = [self.dense, self.stopped_gradient, self.custom_gradient]
        if self.is_compiled:
            makers += [self.only_xla_runs] * 3
        if self.depth < MAX_DEPTH:
            makers += [self.loop, self.conditional, self.call, self.compiled]
        if self.depth == 0:
            makers += [self.compiled, self.keras_layers, self.table, self.on_absent_device, self.implementation]
        self.depth += 1
        steps = [self.random.choice(makers)() for _ in range(self.random.randint(1, 3 if self.depth == 1 else 2))]
        self.depth -= 1
        return lambda x: functools.reduce(lambda value, step: step(value), steps, x)

    def export(self, path: str) -> None:
        module, inner = tf.Module(), tf.Module()
        module.encode, inner.decode = (tf.function(self.block(), input_signature=[SPEC]) for _ in range(2))
        module.serve = tf.function(lambda x: {"y": inner.decode(module.encode(x))}, input_signature=[SPEC])
        module.inner, module.holds = inner, self.holds
        tf.saved_model.save(module, path, signatures={"serving_default": module.serve, "encode": module.encode})


def judge(seed: int, graphopt: str) -> tuple[str, str]:
    builder, name = Builder(seed), str(seed)
    builder.export(name)
    wanted = results(name, True)
    if isinstance(wanted["serve"], Exception):
        return "vacuous", ""
    freezing = [route for route, runs in ROUTES.items() if any("--freeze" in options for options in runs)]
    for routes in ([route for route in ROUTES if route not in freezing], freezing):
        if why := fault(graphopt, name, route := builder.random.choice(routes), wanted):
            return "wrong", f"{route}: {why}"
    return "agree", ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int)
    parser.add_argument("count", type=int)
    parser.add_argument("--graphopt", default="build/graphopt")
    parser.add_argument("--save", help="keep the files in this folder")
    args = parser.parse_args()
    graphopt = os.path.abspath(args.graphopt)
    tally: collections.Counter[str] = collections.Counter()
    with tempfile.TemporaryDirectory() as scratch:
        os.makedirs(args.save or scratch, exist_ok=True)
        os.chdir(args.save or scratch)
        for seed in range(args.first, args.first + args.count):
            # Tables are shared by name within a process, so each model gets its own.
            judged = isolated(functools.partial(judge, seed, graphopt), 600)
            verdict, why = judged or ("crashed", "TensorFlow aborts or hangs, or the model cannot be exported")
            tally[verdict] += 1
            if why:
                print(f"{verdict} {seed}: {why}", flush=True)
    print(", ".join(f"{count} {verdict}" for verdict, count in tally.most_common()))
    print(f"{tally['agree']} passed, {tally['wrong'] + tally['crashed']} failed")
    return int(not tally["agree"] or tally["wrong"] + tally["crashed"] > 0)


if __name__ == "__main__":
    sys.exit(main())
