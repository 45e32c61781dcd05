"""Models with their feeds and with TensorFlow's values."""

import json
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from conformance.__main__ import draw_family
from conformance.node import graph_of, tensor_proto
from conformance.oracle import Verdict, ask, run
from numpy.typing import NDArray
from tensorflow.python.framework import op_def_registry

from .trial import Model, in_tensorflow

FAMILIES = "convolution elementwise image indexing matmul normalization plumbing pooling ranking reductions shapes"
FAMILIES += " softmax strings recurrent quantization"
TYPES = {np.dtype(name) for name in ("float32", "float64", "float16", "int32", "int64", "uint8", "bool", "object")}


def zoo(folder: Path) -> Iterator[Model]:
    for archive in sorted(folder.glob("*.npz")):
        arrays, path = np.load(archive), archive.with_suffix("")
        runs = [{key[2:]: arrays[key] for key in arrays if key.startswith(f"{index}/")} for index in range(2)]
        loaded = tf.saved_model.load(str(path))
        serve = loaded.signatures["serving_default"]
        yield Model(path.name, path, runs, [serve(**{k: tf.constant(v) for k, v in run.items()}) for run in runs])


def feed_value(name: str, spec: dict[str, Any]) -> NDArray[Any]:
    dtype = tf.as_dtype(spec["dtype"])
    if "value" not in spec:
        rng = np.random.default_rng(zlib.crc32(name.encode()))
        drawn = rng.uniform(spec["low"], spec["high"] + dtype.is_integer, spec["shape"])
        return np.asarray(drawn).astype(dtype.as_numpy_dtype)
    value = np.array(spec["value"], dtype.as_numpy_dtype)
    if dtype == tf.string:
        value = np.array([text.encode("latin-1") for text in value.flat], object)
    return np.resize(value, spec["shape"])


def suite(folder: Path) -> Iterator[Model]:
    """The binary GraphDefs of a manifest that TensorFlow runs without variables."""
    for case in json.loads((folder / "manifest.json").read_text()):
        if case.get("container", "graphdef") != "graphdef" or not case.get("runnable", True) or case.get("set"):
            continue
        runs = [{k.removesuffix(":0"): feed_value(k, spec) for k, spec in run.items()} for run in case["runs"]]
        outputs = [name.removesuffix(":0") for name in case["fetch"]]
        try:
            wanted = in_tensorflow(folder / case["file"], runs, outputs, case["init"])
            again = in_tensorflow(folder / case["file"], runs, outputs, case["init"])
        except (tf.errors.OpError, ValueError, KeyError):
            continue
        if any(str(a[key]) != str(b[key]) for a, b in zip(wanted, again) for key in a):
            continue  # It draws random numbers.
        inputs = sorted({name for run in runs for name in run})
        options = [f"--outputs={','.join(outputs)}"] + [f"--inputs={','.join(inputs)}"] * bool(inputs)
        yield Model(case["name"], folder / case["file"], runs, wanted, options)


def is_ordinary(array: NDArray[Any]) -> bool:
    """TensorFlow.js makes no promise for NaN, infinities, extreme magnitudes and empty tensors."""
    if array.dtype not in TYPES or not array.size:
        return False
    if array.dtype == object:
        return all(tf.compat.as_bytes(text).isascii() for text in array.flat)
    sizes = np.abs(array.astype("float64"))
    return bool(((sizes < 1e4) & ((sizes > 1e-4) | (sizes == 0))).all())


def single_ops(folder: Path, ops: list[str], count: int) -> list[Model]:
    """Up to `count` cases of each op. Small integer operands after the first are constants, as they are in models."""
    models = []
    for family in FAMILIES.split():
        seen: dict[str, int] = {}
        chosen = []
        for drawn in draw_family(family, ops, 0, False):
            op, case = drawn.call.node.op, drawn.case
            is_fit = all(is_ordinary(a) or (a.dtype.kind == "i" and not a.size) for a in drawn.call.inputs)
            is_specified = drawn.values and not case.stand_in and case.attrs.get("sorted", True)
            if is_fit and is_specified and seen.setdefault(op, 0) < count:
                seen[op] += 1
                chosen.append(drawn)
        for index, (drawn, answer) in enumerate(zip(chosen, ask(run, [each.call for each in chosen]))):
            ports = [port for port in range(len(answer.outputs)) if port not in drawn.case.ignored_outputs]
            if drawn.call.node.op.startswith("FusedBatchNorm"):
                ports = ports[:1]
            if answer.verdict != Verdict.RAN or not ports or not all(is_ordinary(answer.outputs[p][1]) for p in ports):
                continue
            graph, feeds = graph_of(drawn.call, declares_shapes=True), {}
            arguments = op_def_registry.get(drawn.call.node.op).input_arg
            for position, (node, value) in enumerate(zip(graph.node, drawn.call.inputs)):
                is_main = position == 0 and arguments[0].name not in ("split_dim", "concat_dim", "input_sizes", "dims")
                is_threshold = "NonMax" in drawn.call.node.op and not value.ndim
                is_setting = value.size <= 16 if value.dtype.kind == "i" else is_threshold
                if is_setting and not is_main:
                    node.op = "Const"
                    del node.attr["shape"]
                    node.attr["value"].tensor.CopyFrom(tensor_proto(value))
                else:
                    feeds[node.name] = value
            wanted = {f"op:{port}".removesuffix(":0"): answer.outputs[port][1] for port in ports}
            path = folder / f"{drawn.call.node.op}_{index}.pb"
            path.write_bytes(graph.SerializeToString())
            models.append(Model(path.stem, path, [feeds], [wanted], [f"--outputs={','.join(wanted)}"]))
    return models
