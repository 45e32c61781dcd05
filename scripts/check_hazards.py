"""Looks for graphs that TensorFlow runs as it is shipped before graphopt, and not after.

Each trial is a pattern that Grappler rewrites or fuses, written so that Grappler cannot see it until graphopt has
run. Trials run in child processes, since a fused kernel may abort.

Usage: scripts/tf-python scripts/check_hazards.py GRAPHOPT [PATTERN [OPTION]...]
"""

import fnmatch
import functools
import itertools
import subprocess
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow_oracle import GraphDef, Values, difference, isolated_each, open_session

v1 = tf.compat.v1
raw = tf.raw_ops
Step = Callable[[Any], Any]
Trial = Callable[[], tuple[Any, Values]]  # Builds a result in the default graph, and gives its feeds.

CHANNELS = 4


def ramp(*shape: int, dtype: Any = tf.float32) -> Any:
    return np.sin(1.0 + np.arange(np.prod(shape))).reshape(shape).astype(dtype.as_numpy_dtype)


def weights(x: Any, *shape: int) -> Any:
    return tf.constant(ramp(*shape, dtype=x.dtype))


def fed(shape: list[int], dtype: Any = tf.float32) -> tuple[Any, Values]:
    """Grappler trusts the shape that a Reshape gives, but not a placeholder's."""
    return tf.reshape(v1.placeholder(dtype, [None], "x"), shape), {"x:0": ramp(*shape, dtype=dtype).ravel()}


def hidden(x: Any) -> Any:
    """Grappler does not look through a default that graphopt takes."""
    return v1.placeholder_with_default(x, x.shape)


def convolution(op: Any, taps: tuple[int, ...], padding: str, dilation: int = 1, stride: int = 1) -> Step:
    spatial = len(taps) - 2
    extra = {"explicit_paddings": [0, 0, 1, 2, 2, 1, 0, 0]} if padding == "EXPLICIT" else {}
    return lambda x: op(
        input=x,
        filter=weights(x, *taps),
        strides=[1, *[stride] * spatial, 1],
        dilations=[1, *[dilation] * spatial, 1],
        padding=padding,
        **extra,
    )


def padded(layer: Step) -> Step:
    return lambda x: layer(hidden(tf.pad(x, [[0, 0], *[[1, 2]] * (x.shape.rank - 2), [0, 0]])))


