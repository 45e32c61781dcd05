"""Checks with TensorFlow what graphopt does to ship a model: names, new containers, state and large models.

    scripts/tf-python scripts/check_shipping.py build/graphopt [--only PATTERN] [--zoo DIR] [--large GIB]

--zoo adds a round trip and the table of --weights for a folder that scripts/bench/zoo.py made. --large adds a model of
that size, which needs three times as much free disk and twice as much memory.
"""

import argparse
import fnmatch
import json
import multiprocessing
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray
from tensorflow_oracle import GraphDef, difference, isolated, open_session

v1 = tf.compat.v1
Values = dict[str, Any]
Call = Callable[[Values], Any]
CHECKS: dict[str, Callable[[], None]] = {}
OPTIONS = argparse.Namespace()
rng = np.random.default_rng(0)


def check(body: Callable[[], None]) -> Callable[[], None]:
    CHECKS[body.__name__] = body
    return body


def noise(*shape: int) -> NDArray[Any]:
    return rng.uniform(-1, 1, shape).astype("f")


def graphopt(source: Any, output: str, *options: str) -> Any:
    """Returns the report."""
    command = [OPTIONS.graphopt, str(source), "-o", output, "--report=-", "-q", *options]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, f"{' '.join(command)}: {done.stderr}"
    return json.loads(done.stdout)


def assert_same(want: Values, got: Values, what: str) -> None:
    for key, value in want.items():
        why = difference(value, got[key])
        assert not why, f"{what}: {key}: {why}"


def by_python(path: Any, signature: str = "serving_default") -> Call:
    model = tf.saved_model.load(str(path))
    return lambda feeds: model.signatures[signature](**{key: tf.constant(value) for key, value in feeds.items()})


def by_session(path: Any, signature: str = "serving_default") -> Call:
    session = v1.Session(graph=tf.Graph())
    with session.graph.as_default():
        definition = v1.saved_model.load(session, ["serve"], str(path)).signature_def[signature]
    fetches = {key: info.name for key, info in definition.outputs.items()}
    return lambda feeds: session.run(fetches, {definition.inputs[key].name: value for key, value in feeds.items()})


def by_graph(path: str, report: Any, as_shipped: bool = True) -> Call:
    session = open_session(GraphDef.FromString(Path(path).read_bytes()), as_shipped)
    session.run(report["initializers"])
    fetches = {name: name if ":" in name else f"{name}:0" for name in report["outputs"]}
    return lambda feeds: session.run(fetches, {f"{name}:0": value for name, value in feeds.items()})


def save(path: str, serve: Callable[..., Any], specs: dict[str, Any], *holds: Any, **methods: Any) -> None:
    module = tf.Module()
    signature = [tf.TensorSpec.from_spec(spec, name) for name, spec in specs.items()]
    module.holds, module.serve = list(holds), tf.function(serve, input_signature=signature)
    for name, method in methods.items():
        setattr(module, name, tf.function(method, input_signature=[], autograph=False))
    tf.saved_model.save(module, path, signatures=module.serve)


@check
def keys_change_their_order() -> None:
    scale, pair = tf.Variable(noise(2)), tf.TensorSpec([2])
    specs = {"a": pair, "b": tf.TensorSpec([2], tf.int32), "c": pair}
    save("in", lambda a, b, c: {"p": a * scale - c, "q": b + 1, "r": c, "s": c}, specs, scale)
    a, b, c = noise(2), np.array([1, 2], "i"), noise(2)
    old = by_python("in")({"a": a, "b": b, "c": c})
    want = {"z/p": old["p"], "q": old["q"], "first": old["r"], "s": old["s"]}
    names = ["--rename=a=c", "--rename=c=a", "--rename=b=z.b", "--rename=p=z/p", "--rename=r=first"]
    for options in ("", "--freeze", "-O0", "--signature-names --fold-variables"):
        graphopt("in", "out", *names, *options.split())
        for load in (by_python, by_session):
            assert_same(want, load("out")({"c": a, "z.b": b, "a": c}), f"{options} {load.__name__}")
        model = tf.saved_model.load("out")
        assert_same(old, model.serve(a, b, c), "the method")
    report = graphopt("in", "out.pb", "--freeze", "--signature-names", *names)
    assert_same(want, by_graph("out.pb", report)({"c": a, "z.b": b, "a": c}), "the GraphDef")


