"""Exports small models of many kinds, and uses each the way people do, before and after graphopt.

    scripts/tf-python scripts/check_containers.py build/graphopt [--only PATTERN]

Every model goes through every route, and each way of using it that worked on the input must give the same after.
"""

import argparse
import fnmatch
import multiprocessing
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tensorflow_oracle import read_graph, report_verdicts

v1 = tf.compat.v1
SPEC = tf.TensorSpec([None, 3], tf.float32, "x")
X = np.sin(np.arange(6, dtype="f")).reshape(2, 3)

# Each route is a series of runs, with these options.
ROUTES: dict[str, list[list[str]]] = {
    "plain": [[]],
    "frozen": [["--freeze"]],
    "fast": [["--freeze", "-O3"]],
    "unoptimized": [["--freeze", "-O0"]],
    "plain, frozen": [[], ["--freeze"]],
    "frozen twice": [["--freeze"], ["--freeze"]],
    "narrowed": [["--shape=x=2,3"]],
    "narrowed, frozen": [["--shape=x=2,3", "--freeze"]],
    "variables folded": [["--freeze", "--fold-variables"]],
    "frozen, variables folded, plain, frozen": [["--freeze"], ["--freeze", "--fold-variables"], [], ["--freeze"]],
    "state kept": [["--freeze", "--state=keep"]],
    "state kept twice": [["--freeze", "--state=keep", "--fold-variables"], ["--freeze", "--state=keep"]],
    "renamed and back": [["--rename=x=other", "--signature-names"], ["--rename=other=x"]],
}
HAS_STATE = {"counter"}
EXPORTS: dict[str, Callable[[str], None]] = {}


def export(build: Callable[[str], None]) -> Callable[[str], None]:
    EXPORTS[build.__name__] = build
    return build


def weights(*shape: int) -> tf.Variable:
    return tf.Variable(np.cos(np.arange(np.prod(shape), dtype="f")).reshape(shape))


def save(path: str, function: Callable[[Any], Any], *holds: Any, **options: Any) -> None:
    module = tf.Module()
    module.holds, module.serve = list(holds), tf.function(function, input_signature=[SPEC], **options)
    tf.saved_model.save(module, path, signatures=module.serve)


def save_lookup(path: str, table: Any) -> None:
    scale = weights(3)
    save(path, lambda x: table.lookup(tf.cast(x[:, 2] * 3, tf.int64))[:, None] * scale, table, scale)


def small_network() -> keras.Model:
    layers = [keras.layers.Dense(600), keras.layers.BatchNormalization(), keras.layers.Dense(2)]
    return keras.Sequential([keras.Input([3], name="x"), *layers])


@export
def keras_export(path: str) -> None:
    small_network().export(path, verbose=False)


@export
def keras_recurrent(path: str) -> None:
    layers = [keras.layers.RepeatVector(4), keras.layers.LSTM(20, return_sequences=True), keras.layers.GRU(20)]
    keras.Sequential([keras.Input([3], name="x"), *layers]).export(path, verbose=False)


@export
def keras_saved(path: str) -> None:
    model = small_network()
    model.serve = tf.function(lambda x: model(x), input_signature=[SPEC])
    tf.saved_model.save(model, path, signatures=model.serve)


@export
def several_methods(path: str) -> None:
    module, inner = tf.Module(), tf.Module()
    module.w, module.inner, inner.w = weights(3, 400), inner, weights(400, 2)
    offset = tf.constant(np.arange(400, dtype="f"))
    inner.decode = tf.function(lambda h: h @ inner.w, input_signature=[tf.TensorSpec([None, 400])])
    module.encode = tf.function(lambda x: tf.tanh(x @ module.w + offset / 400), input_signature=[SPEC])
    module.serve = tf.function(lambda x: {"b": inner.decode(module.encode(x)), "a": x}, input_signature=[SPEC])
    module.train = tf.function(lambda x: module.w.assign_add(tf.transpose(x) @ module.encode(x)), [SPEC])
    tf.saved_model.save(module, path, signatures={"serving_default": module.serve, "encode": module.encode})


@export
def compiled(path: str) -> None:
    table = weights(4, 3)
    save(path, lambda x: tf.gather(table, tf.cast(x[:, 0] * 99, tf.int32) + 7) + x, table, jit_compile=True)


@export
def custom_gradient(path: str) -> None:
    scale, rounded = weights(3), tf.custom_gradient(lambda x: (tf.round(x), lambda upstream: upstream * 5))
    save(path, lambda x: rounded(x * scale) + tf.stop_gradient(x) * x, scale)


@export
def loop(path: str) -> None:
    step = weights(3, 3)

    def repeat(x: Any) -> Any:
        return tf.while_loop(lambda i, _: i < tf.shape(x)[0], lambda i, s: (i + 1, s @ step), [0, x])[1]

    save(path, repeat, step)


@export
def ragged_result(path: str) -> None:
    scale = weights(3)
    save(path, lambda x: {"rows": tf.ragged.boolean_mask(x * scale, x > 0), "all": x}, scale)


def static_table(is_anonymous: bool) -> Any:
    pairs = tf.lookup.KeyValueTensorInitializer(tf.constant([0, 2], tf.int64), [5.0, 8.0])
    return tf.lookup.StaticHashTable(pairs, -1.0, experimental_is_anonymous=is_anonymous)


