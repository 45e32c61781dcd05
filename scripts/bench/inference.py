"""Times `graphopt run` against TensorFlow on one image, and checks that its bits never vary.

graphopt's time is that of the whole process, loading included. TensorFlow's is that of one call in a warm
session with its default optimizations. Both use every CPU that this process may use.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

INPUT, OUTPUT, SHAPE = "x", "Identity", [1, 224, 224, 3]
TARGET_RATIO = 1.5
TOLERANCE = 1e-3
SETTINGS = [
    {"GRAPHOPT_THREADS": "1"},
    {"GRAPHOPT_THREADS": "5"},
    {"GRAPHOPT_THREADS": "2", "GRAPHOPT_NO_AVX2": "1"},
]


def resnet50() -> bytes:
    keras.utils.set_random_seed(0)
    model = keras.applications.ResNet50(weights=None, classifier_activation=None)
    function = tf.function(lambda x: model(x, training=False))
    concrete = function.get_concrete_function(tf.TensorSpec([None, *SHAPE[1:]], name=INPUT))
    return bytes(convert_variables_to_constants_v2(concrete).graph.as_graph_def().SerializeToString())


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def tensorflow_runner(model: Path, image: Any) -> Callable[[], Any]:
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(tf.compat.v1.GraphDef.FromString(model.read_bytes()), name="")
    session = tf.compat.v1.Session(graph=graph)
    return lambda: session.run(f"{OUTPUT}:0", {f"{INPUT}:0": image})


def run_graphopt(graphopt: Path, model: Path, folder: Path, setting: dict[str, str]) -> Any:
    command = [str(graphopt), "run", str(model), f"--feed={INPUT}={folder}/image.npy", f"--outputs={OUTPUT}"]
    environment = {**os.environ, **setting}
    subprocess.run([*command, f"--out-dir={folder}"], check=True, stdout=subprocess.DEVNULL, env=environment)
    return np.load(folder / f"{OUTPUT}.npy")


def compare(graphopt: Path, model: Path, folder: Path, repeats: int) -> bool:
    image = np.random.default_rng(0).uniform(-1, 1, SHAPE).astype(np.float32)
    np.save(folder / "image.npy", image)
    run_tensorflow = tensorflow_runner(model, image)
    expected, result = run_tensorflow(), run_graphopt(graphopt, model, folder, {})
    error = float(np.abs(result - expected).max() / np.abs(expected).max())
    same_bits = all(run_graphopt(graphopt, model, folder, each).tobytes() == result.tobytes() for each in SETTINGS)

    # The two take turns, so that both meet the same noise.
    rounds = [
        (seconds(run_tensorflow), seconds(lambda: run_graphopt(graphopt, model, folder, {}))) for _ in range(repeats)
    ]
    theirs, ours = (statistics.median(times[side] for times in rounds) for side in (0, 1))
    print(f"{model.name} on {len(os.sched_getaffinity(0))} CPUs, median of {repeats}")
    print(
        f"TensorFlow {theirs * 1e3:.0f} ms, graphopt {ours * 1e3:.0f} ms: {ours / theirs:.2f}x (target {TARGET_RATIO}x)"
    )
    print(f"largest difference from TensorFlow: {error:.1e} of the largest output")
    print(f"same bits on 1, 2 and 5 threads and without AVX2: {'yes' if same_bits else 'NO'}")
    return same_bits and error <= TOLERANCE and ours <= TARGET_RATIO * theirs


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graphopt", type=Path)
    parser.add_argument("model", type=Path, help="a frozen image model; ResNet-50 is written here if it is missing")
    parser.add_argument("--repeats", type=int, default=11)
    arguments = parser.parse_args()
    if not arguments.model.exists():
        arguments.model.parent.mkdir(parents=True, exist_ok=True)
        arguments.model.write_bytes(resnet50())
    with tempfile.TemporaryDirectory() as folder:
        return 0 if compare(arguments.graphopt, arguments.model, Path(folder), arguments.repeats) else 1


if __name__ == "__main__":
    sys.exit(main())
