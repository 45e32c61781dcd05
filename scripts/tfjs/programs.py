"""Small models for the ways in which TensorFlow.js's executor differs from TensorFlow's."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from .trial import Model

v1 = tf.compat.v1
X = np.sin(np.arange(72, dtype="f")).reshape(2, 3, 4, 3)
PROGRAMS: list[Callable[[Any], dict[str, Any]]] = []
program = PROGRAMS.append


def weights(*shape: int) -> Any:
    return tf.constant(np.cos(np.arange(np.prod(shape), dtype="f")).reshape(shape))


@program
def fused_layers(x: Any) -> dict[str, Any]:
    activations = [tf.identity, tf.nn.relu, tf.nn.relu6, tf.nn.elu, tf.sigmoid, lambda h: tf.nn.leaky_relu(h, 0.3)]
    results: dict[str, Any] = {}
    for index, activation in enumerate(activations):
        h, padding = x * float(index + 2), ["SAME", "VALID", [[0, 0], [1, 0], [2, 1], [0, 0]]][index % 3]
        layers = {
            "convolution": tf.nn.conv2d(h, weights(2, 2, 3, 6), 1 + index // 4, padding, dilations=1 + (index == 3)),
            "depthwise": tf.nn.depthwise_conv2d(h, weights(2, 2, 3, 2), [1, 1, 1, 1], padding),
            "product": tf.matmul(tf.reshape(h, [-1, 3]), weights(6, 3), transpose_b=True),
        }
        results |= {f"{name}_{index}": activation(tf.nn.bias_add(y, weights(6))) for name, y in layers.items()}
    return results


@program
def prelu(x: Any) -> dict[str, Any]:
    return {"y": tf.nn.relu(x) + -weights(3) * tf.nn.relu(-x)}


@program
def outputs_that_share_nodes(x: Any) -> dict[str, Any]:
    values, indices = tf.math.top_k(x, 2)
    return {"values": values, "indices": indices, "again": values, "input": x, "constant": weights(2)}


@program
def branch_gives_a_constant(x: Any) -> dict[str, Any]:
    return {"y": tf.cond(x[0, 0, 0, 1] > 0, lambda: weights(3), lambda: tf.concat([x[0, 0, 0, :2], [7.0]], 0))}


@program
def loop_uses_later_ports(x: Any) -> dict[str, Any]:
    def step(i: Any, h: Any, _: Any, rows: Any) -> Any:
        values, indices = tf.math.top_k(h, 3)
        h = tf.tanh(tf.concat(tf.split(values, 3, -1)[::-1], -1) + tf.cast(indices, tf.float32) * weights(3))
        return i + 1, h, weights(2), rows.write(i, h)

    start = (0, x, tf.zeros(2), tf.TensorArray(tf.float32, tf.shape(x)[0]))
    _, h, pair, rows = tf.while_loop(lambda i, *_: i < tf.shape(x)[0], step, start)
    return {"h": h, "pair": pair, "rows": rows.stack()}


@program
def branch_in_a_loop(x: Any) -> dict[str, Any]:
    return {"y": tf.map_fn(lambda row: tf.cond(row[0, 0, 1] > 0, lambda: row * weights(3), lambda: row - 1), x)}


@program
def loops_start_from_equal_lists(x: Any) -> dict[str, Any]:
    return {"y": tf.map_fn(tf.tanh, x) - tf.map_fn(lambda row: tf.map_fn(tf.nn.softmax, row), x)}


@program
def inner_loop_fills_an_outer_list(x: Any) -> dict[str, Any]:
    def fill(i: Any, cells: Any) -> Any:
        def put(k: Any, cells: Any) -> Any:
            at = 3 * i + k
            return k + 1, tf.cond(k > 0, lambda: cells.write(at, x[i, k] * 2), lambda: cells.write(at, -x[i, k]))

        return i + 1, tf.while_loop(lambda k, _: k < tf.size(x[0]) // 12, put, (0, cells))[1]

    cells = tf.TensorArray(tf.float32, 3 * tf.shape(x)[0], element_shape=[4, 3])
    return {"y": tf.while_loop(lambda i, _: i < tf.shape(x)[0], fill, (0, cells))[1].stack()}


@program
def narrow_and_wide_constants(x: Any) -> dict[str, Any]:
    index = tf.argmax(x, -1)
    tables = [tf.constant([-3, 5, 100], kind) for kind in (tf.int8, tf.int64, tf.float64, tf.float16)]
    return {f"y{i}": tf.gather(table, index) for i, table in enumerate([*tables, tf.constant(["a", "", "é"])])}


def saved(folder: Path, name: str, serve: Callable[[Any], Any], holds: Any = None) -> Model:
    module = tf.Module()
    module.holds, module.serve = holds, tf.function(serve, [tf.TensorSpec([None, 3, 4, 3], name="x")], autograph=False)
    tf.saved_model.save(module, str(folder / name), signatures=module.serve)
    return Model(name, folder / name, [{"x": X}, {"x": -X[:1]}], [module.serve(X), module.serve(-X[:1])])


def with_old_control_flow(folder: Path, serve: Callable[[Any], Any]) -> Model:
    v1.disable_control_flow_v2()
    with v1.Session(graph=tf.Graph()) as session:
        x = v1.placeholder(tf.float32, [None, 3, 4, 3], "x")
        outputs = {f"{key}_out": tf.identity(value, f"{key}_out") for key, value in serve(x).items()}
        path = folder / f"{serve.__name__}_v1.pb"
        path.write_bytes(session.graph_def.SerializeToString())
        wanted = [session.run(outputs, {x: value}) for value in (X, -X[:1])]
    v1.enable_control_flow_v2()
    return Model(path.stem, path, [{"x": X}, {"x": -X[:1]}], wanted, [f"--outputs={','.join(outputs)}"])


def programs(folder: Path) -> Iterator[Model]:
    for serve in PROGRAMS:
        yield saved(folder, serve.__name__, serve)
        if "branch" in serve.__name__ or "loop" in serve.__name__:
            yield with_old_control_flow(folder, serve)
    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(np.array([0, 2]), [5.0, 8.0]), -1.0)
    yield saved(folder, "table", lambda x: {"y": table[tf.argmax(tf.reshape(x, [-1, 3]), 1)]}, table)
    yield saved(folder, "table_of_images", lambda x: {"y": table[tf.argmax(x, -1)]}, table)
    layers = [keras.layers.Reshape([-1, 3]), keras.layers.Bidirectional(keras.layers.LSTM(5)), keras.layers.Dense(2)]
    network = keras.Sequential([keras.Input([3, 4, 3]), *layers])
    yield saved(folder, "recurrent", lambda x: {"y": network(x)}, [variable.value for variable in network.variables])
