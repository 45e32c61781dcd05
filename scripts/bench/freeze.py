"""Times freezing and optimizing a SavedModel: graphopt against TensorFlow's own way.

graphopt's time is that of the whole process. TensorFlow's covers loading, convert_variables_to_constants_v2,
Grappler and writing the file, but not importing TensorFlow. The two results must compute the same values.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf import config_pb2, meta_graph_pb2, saved_model_pb2
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2
from tensorflow.python.grappler import tf_optimizer

SHAPE = [1, 224, 224, 3]
TARGET_RATIO = 20
TOLERANCE = 1e-3


def export_resnet50(folder: Path) -> None:
    keras.utils.set_random_seed(0)
    keras.applications.ResNet50(weights=None, classifier_activation=None).export(str(folder), verbose=False)


def freeze_with_tensorflow(folder: Path, target: Path) -> tuple[str, str]:
    """Returns the names of the input and the output."""
    model = tf.saved_model.load(str(folder))
    frozen = convert_variables_to_constants_v2(model.signatures["serving_default"])
    meta = meta_graph_pb2.MetaGraphDef(graph_def=frozen.graph.as_graph_def())
    meta.collection_def["train_op"].node_list.value.extend(each.name for each in frozen.inputs + frozen.outputs)
    config = config_pb2.ConfigProto()
    options = config.graph_options.rewrite_options
    options.remapping = options.layout_optimizer = options.OFF  # They make ops that only TensorFlow runs.
    target.write_bytes(tf_optimizer.OptimizeGraph(config, meta).SerializeToString())
    return frozen.inputs[0].name, frozen.outputs[0].name


def signature_names(folder: Path) -> tuple[str, str]:
    model = saved_model_pb2.SavedModel.FromString((folder / "saved_model.pb").read_bytes())
    signature = model.meta_graphs[0].signature_def["serving_default"]
    (source,), (result,) = signature.inputs.values(), signature.outputs.values()
    return source.name, result.name


def run(path: Path, names: tuple[str, str]) -> tuple[Any, int]:
    """The output for a fixed image, and the number of nodes."""
    graph_def = tf.compat.v1.GraphDef.FromString(path.read_bytes())
    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        tf.import_graph_def(graph_def, name="")
        return session.run(names[1], {names[0]: np.random.default_rng(0).uniform(-1, 1, SHAPE)}), len(graph_def.node)


def compare(graphopt: Path, model: Path, scratch: Path, repeats: int) -> bool:
    theirs, ours = [], []
    for turn in range(repeats):  # The two take turns, so that both meet the same noise.
        their_file, our_file = scratch / f"tensorflow{turn}.pb", scratch / f"graphopt{turn}.pb"
        start = time.perf_counter()
        names = freeze_with_tensorflow(model, their_file)
        theirs.append(time.perf_counter() - start)
        start = time.perf_counter()
        subprocess.run([str(graphopt), str(model), "--freeze", "--quiet", "-o", str(our_file)], check=True)
        ours.append(time.perf_counter() - start)
    (expected, their_nodes), (result, our_nodes) = run(their_file, names), run(our_file, signature_names(model))
    error = float(np.abs(result - expected).max() / np.abs(expected).max())
    their_time, our_time = statistics.median(theirs), statistics.median(ours)
    print(f"{model.name} on {len(os.sched_getaffinity(0))} CPUs, median of {repeats}")
    print(f"TensorFlow {their_time:.2f} s, {their_nodes} nodes; graphopt {our_time:.3f} s, {our_nodes} nodes")
    print(f"{their_time / our_time:.0f}x faster (target {TARGET_RATIO}x)")
    print(f"largest difference from TensorFlow: {error:.1e} of the largest output")
    return error <= TOLERANCE and their_time >= TARGET_RATIO * our_time


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graphopt", type=Path)
    parser.add_argument("model", type=Path, help="an image SavedModel; ResNet-50 is exported here if it is missing")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    if not arguments.model.exists():
        export_resnet50(arguments.model)
    with tempfile.TemporaryDirectory() as scratch:
        return 0 if compare(arguments.graphopt, arguments.model, Path(scratch), arguments.repeats) else 1


if __name__ == "__main__":
    sys.exit(main())