@check
def graph_with_a_table_is_wrapped() -> None:
    with v1.Session(graph=tf.Graph()) as session:
        table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a", "b"], [5.0, 6.0]), -1.0)
        found = table[v1.placeholder(tf.string, [None], "input/word")]
        tf.split(found * v1.placeholder_with_default(2.0, [], "gain"), 2, name="halves")
        v1.tables_initializer()
        Path("in.pb").write_bytes(session.graph_def.SerializeToString())
    want = {"halves": np.array([12], "f"), "halves:1": np.array([-2], "f")}
    graphopt("in.pb", "out", "--format=saved-model", "--outputs=halves,halves:1")
    for load in (by_python, by_session):
        assert_same(want, load("out")({"input/word": ["b", "c"]}), load.__name__)


def assert_same_sequence(calls: list[Values], want: list[Values], source: Any = "in", *options: str) -> None:
    """In both modes, from a SavedModel and from a GraphDef."""
    assert any(difference(want[-2][key], want[-1][key]) for key in want[0]), "the state does not show"

    def replay(call: Call, what: str, state: list[Values], first: Values) -> None:
        carried = first
        for feeds, expected in zip(calls, want):
            got = call({**feeds, **carried})
            assert_same(expected, got, what)
            carried = {pair["input"]: got[pair["output"]] for pair in state if "input" in pair}

    for mode in ("--state=keep", "--state=explicit"):
        for level in ("-O0", "-O2", "-O3"):
            report = graphopt(source, "out.pb", mode, level, "--signature-names", *options)
            for as_shipped in (False, True):
                replay(by_graph("out.pb", report, as_shipped), f"{mode} {level} GraphDef", report["state"], {})
        assert ("VarHandleOp" in report["after"]["op_counts"] or "VariableV2" in report["after"]["op_counts"]) == (
            mode == "--state=keep"
        )
        report = graphopt(source, "out", mode, *options)
        for load in (by_python, by_session):
            first = load("out", "initial_state")({}) if mode == "--state=explicit" else {}
            replay(load("out"), f"{mode} {load.__name__}", report["state"], first)


def assert_keeps_state(*shape: int) -> None:
    feeds = {"x": noise(*shape)}
    call = by_python("in")
    assert_same_sequence([feeds] * 3, [call(feeds) for _ in range(3)])


@check
def stateful_lstm() -> None:
    layers = [keras.layers.LSTM(32, stateful=True, return_sequences=True), keras.layers.GRU(8, stateful=True)]
    model = keras.Sequential([keras.Input([4, 40], 2, name="x"), *layers, keras.layers.Dense(3)])
    model(noise(2, 4, 40))  # The saved state is not all zeros.
    model.export("in", verbose=False, input_signature=[tf.TensorSpec([2, 4, 40], name="x")])
    assert_keeps_state(2, 4, 40)


@check
def batch_norm_in_training_mode() -> None:
    norm, dense = keras.layers.BatchNormalization(momentum=0.5), keras.layers.Dense(300)
    norm(dense(noise(3, 5)))

    def serve(x: Any) -> Values:
        return {"moving": norm(dense(x), training=False), "y": norm(dense(x), training=True)}

    save("in", serve, {"x": tf.TensorSpec([None, 5])}, [v.value for v in norm.variables + dense.variables])
    assert_keeps_state(3, 5)


