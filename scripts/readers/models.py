"""Trials on whole models: a folder that the zoo wrote, or one with a manifest of frozen graphs."""

import json
import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow_oracle import isolated, open_session, read_graph

from .trial import Array, Tensors, Trial


def shape_options(feeds: Tensors) -> list[str]:
    return [f"--shape={name}={','.join(map(str, value.shape))}" for name, value in feeds.items()]


def served(model: Path) -> Trial:
    given = {label[2:]: value for label, value in np.load(f"{model}.npz").items() if label.startswith("0/")}
    tf.get_logger().setLevel("ERROR")
    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        signature = tf.compat.v1.saved_model.load(session, ["serve"], str(model)).signature_def["serving_default"]
        feeds = {signature.inputs[key].name: value for key, value in given.items()}
        wanted = session.run({info.name: info.name for info in signature.outputs.values()}, feeds)
    keys = {info.name: key for side in (signature.inputs, signature.outputs) for key, info in side.items()}
    return Trial(
        model.name, model, feeds, wanted, ["--freeze", "--signature=serving_default", *shape_options(feeds)], keys
    )


def feed(spec: dict[str, Any]) -> Array:
    dtype, shape = tf.as_dtype(spec["dtype"]), spec["shape"]
    if "value" in spec:
        return np.resize(np.array(spec["value"], dtype.as_numpy_dtype), shape)
    drawn = np.random.default_rng(0).uniform(spec["low"], spec["high"] + dtype.is_integer, shape)
    return np.asarray(drawn).astype(dtype.as_numpy_dtype)


def results(graph: Any, fetches: list[str], feeds: Tensors) -> Tensors:
    with open_session(graph) as session:
        return dict(zip(fetches, map(np.asarray, session.run(fetches, feeds))))


def frozen(folder: Path, case: dict[str, Any], scratch: Path, graphopt: str) -> Trial | None:
    """None for a graph that gives other values each time."""
    feeds = {name: feed(spec) for name, spec in case["runs"][0].items()}
    model = folder / case["file"]
    if case["container"] != "graphdef":
        model = scratch / f"{case['name']}.pb"
        subprocess.run([graphopt, "-O0", "-q", folder / case["file"], "-o", model], check=True)
    reference = read_graph(folder / case["reference"] if "reference" in case else model)
    pinned = {name.removesuffix(":0") + ":0": value for name, value in case.get("set", {}).items()}
    # The readers give what nothing consumes.
    consumed = {source.partition(":")[0] for node in reference.node for source in node.input}
    fetches = [name for name in case["fetch"] if name.partition(":")[0] not in consumed] or case["fetch"]
    wanted, again = (results(reference, fetches, feeds | pinned) for _ in range(2))
    if any(wanted[name].tobytes() != again[name].tobytes() for name in wanted):
        return None
    options = [f"--set={name}={json.dumps(value)}" for name, value in pinned.items()]
    return Trial(case["name"], model, feeds, wanted, [*options, *["--cut"] * bool(feeds), *shape_options(feeds)])


def trials(folder: Path, scratch: Path, graphopt: str, wants: Any) -> Iterator[Trial]:
    makers: dict[str, Callable[[], Trial | None]] = {
        path.stem: partial(served, path.with_suffix("")) for path in sorted(folder.glob("*.npz"))
    }
    for case in json.loads(manifest.read_text()) if (manifest := folder / "manifest.json").exists() else []:
        is_frozen = (
            case["container"].startswith(("graphdef", "listing"))
            and not case.get("fill_variables")
            and not case["init"]
        )
        if is_frozen and case["runnable"] and all(":" in name for name in case["fetch"]):
            makers[case["name"]] = partial(frozen, folder, case, scratch, graphopt)
    for name, make in makers.items():
        if wants(name) and (trial := isolated(make, 300)):
            yield trial