def layers() -> Iterator[tuple[str, int, Step]]:
    """A name, the rank of the input, and the layer."""
    kinds = {
        "conv": (raw.Conv2D, (2, 2, CHANNELS, 4)),
        "pointwise": (raw.Conv2D, (1, 1, CHANNELS, 4)),
        "grouped": (raw.Conv2D, (2, 2, CHANNELS // 2, 4)),
        "depthwise": (raw.DepthwiseConv2dNative, (2, 2, CHANNELS, 1)),
        "multiplied": (raw.DepthwiseConv2dNative, (2, 2, CHANNELS, 2)),
        "conv3d": (raw.Conv3D, (2, 2, 2, CHANNELS, 4)),
        "grouped3d": (raw.Conv3D, (2, 2, 2, CHANNELS // 2, 4)),
    }
    for name, (op, taps) in kinds.items():
        yield f"{name}_same", len(taps), convolution(op, taps, "SAME", stride=2)
        yield f"{name}_dilated", len(taps), convolution(op, taps, "VALID", dilation=2)
        yield f"{name}_padded", len(taps), padded(convolution(op, taps, "VALID"))
        if len(taps) == 4:
            yield f"{name}_explicit", 4, convolution(op, taps, "EXPLICIT")
    yield "matmul", 2, lambda x: tf.matmul(x, weights(x, CHANNELS, 3))
    yield "matmul_a", 2, lambda x: tf.matmul(x, x, transpose_a=True)
    yield "matmul_b", 2, lambda x: tf.matmul(x, weights(x, 3, CHANNELS), transpose_b=True)
    yield "batch_matmul", 4, lambda x: raw.BatchMatMulV2(x=x, y=weights(x, CHANNELS, 3))


def per_channel(y: Any, dtype: Any = None) -> Any:
    """It may be fed, so graphopt cannot fold it into the weights."""
    return v1.placeholder_with_default(ramp(y.shape[-1], dtype=dtype or y.dtype) ** 2, y.shape[-1:], "operand")


def bias(y: Any) -> Any:
    return tf.nn.bias_add(y, per_channel(y))


def batch_norm(y: Any) -> Any:
    operand = per_channel(y, tf.float32)
    operands = dict.fromkeys(("scale", "offset", "mean", "variance"), operand)
    return raw.FusedBatchNormV3(x=y, is_training=False, **operands)[0]


TAILS: dict[str, list[Step]] = {
    "alone": [],
    "bias": [bias],
    "add": [lambda y: y + per_channel(y)],
    "norm": [batch_norm],
    "bias_norm": [lambda y: tf.nn.bias_add(y, weights(y, y.shape[-1])), batch_norm],
    "squeeze_bias": [lambda y: tf.squeeze(y, [1]), bias],
    "scale_bias": [lambda y: y * weights(y, y.shape[-1]), bias],
    "residual": [bias, lambda y: y + weights(y, *y.shape)],
    "steep_maximum": [lambda y: tf.maximum(y, hidden(y * 2.0))],
    "scale_mask": [lambda y: y * 0.5, lambda y: y + weights(y, y.shape[0], 1, *y.shape[2:])],
}
ACTIVATIONS: dict[str, Step] = {
    "relu6": tf.nn.relu6,
    "relu": tf.nn.relu,
    "elu": tf.nn.elu,
    "tanh": tf.tanh,
    "sigmoid": tf.sigmoid,
    "steep": lambda y: tf.nn.leaky_relu(y, 2.0),
    "maximum": lambda y: tf.maximum(y, hidden(y * 0.25)),
    "steep_maximum": lambda y: tf.maximum(y, hidden(y * 2.0)),
    "swish": lambda y: y * hidden(tf.sigmoid(y)),
}


def chain(steps: list[Step], shape: list[int], dtype: Any) -> tuple[Any, Values]:
    y, feeds = fed(shape, dtype)
    for step in steps:
        y = hidden(step(y))
    return y, feeds


def fusion_trials() -> Iterator[tuple[str, Trial]]:
    for (layer_name, rank, layer), (tail_name, tail) in itertools.product(layers(), TAILS.items()):
        shape = [2, *[5] * (rank - 2), CHANNELS]
        if tail_name == "squeeze_bias" and rank > 2:
            shape[1] = 3 if "dilated" in layer_name else 2
        name, steps = f"fusion/{layer_name}/{tail_name}", [layer, *tail]
        yield name, functools.partial(chain, steps, shape, tf.float32)
        if tail_name not in ("bias", "norm", "residual"):
            continue
        is_usual = layer_name.endswith(("same", "matmul")) and tail_name == "bias"
        for activation, step in itertools.islice(ACTIVATIONS.items(), None if is_usual else 1):
            yield f"{name}/{activation}", functools.partial(chain, [*steps, step], shape, tf.float32)
        if tail_name == "bias":
            yield f"{name}/empty", functools.partial(chain, steps, [0, *shape[1:]], tf.float32)
        for dtype in (tf.float16, tf.bfloat16, tf.float64) if layer_name.endswith(("same", "matmul")) else ():
            yield f"{name}/{dtype.name}", functools.partial(chain, [*steps, tf.nn.relu], shape, dtype)


def total(x: Any) -> Any:
    return tf.reduce_sum(tf.sin(x), 0, keepdims=x.shape.rank == 2)


# Each takes and gives a [1, 3] tensor. The second operand does not change from trip to trip.
BODIES: dict[str, Callable[[Any, Any], Any]] = {
    "sum": lambda s, x: s + s,
    "sum_of_three": lambda s, x: tf.add_n([s, s, s]),
    "sum_in_a_tree": lambda s, x: (s + x[0]) + s,
    "sum_in_a_deep_tree": lambda s, x: ((s + x[0]) + 1.0) + (x[0, 0] + s),
    "sum_of_a_negation": lambda s, x: s - (-s),
    "sum_after_a_factor": lambda s, x: (s * x + x[0] * x) + s * x,
    "sum_of_a_reshape": lambda s, x: s + tf.reshape(s, [1, 3]),
    "pack": lambda s, x: total(tf.stack([s, s])),
    "pack_of_packs": lambda s, x: total(total(tf.stack([tf.stack([s, s])] * 2))),
    "pack_of_one": lambda s, x: total(tf.stack([s])),
    "slice_of_a_pack": lambda s, x: total(tf.stack([s, x])[:1]),
    "tiling_product": lambda s, x: total(s * tf.ones([2, 3])),
    "tiling_sum": lambda s, x: total(s + tf.zeros([2, 3])),
    "zero_product": lambda s, x: s * 0.0,
    "zero_row_product": lambda s, x: s * tf.zeros([1, 3]),
    "zero_matmul": lambda s, x: tf.matmul(s, tf.zeros([3, 3])),
    "zeroth_power": lambda s, x: s**0.0,
    "cube": lambda s, x: s**3.0,
    "square": lambda s, x: s * s,
    "log1p": lambda s, x: tf.math.log(s + 1.0),
    "decided_select": lambda s, x: tf.where(tf.ones([1, 3], tf.bool), x[0, 0], s),
    "concat": lambda s, x: total(tf.concat([s, s], 0)),
    "concat_of_unary": lambda s, x: total(tf.concat([tf.exp(s), tf.exp(x)], 0)),
    "shape": lambda s, x: tf.zeros_like(s) + tf.cast(tf.size(s, tf.int64), tf.float32),
}


def loop(body: Callable[[Any, Any], Any]) -> tuple[Any, Values]:
    x, feeds = fed([1, 3])
    trips = v1.placeholder(tf.int32, [], "trips")
    result = v1.while_loop(lambda i, s: i < trips, lambda i, s: (i + 1, tf.tanh(body(s, x))), [0, x])[1]
    return result, feeds | {"trips:0": np.int32(2)}


def later_port(body: Callable[[Any, Any], Any]) -> tuple[Any, Values]:
    x, feeds = fed([2, 3])
    first, second = tf.split(x, 2)
    return tf.tanh(body(hidden(second), first)), feeds


def port_trials() -> Iterator[tuple[str, Trial]]:
    for (name, body), place in itertools.product(BODIES.items(), (loop, later_port)):
        yield f"port/{place.__name__}/{name}", functools.partial(place, body)


def run(graph_def: Any, feeds: Values, as_shipped: bool) -> Any:
    with open_session(graph_def, as_shipped) as session:
        return session.run("result:0", feeds)


def judge(trial: Trial, command: list[str]) -> str:
    try:
        with tf.Graph().as_default() as graph:
            result, feeds = trial()
            tf.reshape(result, [-1], "result")  # Grappler leaves a fetched node alone.
        original = graph.as_graph_def()
        want = run(original, feeds, as_shipped=True)
    except (ValueError, TypeError, tf.errors.OpError):
        return "does not run"
    inputs = [*feeds, *(node.name for node in original.node if node.name == "operand")]
    options = ["-", "-o-", "-q", "--outputs=result", "--inputs=" + ",".join(inputs)]
    optimized = subprocess.run([*command, *options], input=original.SerializeToString(), capture_output=True)
    if optimized.returncode:
        return f"wrong: {optimized.stderr.decode().strip()}"
    try:
        why = difference(want, run(GraphDef.FromString(optimized.stdout), feeds, as_shipped=True))
    except (ValueError, tf.errors.OpError) as error:
        why = " ".join(str(error).split())[-160:]
    return f"wrong: {why}" if why else "agrees"


def main() -> int:
    v1.disable_eager_execution()
    v1.disable_control_flow_v2()
    graphopt, pattern, *options = [*sys.argv[1:], "*"] if len(sys.argv) == 2 else sys.argv[1:]
    trials = {name: trial for name, trial in (*port_trials(), *fusion_trials()) if fnmatch.fnmatch(name, pattern)}
    agreeing = wrong = 0
    works = [functools.partial(judge, trial, [graphopt, *options]) for trial in trials.values()]
    for name, found in zip(trials, isolated_each(works), strict=True):
        verdict = found or "wrong: TensorFlow aborts"
        agreeing += verdict == "agrees"
        if verdict.startswith("wrong"):
            wrong += 1
            print(f"{name}: {verdict}", flush=True)
    print(f"{agreeing} agree, {wrong} wrong, {len(trials) - agreeing - wrong} do not run")
    return int(wrong > 0 or agreeing == 0)


if __name__ == "__main__":
    sys.exit(main())