@check
def writes_in_loops_branches_and_slices() -> None:
    total, cache, step, gain = (tf.Variable(value) for value in (noise(3), noise(4, 3), 0, noise(3)))

    @tf.function(experimental_attributes={"_noinline": True})  # type: ignore[misc]
    def remember(row: Any) -> None:
        cache[step % 4].assign(row)
        cache.scatter_add(tf.IndexedSlices(0.5, [0, 0, 2]))
        cache.scatter_nd_sub([[1, 1]], [row[0]])

    def serve(x: Any) -> Values:
        def add_row(i: Any) -> Any:
            tf.cond(x[i, 0] > -0.5, lambda: total.assign_add(x[i] * gain), lambda: total.assign(total * 0.5))
            return (i + 1,)

        before = total + 0.0
        tf.while_loop(lambda i: (i < tf.shape(x)[0]) & (total[0] < 1e9), add_row, (0,))
        remember(total)
        step.assign_add(1)
        return {"before": before, "cache": cache * 1.0, "row": tf.gather(cache, step % 4)}

    save("in", serve, {"x": tf.TensorSpec([None, 3])}, total, cache, step, gain)
    assert_keeps_state(9, 3)


@check
def ref_variables_of_tensorflow_1() -> None:
    v1.disable_control_flow_v2()
    with v1.Session(graph=tf.Graph()) as session:
        x = v1.placeholder(tf.float32, [3], "x")
        state, gain = (v1.Variable(noise(3), name=name, use_resource=False) for name in ("state", "gain"))
        new = tf.while_loop(lambda i, _: i < 2, lambda i, h: (i + 1, tf.tanh(h * gain + x)), (0, state + 0.0))[1]
        y = tf.add(v1.assign_add(state, new), new)
        session.run(v1.global_variables_initializer())
        v1.saved_model.simple_save(session, "in", {"x": x}, {"y": y})
    feeds, call = {"x": noise(3)}, by_session("in")
    assert_same_sequence([feeds] * 3, [call(feeds) for _ in range(3)])


@check
def methods_share_the_kept_state() -> None:
    total, gain = tf.Variable([1.0, 2.0]), tf.Variable(noise(2000, 2))
    methods = {"reset": lambda: total.assign([0.0, 0.0]), "train": lambda: gain.assign(gain * 2)}
    save("in", lambda x: total.assign_add(x * gain[7]), {"x": tf.TensorSpec([2])}, total, gain, **methods)
    x = tf.constant(noise(2))

    def use(model: Any) -> Values:
        answers = [model.serve(x), model.signatures["serving_default"](x=x)["output_0"], model.reset(), model.serve(x)]
        return {f"call {index}": answer for index, answer in enumerate(answers)}

    for options in ("", "--fold-variables"):
        assert "train" in graphopt("in", "out", "--state=keep", *options.split())["warnings"][0]
        assert_same(use(tf.saved_model.load("in")), use(tf.saved_model.load("out")), f"{options}")


@check
def kept_state_survives_wrapping() -> None:
    total = tf.Variable([1.0, 2.0])
    save("in", lambda x: {"y": total.assign_add(x)}, {"x": tf.TensorSpec([2])}, total)
    graphopt("in", "kept.pb", "--state=keep", "--signature-names")
    graphopt("kept.pb", "out", "--format=saved-model")
    for load in (by_python, by_session):
        call = load("out")
        assert [list(call({"x": [1.0, 1.0]})["y"]) for _ in range(2)] == [[2, 3], [3, 4]]


@check
def restored_tables() -> None:
    words = tf.lookup.experimental.MutableHashTable(tf.string, tf.int64, -1)
    rows = tf.lookup.experimental.MutableHashTable(tf.int64, tf.float32, [0.0, 0.0])
    empty = tf.lookup.experimental.MutableHashTable(tf.string, tf.float32, 3.0)
    words.insert(["a", "b"], [4, 5])
    rows.insert([5], [[1.0, 2.0]])
    specs, feeds = {"x": tf.TensorSpec([3], tf.string)}, {"x": ["b", "c", "a"]}
    save("in", lambda x: {"y": rows.lookup(words.lookup(x)) + empty.lookup(x)[:, None]}, specs, words, rows, empty)
    want = by_python("in")(feeds)
    report = graphopt("in", "out.pb", "--freeze", "--signature-names")
    assert report["after"]["op_counts"]["HashTableV2"] == 1
    assert_same(want, by_graph("out.pb", report)(feeds), "the GraphDef")
    graphopt("in", "out", "--freeze")
    graphopt("out.pb", "wrapped", "--format=saved-model")
    for path in ("out", "wrapped"):
        for load in (by_python, by_session):
            assert_same(want, load(path)(feeds), f"{path} {load.__name__}")


