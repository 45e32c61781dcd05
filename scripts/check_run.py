"""Compares `graphopt run` with TensorFlow on the models of one or more folders.

A folder's manifest.json lists cases, each with `name`, `file`, `container`, `fetch`, `runs` and `features`.
A run maps tensor names to a `dtype` and `shape`, with a `value` or a range from `low` to `high`.
"""

import argparse
import collections
import fnmatch
import json
import re
import subprocess
import sys
import tempfile
import time
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow_oracle import Values, difference, open_session, read_graph


def feed_value(name: str, spec: dict[str, Any]) -> Any:
    dtype, shape = tf.as_dtype(spec["dtype"]), spec["shape"]
    if "value" not in spec:
        numbers = np.random.default_rng(zlib.crc32(name.encode()))
        drawn = numbers.uniform(spec["low"], spec["high"] + dtype.is_integer, shape)
        return np.asarray(drawn).astype(dtype.as_numpy_dtype)
    value = np.array(spec["value"], dtype.as_numpy_dtype)
    if dtype == tf.string:
        value = np.array([text.encode("latin-1") for text in value.ravel()], object)
    return np.resize(value, shape)


def seed_random_ops(graph: Any) -> None:
    for node in graph.node:
        node.attr.pop("_output_shapes", None)  # They may be stale, which TensorFlow refuses.
        if "seed2" in node.attr and not (node.attr["seed"].i or node.attr["seed2"].i):
            node.attr["seed"].i = 1 + zlib.crc32(node.name.encode())


def as_npy(value: Any) -> Any:
    """NumPy files hold neither bfloat16 nor Python objects."""
    value = np.asarray(value)
    return value.astype({"bfloat16": np.float32, "object": np.bytes_}.get(value.dtype.name, value.dtype))


def run_graphopt(program: str, model: Path, case: dict[str, Any], feeds: Values) -> tuple[int, str]:
    command = [program, "run", str(model), f"--out-dir={model.parent}", f"--outputs={','.join(case['fetch'])}"]
    command += [f"--keep={name}" for name in case["init"]]
    for index, (name, value) in enumerate(feeds.items()):
        np.save(model.parent / f"feed~{index}.npy", as_npy(value))
        command.append(f"--feed={name}={model.parent}/feed~{index}.npy")
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    return done.returncode, done.stderr.strip().removeprefix(f"graphopt: error: {model}: ")


def check(case: dict[str, Any], folder: Path, program: str, scratch: Path) -> tuple[str, str]:
    graph = read_graph(folder / case.get("reference", case["file"]), case["container"])
    seed_random_ops(graph)
    model = scratch / "model.pb"
    model.write_bytes(graph.SerializeToString())
    feeds = {name: feed_value(name, spec) for name, spec in case["runs"][0].items()}
    feeds |= {f"{name}:0": value for name, value in case.get("set", {}).items()}
    start = time.perf_counter()
    status, message = run_graphopt(program, model, case, feeds)
    seconds = time.perf_counter() - start
    if status != 0:
        return "declined" if status == 6 else "WRONG", message
    with open_session(graph) as session:
        for name in case["init"]:
            session.run(name)
        expected = session.run(case["fetch"], feeds)
    for name, want in zip(case["fetch"], expected, strict=True):
        if want is None:
            continue
        got = np.load(scratch / (re.sub(r"[^\w.+-]", "_", name.removesuffix(":0").replace(":", "+")) + ".npy"))
        is_bfloat = np.asarray(want).dtype.name == "bfloat16"
        if why := difference(want, got.astype(want.dtype) if is_bfloat else got):
            return "WRONG", f"{name}: {why}"
    return "agrees", f"{seconds:.2f} s"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--graphopt", default="build/graphopt")
    parser.add_argument("--only", default="*", help="a pattern for case names")
    args = parser.parse_args()
    tally: collections.Counter[str] = collections.Counter()
    for folder in args.folders:
        for case in json.loads((folder / "manifest.json").read_text()):
            # Variables that the graph does not initialize have no values to compare with.
            if not case["runnable"] or case.get("fill_variables") or not fnmatch.fnmatch(case["name"], args.only):
                continue
            with tempfile.TemporaryDirectory() as scratch:
                verdict, note = check(case, folder, args.graphopt, Path(scratch))
            tally[verdict] += 1
            print(f"{verdict:8} {case['name']:40} {note}", flush=True)
    print(", ".join(f"{count} {verdict}" for verdict, count in tally.most_common()))
    return int(not tally or tally["WRONG"] > 0)


if __name__ == "__main__":
    sys.exit(main())
