"""A model with feeds and TensorFlow's results, and what a reader makes of it."""

import contextlib
import functools
import io
import json
import os
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow_oracle import difference, isolated

Array = np.ndarray[Any, Any]
Tensors = dict[str, Array]
OPENVINO_PACKAGES = ["libopenvino=2026.4", "libopenvino-tensorflow-frontend", "libopenvino-intel-cpu-plugin"]


@dataclass
class Trial:
    name: str
    model: Path
    feeds: Tensors  # By tensor, as are the results.
    wanted: Tensors
    options: list[str] = field(default_factory=list)
    keys: dict[str, str] = field(default_factory=dict)  # For a SavedModel, the signature's key of each tensor.


@dataclass
class Outcome:
    verdict: str  # runs, differs or refused
    detail: str = ""


def run_tflite(model: Path, trial: Trial) -> list[Array] | str:
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            if model.is_dir():
                converter = tf.lite.TFLiteConverter.from_saved_model(str(model), signature_keys=["serving_default"])
                runner = tf.lite.Interpreter(model_content=converter.convert()).get_signature_runner()
                got = runner(**{trial.keys[name]: value for name, value in trial.feeds.items()})
                return [got[trial.keys[name]] for name in trial.wanted]
            inputs, outputs = ([name.removesuffix(":0") for name in names] for names in (trial.feeds, trial.wanted))
            shapes = {name: list(value.shape) for name, value in zip(inputs, trial.feeds.values())}
            converter = tf.compat.v1.lite.TFLiteConverter.from_frozen_graph(str(model), inputs, outputs, shapes)
            interpreter = tf.lite.Interpreter(model_content=converter.convert())
        interpreter.allocate_tensors()
        for detail, value in zip(interpreter.get_input_details(), trial.feeds.values()):
            interpreter.set_tensor(detail["index"], value)
        interpreter.invoke()
        return [interpreter.get_tensor(detail["index"]) for detail in interpreter.get_output_details()]
    except Exception as refusal:  # The converter uses many kinds.
        return " ".join(str(refusal).split()) or "refused"


@functools.cache
def worker(reader: str) -> "subprocess.Popen[str]":
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    home = Path(os.environ.get("OPENVINO_HOME", cache / "graphopt-openvino"))
    if reader == "openvino" and not (home / "lib").is_dir():
        subprocess.run(
            ["micromamba", "create", "-y", "-q", "-p", home, "-c", "conda-forge", *OPENVINO_PACKAGES], check=True
        )
    # Debian's OpenCV is for Debian's Python.
    command = ["/usr/bin/python3", "-B", str(Path(__file__).with_name("worker.py")), reader]
    environment = {
        "OPENVINO_HOME": str(home),
        "OPENBLAS_NUM_THREADS": "1",
        "LD_LIBRARY_PATH": str(home / "lib") * (reader == "openvino"),
    }
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True, env=environment
    )


def run_in_worker(reader: str, model: Path, trial: Trial) -> list[Array] | str:
    if any(value.dtype.kind not in "biufV" for value in [*trial.feeds.values(), *trial.wanted.values()]):
        return "it takes and gives only real numbers"
    process, names = worker(reader), trial.keys if model.is_dir() else {}
    assert process.stdin and process.stdout
    with tempfile.TemporaryDirectory() as folder:
        request: dict[str, Any] = {"model": str(model), "folder": folder}
        for key, tensors in (("feeds", trial.feeds), ("wanted", trial.wanted)):
            np.savez(f"{folder}/{key}.npz", *tensors.values())
            request[key] = [names.get(name, name) for name in tensors]
        print(json.dumps(request), file=process.stdin, flush=True)
        if not (line := process.stdout.readline()):
            raise SystemExit(f"cannot start {reader}; `scripts/bootstrap tools` installs OpenCV")
        if line.strip():
            return line.strip()
        # A file does not keep the type of bfloat16.
        return [got.view(want.dtype) for got, want in zip(np.load(f"{folder}/got.npz").values(), trial.wanted.values())]


def outcome(reader: str, model: Path, trial: Trial) -> Outcome:
    got = isolated(lambda: run_tflite(model, trial), 300) if reader == "tflite" else run_in_worker(reader, model, trial)
    if got is None or isinstance(got, str):
        return Outcome("refused", got or "it crashed")
    for want, value in zip(trial.wanted.values(), got):
        # The readers compute float64 in float32 or not at all, and may give a scalar an axis.
        narrow = np.float32 if want.dtype == np.float64 and value.dtype.kind == "f" else None
        value = value.reshape(want.shape) if want.size == value.size == 1 else value
        if why := difference(np.asarray(want, narrow), np.asarray(value, narrow)):
            return Outcome("differs", why)
    return Outcome("runs")