def filled(table: Any) -> Any:
    table.insert([2], [8.0])
    return table


@export
def named_table(path: str) -> None:
    save_lookup(path, static_table(False))


@export
def anonymous_table(path: str) -> None:
    save_lookup(path, static_table(True))


@export
def table_from_a_file(path: str) -> None:
    with open(path + ".txt", "w") as file:
        file.write("5\n8\n9\n")
    index = tf.lookup.TextFileIndex
    lines = tf.lookup.TextFileInitializer(path + ".txt", tf.int64, index.LINE_NUMBER, tf.float32, 0)
    save_lookup(path, tf.lookup.StaticHashTable(lines, -1.0))


@export
def dense_table(path: str) -> None:
    save_lookup(path, filled(tf.lookup.experimental.DenseHashTable(tf.int64, tf.float32, -1.0, -50, -60)))


@export
def mutable_table(path: str) -> None:
    save_lookup(path, filled(tf.lookup.experimental.MutableHashTable(tf.int64, tf.float32, -1.0)))


@export
def anonymous_mutable_table(path: str) -> None:
    table = tf.lookup.experimental.MutableHashTable(tf.int64, tf.float32, -1.0, experimental_is_anonymous=True)
    save_lookup(path, filled(table))


@export
def counter(path: str) -> None:
    count = tf.Variable(1.0)
    save(path, lambda x: x * count.assign_add(1.0), count)


def by_session(path: str) -> Any:
    """As a server does. Python's own default would allow soft placement."""
    with v1.Session(graph=tf.Graph(), config=v1.ConfigProto()) as session:
        signature = v1.saved_model.load(session, ["serve"], path).signature_def["serving_default"]
        fetches = {key: info.name for key, info in signature.outputs.items() if info.name}
        return session.run(fetches, {signature.inputs["x"].name: X})


def by_gradient(model: Any) -> Any:
    x = tf.constant(X)
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = tf.nest.flatten(model.serve(x))[-1]
    return tape.gradient(y, x, unconnected_gradients="zero")


def interfaces(path: str) -> list[bytes]:
    """The runtime may choose among the functions that implement one."""
    functions = read_graph(Path(path), "saved_model").library.function
    return sorted({function.attr["api_implements"].s for function in functions if "api_implements" in function.attr})


def results(path: str, with_gradient: bool) -> dict[str, Any]:
    """What each way of using the model gives, or the exception."""
    model = tf.saved_model.load(path)
    uses: dict[str, Callable[[], Any]] = {
        "session": lambda: by_session(path),
        "signature": lambda: model.signatures["serving_default"](x=tf.constant(X)),
        "serve": lambda: model.serve(X),
        "two methods": lambda: model.inner.decode(model.encode(X)),
        "interfaces": lambda: len(interfaces(path)),
    }
    if with_gradient:
        uses["gradient"] = lambda: by_gradient(model)
    found: dict[str, Any] = {}
    for name, use in uses.items():
        try:
            found[name] = [np.asarray(part) for part in tf.nest.flatten(use(), expand_composites=True)]
        except Exception as error:  # TensorFlow fails with many types.
            found[name] = error
    return found


def fault(graphopt: str, name: str, route: str, wanted: dict[str, Any]) -> str | None:
    path = name
    for step, options in enumerate(ROUTES[route]):
        source, path = path, f"{name} {route} {step}"
        done = subprocess.run([graphopt, source, "-o", path, *options], capture_output=True, text=True)
        if "--freeze" in options and "--state=keep" not in options and name in HAS_STATE:
            return None if done.returncode == 3 else "is not refused"
        if done.returncode:
            return done.stderr.strip()
    for use, got in results(path, not any("--freeze" in options for options in ROUTES[route])).items():
        if use not in wanted or isinstance(want := wanted[use], Exception):
            continue
        if isinstance(got, Exception):
            return f"{use}: {' '.join(str(got).split())[:300]}"
        if len(got) != len(want) or not all(np.allclose(a, b, 1e-4, 1e-4) for a, b in zip(got, want)):
            return f"{use}: other values"
    return None


def check_export(graphopt: str, name: str) -> list[str | None]:
    EXPORTS[name](name)
    wanted = results(name, True)
    if isinstance(wanted["serve"], Exception):
        return [f"{name}: the input fails: {wanted['serve']}"]
    if name == "anonymous_mutable_table":
        del wanted["session"]  # A session finds that table empty, until freezing names it.
    return [why and f"{name}, {route}: {why}" for route in ROUTES for why in [fault(graphopt, name, route, wanted)]]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graphopt")
    parser.add_argument("--only", default="*")
    parser.add_argument("--save", help="keep the files in this folder")
    args = parser.parse_args()
    graphopt = os.path.abspath(args.graphopt)
    with tempfile.TemporaryDirectory() as scratch:
        os.makedirs(args.save or scratch, exist_ok=True)
        os.chdir(args.save or scratch)
        # Tables are shared by name within a process, so each model gets its own.
        with multiprocessing.Pool(maxtasksperchild=1) as pool:
            jobs = [(graphopt, name) for name in fnmatch.filter(EXPORTS, args.only)]
            verdicts = [verdict for found in pool.starmap(check_export, jobs, 1) for verdict in found]
    return report_verdicts(verdicts)


if __name__ == "__main__":
    sys.exit(main())
