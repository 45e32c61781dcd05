"""Serves each model of the zoo as TensorFlow Serving would, before and after `-O3 --freeze`.

Usage: serving.py GRAPHOPT FOLDER

Times are CPU seconds on one thread. The estimate is graphopt's own, for the timed input's shape.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from timing import isolated, print_header, print_row

v1 = tf.compat.v1
REQUESTS, STARTS = 21, 3


def timed_input(model: Path) -> Any:
    return np.load(model.with_suffix(".npz"))["0/x"]


def server(folder: Path, x: Any) -> Callable[[], Any]:
    config = v1.ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=1)
    session = v1.Session(graph=tf.Graph(), config=config)
    signature = v1.saved_model.load(session, ["serve"], str(folder)).signature_def["serving_default"]
    return lambda: session.run(signature.outputs["output_0"].name, {signature.inputs["x"].name: x})


def cpu_seconds(action: Callable[[], object]) -> float:
    began = time.process_time()
    action()
    return time.process_time() - began


def start_seconds(folder: Path, x: Any) -> float:
    return cpu_seconds(lambda: server(folder, x)())


def request_seconds(folders: list[Path], x: Any) -> list[float]:
    """The versions take turns, so all meet the same noise. Each first brings its weights back into the cache."""
    servers = [server(folder, x) for folder in folders]
    want, got = (serve() for serve in servers)
    np.testing.assert_allclose(got, want, rtol=0, atol=1e-4 * max(np.abs(want).max(), 1e-2))
    rounds = [[[cpu_seconds(serve), cpu_seconds(serve)][1] for serve in servers] for _ in range(REQUESTS)]
    return [statistics.median(times) for times in zip(*rounds)]


def estimated_seconds(graphopt: str, model: Path, x: Any, scratch: Path) -> float:
    shape = "--shape=x=" + ",".join(map(str, x.shape))
    command = [graphopt, str(model), "-o", str(scratch / "sized.pb"), "-O3", "--freeze", "-q", shape, "--report=-"]
    report = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    return float(report["estimate"]["after"]["microseconds"]) / 1e6


def main(graphopt: str, folder: Path) -> None:
    print_header("Model", "Request, ms", "After, ms", "Gain", "Estimate, ms", "Start, s", "After, s", "Gain")
    gains = []
    for model in sorted(path.with_suffix("") for path in folder.glob("*.npz")):
        with tempfile.TemporaryDirectory() as scratch:
            x, versions = timed_input(model), [model, Path(scratch) / model.name]
            subprocess.run([graphopt, str(model), "-o", str(versions[1]), "-O3", "--freeze", "-q"], check=True)
            before, after = isolated(request_seconds, versions, x)
            slow, quick = (min(isolated(start_seconds, version, x) for _ in range(STARTS)) for version in versions)
            estimate = estimated_seconds(graphopt, model, x, Path(scratch))
        gains.append((before / after, slow / quick))
        requests = [f"{before * 1e3:.1f}", f"{after * 1e3:.1f}", f"{before / after:.2f}x", f"{estimate * 1e3:.1f}"]
        print_row(model.name, *requests, f"{slow:.2f}", f"{quick:.2f}", f"{slow / quick:.2f}x")
    request, start = (statistics.geometric_mean(column) for column in zip(*gains))
    print_row("Geometric mean", "", "", f"{request:.2f}x", "", "", "", f"{start:.2f}x")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