@check
def written_table_is_kept() -> None:
    counts = tf.lookup.experimental.MutableHashTable(tf.string, tf.int64, 0)
    counts.insert(["a"], [4])

    def count(x: Any) -> Values:
        counts.insert(x, counts.lookup(x) + 1)
        return {"y": counts.lookup(x)}

    save("in", count, {"x": tf.TensorSpec([2], tf.string)}, counts)
    graphopt("in", "out", "--state=keep")
    for load in (by_python, by_session):
        call = load("out")
        assert [list(call({"x": ["a", "b"]})["y"]) for _ in range(2)] == [[5, 1], [6, 2]]


@check
def small_weights_in_a_saved_model() -> None:
    layers = [keras.layers.LSTM(32, return_sequences=True), keras.layers.Dense(300), keras.layers.Dense(40)]
    keras.Sequential([keras.Input([None, 40], name="x"), *layers]).export("in", verbose=False)
    x = noise(2, 9, 40)
    np.savez("feeds.npz", x=x)
    want = by_python("in")({"x": x})["output_0"].numpy()
    for options, most in ((["--weights=f16"], 2e-3), (["--weights=int8", "--fold-variables"], 5e-2),
                          (["--weights=int8", "--tolerance=4e-3"], 4e-3)):  # fmt: skip
        assert graphopt("in", "out", "--freeze", "--feeds=feeds.npz", *options)["weights"]["tensors"]
        model = tf.saved_model.load("out")
        for got in (model.serve(x), by_session("out")({"x": x})["output_0"]):
            assert 0 < np.abs(np.asarray(got) - want).max() / np.abs(want).max() <= most, options


def zoo_feeds(name: str) -> list[Values]:
    arrays = np.load(OPTIONS.zoo / f"{name}.npz")
    return [{key[2:]: arrays[key] for key in arrays if key.startswith(f"{index}/")} for index in range(2)]


def zoo_round_trip() -> None:
    source = OPTIONS.zoo / "lstm_tagger"
    report = graphopt(source, "tagger.pb", "--freeze", "--signature-names", "--rename=output_0=tags")
    graphopt("tagger.pb", "served", "--format=saved-model")
    original = by_python(source)
    for feeds in zoo_feeds("lstm_tagger"):
        want = {"tags": original(feeds)["output_0"]}
        for call in (by_graph("tagger.pb", report), by_python("served"), by_session("served")):
            assert_same(want, call(feeds), "lstm_tagger")


def zoo_weights() -> None:
    """Each error is the largest difference as a fraction of the largest output; graphopt's own figure follows."""
    for name in sorted(path.stem for path in OPTIONS.zoo.glob("*.npz")):
        options, calls = ("--freeze", "--signature-names"), zoo_feeds(name)
        frozen = graphopt(OPTIONS.zoo / name, "frozen.pb", *options)
        want = [by_graph("frozen.pb", frozen)(feeds)["output_0"] for feeds in calls]
        np.savez("feeds.npz", **calls[0])
        line = f"{name:20} {frozen['after']['bytes'] / 2**20:7.2f} MiB"
        for kind, most_size, most_error in (("f16", 0.56, 1e-2), ("int8", 0.33, 5e-2)):
            report = graphopt(OPTIONS.zoo / name, "small.pb", *options, f"--weights={kind}", "--feeds=feeds.npz")
            call, size = by_graph("small.pb", report), report["after"]["bytes"] / frozen["after"]["bytes"]
            error = max(abs(call(feeds)["output_0"] - y).max() / abs(y).max() for feeds, y in zip(calls, want))
            line += f"  {kind} {size:6.1%} {error:.1e} ({report['weights']['errors'].get('output_0', 0):.1e})"
            assert graphopt("small.pb", "again.pb")["after"]["bytes"] <= report["after"]["bytes"], "it grew again"
            assert name != "lstm_tagger" or (size < most_size and error < most_error), line
        print(line, flush=True)


