"""Builds the benchmark models, with seeded weights, in a folder: models.py FOLDER."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2
from timing import isolated

v1 = tf.compat.v1
Model = tuple[Any, str, dict[str, Any]]  # the GraphDef, its output, and for each input a shape or a value


def frozen(model: Any, shape: list[int]) -> Model:
    """Stands in for training: no weight is all zeros or ones, and the input reaches the output."""
    rng = np.random.default_rng(0)
    for weight in model.weights:
        if len(weight.shape) == 1 and weight.dtype == "float32":
            is_scale = "gamma" in weight.name or "variance" in weight.name
            weight.assign(rng.uniform(*((0.7, 1.3) if is_scale else (-0.1, 0.1)), weight.shape))
    for layer in model.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.0
    model(rng.uniform(-1, 1, [4, *shape]).astype("f"), training=True)
    function = tf.function(lambda x: model(x, training=False))
    concrete = function.get_concrete_function(tf.TensorSpec([None, *shape], name="x"))
    return convert_variables_to_constants_v2(concrete).graph.as_graph_def(), "Identity", {"x": [1, *shape]}


def image_model(name: str) -> Model:
    keras.utils.set_random_seed(0)
    return frozen(getattr(keras.applications, name)(weights=None, classifier_activation=None), [224, 224, 3])


def transformer() -> Model:
    keras.utils.set_random_seed(0)
    layers = keras.layers
    x = start = keras.Input([128, 512])
    for _ in range(12):
        x = layers.LayerNormalization()(x + layers.MultiHeadAttention(8, 64)(x, x))
        x = layers.LayerNormalization()(x + layers.Dense(512)(layers.Dense(2048, "gelu")(x)))
    return frozen(keras.Model(start, x), [128, 512])


def recurrent(depth: int) -> Model:
    """Stacked TensorFlow 1 loops with invariant work, and a gradient that nobody fetches."""
    v1.disable_control_flow_v2()
    rng = np.random.default_rng(0)
    with tf.Graph().as_default() as graph:
        state = total = x = v1.placeholder(tf.float32, [4, 64], "x")
        steps = v1.placeholder(tf.int32, [], "steps")
        mix = v1.placeholder(tf.float32, [64, 64], "mix")
        for _ in range(depth):
            w = tf.constant(rng.normal(0, 0.03, [64, 64]).astype("f"))
            _, state = v1.while_loop(
                lambda i, s: i < steps, lambda i, s, w=w: (i + 1, tf.tanh(s @ (w @ mix) + x)), [0, state]
            )
            total += state
        tf.gradients(tf.reduce_sum(tf.identity(total, "out")), x)
    return graph.as_graph_def(), "out", {"x": [4, 64], "mix": [64, 64], "steps": 20}


def branches(nodes: int) -> Model:
    """One long chain of decided conditionals, each with a foldable product."""
    graph = v1.GraphDef()
    graph.versions.producer = 27

    def add(name: str, op: str, *inputs: str) -> str:
        graph.node.add(name=name, op=op, input=inputs).attr["T"].type = tf.float32.as_datatype_enum
        return name

    def const(name: str, value: float) -> str:
        attrs = graph.node.add(name=name, op="Const").attr
        attrs["value"].tensor.CopyFrom(tf.make_tensor_proto(value))
        attrs["dtype"].type = attrs["value"].tensor.dtype
        return name

    attrs = graph.node.add(name="x", op="Placeholder").attr
    attrs["dtype"].type = tf.float32.as_datatype_enum
    attrs["shape"].shape.dim.add(size=4)
    current, training = "x", const("training", False)
    for i in range(nodes // 8):
        block = f"block_{i}/"
        bias = add(block + "bias", "Mul", const(block + "a", i % 97 + 0.5), const(block + "b", 0.001))
        switch = add(block + "switch", "Switch", current, training)
        kept = add(block + "abs", "Abs", add(block + "add", "AddV2", switch, bias))
        current = add(block + "merge", "Merge", kept, add(block + "neg", "Neg", switch + ":1"))
        graph.node[-1].attr["N"].i = 2
    return graph, add("out", "Identity", current), {"x": [4]}


MODELS: dict[str, Callable[[], Model]] = {
    "resnet50": lambda: image_model("ResNet50"),
    "mobilenet_v2": lambda: image_model("MobileNetV2"),
    "efficientnet_b0": lambda: image_model("EfficientNetB0"),
    "convnext_tiny": lambda: image_model("ConvNeXtTiny"),
    "transformer_12": transformer,
    "recurrent_100": lambda: recurrent(100),
    "branches_10k": lambda: branches(10_000),
    "branches_100k": lambda: branches(100_000),
    "branches_1m": lambda: branches(1_000_000),
}
TOO_SLOW_FOR_TENSORFLOW = {"branches_100k", "branches_1m"}


def write(name: str, folder: Path) -> dict[str, Any]:
    graph, output, inputs = MODELS[name]()
    (folder / f"{name}.pb").write_bytes(graph.SerializeToString(deterministic=True))
    runs = name not in TOO_SLOW_FOR_TENSORFLOW
    return {"name": name, "nodes": len(graph.node), "output": output, "inputs": inputs, "has_peers": runs}


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    models = [isolated(write, name, folder) for name in MODELS]
    (folder / "models.json").write_text(json.dumps(models, indent=1))


if __name__ == "__main__":
    main()