def make_large_model(gibibytes: float) -> None:
    """Layers with scales to fold, one of them transposed and one in a loop, and an embedding as large as all those."""
    width, count = 4096, round(gibibytes * 8)
    base = noise(width, width) * (3 / width) ** 0.5
    layers = [[tf.Variable(v) for v in (np.roll(base, i), noise(width) + 2, noise(width))] for i in range(count)]
    rows = tf.Variable(np.resize(noise(10007), (count * width, width)))

    def serve(x: Any) -> Values:
        h = tf.gather(rows, x)
        for kernel, scale, shift in layers[2:]:
            h = tf.tanh(h @ kernel * scale + shift)
        h = h @ tf.transpose(layers[0][0])
        return {"y": tf.while_loop(lambda i, _: i < tf.size(x), lambda i, h: (i + 1, h @ layers[1][0]), (0, h))[1]}

    save("in", serve, {"x": tf.TensorSpec([None], tf.int32)}, layers, rows)
    np.save("want.npy", serve(tf.constant([0, 99, count * width - 1]))["y"])


def large_model() -> None:
    """The limit is on the data segment, which leaves out mapped files."""
    isolated(lambda: make_large_model(OPTIONS.large), 1200)
    start, limit = time.perf_counter(), 512 << 20
    done = subprocess.run(
        [OPTIONS.graphopt, "in", "-o", "out", "--freeze", *([] if OPTIONS.large > 2 else ["--fold-variables"])],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (limit, limit)),
    )
    assert done.returncode == 0
    print(f"{OPTIONS.large} GiB in {time.perf_counter() - start:.1f} s, within {limit >> 20} MiB", flush=True)
    feeds = {"x": np.array([0, 99, round(OPTIONS.large * 8) * 4096 - 1], "i")}
    for load in (by_python, by_session):
        assert_same({"y": np.load("want.npy")}, load("out")(feeds), load.__name__)


def run_check(name: str) -> str | None:
    shutil.rmtree(name, ignore_errors=True)
    os.mkdir(name)
    os.chdir(name)
    try:
        CHECKS[name]()
    except Exception:  # TensorFlow fails with many types.
        return f"FAIL {name}\n{traceback.format_exc(-3)[-1500:]}"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graphopt", type=lambda path: str(Path(path).absolute()))
    parser.add_argument("--only", default="*")
    parser.add_argument("--zoo", type=lambda path: Path(path).resolve())
    parser.add_argument("--large", type=float, metavar="GIB")
    parser.add_argument("--save", help="keep the files in this folder")
    parser.parse_args(namespace=OPTIONS)
    for body in [zoo_round_trip, zoo_weights] * bool(OPTIONS.zoo) + [large_model] * bool(OPTIONS.large):
        check(body)
    with tempfile.TemporaryDirectory() as scratch:
        os.makedirs(OPTIONS.save or scratch, exist_ok=True)
        os.chdir(OPTIONS.save or scratch)
        # Tables and variables are shared by name within a process, so each check gets its own.
        with multiprocessing.Pool(maxtasksperchild=1) as pool:
            verdicts = pool.map(run_check, fnmatch.filter(CHECKS, OPTIONS.only), 1)
    for why in filter(None, verdicts):
        print(why)
    print(f"{verdicts.count(None)} passed, {len(verdicts) - verdicts.count(None)} failed")
    return int(not verdicts or any(verdicts))


if __name__ == "__main__":
    sys.exit(main())
