"""Times single ops in TensorFlow on one core, and prints eval/cost/constants.h.

Each constant is what is left of one op's time after the terms before it, as eval/cost/node_time.c adds them up.
"""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

v1, raw = tf.compat.v1, tf.raw_ops
FLOAT = 4  # bytes
SWEEPS, ROUNDS = 8, 10
SQUARE = (256, 256)
MANY = 256 * 256
LEAST = 0.001


def run_nanoseconds(op: Callable[..., Any], shapes: tuple[tuple[int, ...], ...], count: int) -> float:
    config = v1.ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=1)
    config.graph_options.optimizer_options.opt_level = v1.OptimizerOptions.L0
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    with v1.Session(graph=tf.Graph(), config=config) as session:
        operands = [tf.constant(np.random.default_rng(0).uniform(0.5, 1, shape).astype("f")) for shape in shapes]
        last = tf.no_op()
        for _ in range(count):
            with tf.control_dependencies([last]):
                last = op(*operands).op
        run = session.make_callable(last)
        times = []
        for _ in range(ROUNDS):
            began = time.perf_counter_ns()
            run()
            times.append(time.perf_counter_ns() - began)
    return min(times)


FASTEST: dict[tuple[object, ...], float] = {}


def each(op: Callable[..., Any], *shapes: tuple[int, ...], variant: object = None) -> float:
    """Nanoseconds for one more of the op, which leaves out what a run itself costs. Noise only ever adds, so each
    run counts with the least time that it has taken in any sweep."""
    count = 200 if np.prod(shapes[0]) < 100 else 10
    times = []
    for repeats in (count, 3 * count):
        key = (op.__code__, op.__name__, variant, shapes, repeats)
        FASTEST[key] = min(FASTEST.get(key, np.inf), run_nanoseconds(op, shapes, repeats))
        times.append(FASTEST[key])
    return (times[1] - times[0]) / (2 * count)


def convolve(dilation: int) -> Callable[..., Any]:
    dilations = [1, dilation, dilation, 1]
    return lambda x, w: raw.Conv2D(input=x, filter=w, strides=[1] * 4, padding="SAME", dilations=dilations)


def measure_moves(ns: dict[str, float]) -> None:
    fixed = ns["NODE"] + ns["KERNEL"]
    ns["COPY"] = (each(lambda a, b: tf.concat([a, b], 0), SQUARE, SQUARE) - fixed) / (2 * MANY * FLOAT)
    narrow = (MANY // 4, 4)
    copied = fixed + ns["COPY"] * 2 * MANY * FLOAT
    ns["RUN"] = (each(lambda a, b: tf.concat([a, b], 1), narrow, narrow) - copied) / (2 * narrow[0])
    ns["SHUFFLE"] = (each(lambda x: tf.transpose(x, [0, 2, 1]), (4, 120, 136)) - fixed) / (4 * 120 * 136 * FLOAT)


def measure_products(ns: dict[str, float]) -> None:
    ns["MATRIX"] = each(tf.matmul, (2, 2), (2, 2)) - ns["NODE"]
    ns["EINSUM"] = each(lambda a, b: raw.Einsum(inputs=[a, b], equation="ab,bc->ac"), (2, 2), (2, 2))
    ns["EINSUM"] -= ns["NODE"] + ns["MATRIX"]
    # Two products with the same weights tell the arithmetic from the bytes.
    rows = (1, 256)
    times = [each(tf.matmul, (count, 256), SQUARE) - ns["NODE"] - ns["MATRIX"] for count in rows]
    terms = [[2 * count * MANY, FLOAT * (MANY + 2 * count * 256)] for count in rows]
    ns["PRODUCT"], ns["OPERAND"] = np.maximum(np.linalg.solve(terms, times), LEAST)
    plain = each(tf.matmul, SQUARE, SQUARE)
    for name, flag in (("FLIPPED_LEFT", "transpose_a"), ("FLIPPED_RIGHT", "transpose_b")):
        flipped = each(lambda a, b, flag=flag: tf.matmul(a, b, **{flag: True}), SQUARE, SQUARE, variant=flag)
        ns[name] = (flipped - plain) / (MANY * FLOAT)


def measure_convolutions(ns: dict[str, float]) -> None:
    ns["CONVOLUTION"] = each(convolve(1), (1, 3, 3, 8), (2, 2, 8, 8)) - ns["NODE"]
    pixels, window, outputs = 48 * 48, 9, 32
    fixed = ns["NODE"] + ns["CONVOLUTION"]
    for name, channels, dilation in (("PATCH", 32, 1), ("DILATED_PATCH", 32, 2), ("NARROW_PATCH", 3, 1)):
        patches = pixels * window * channels
        rest = fixed + ns["PRODUCT"] * 2 * patches * outputs + ns["OPERAND"] * FLOAT * pixels * (channels + outputs)
        taken = each(convolve(dilation), (1, 48, 48, channels), (3, 3, channels, outputs), variant=dilation)
        ns[name] = (taken - rest) / patches
    row = each(convolve(1), (1, 1, pixels, 32), (1, 2, 32, outputs), variant=1)
    rest = fixed + ns["PRODUCT"] * 2 * pixels * 64 * outputs + ns["OPERAND"] * FLOAT * pixels * (32 + outputs)
    ns["ROW_PATCH"] = (row - rest) / (pixels * 64)
    depthwise = each(lambda x, w: tf.nn.depthwise_conv2d(x, w, [1] * 4, "SAME"), (1, 48, 48, 32), (3, 3, 32, 1))
    ns["DEPTHWISE"] = (depthwise - fixed - ns["OPERAND"] * FLOAT * pixels * 64) / (2 * pixels * window * 32)


def measure() -> dict[str, float]:
    ns = {"NODE": each(lambda a, b: raw.AddV2(x=a, y=b), (1,), (1,))}
    ns["KERNEL"] = each(lambda a, b: raw.AddV2(x=a, y=b), (2, 2), (2,)) - ns["NODE"]
    for name, op in (("PLAIN", tf.square), ("DIVISION", tf.sqrt), ("POLYNOMIAL", tf.tanh), ("SCALAR", tf.math.erfc)):
        ns[name] = (each(op, SQUARE) - ns["NODE"]) / MANY
    ns["BROADCAST"] = (each(tf.multiply, SQUARE, (256,)) - ns["NODE"] - ns["KERNEL"]) / MANY - ns["PLAIN"]
    measure_moves(ns)
    measure_products(ns)
    measure_convolutions(ns)
    return ns


def main() -> None:
    constants = [measure() for _ in range(SWEEPS)][-1]
    print("/* Nanoseconds. scripts/bench/calibrate.py measures them and prints this file. */")
    print("#ifndef GRAPHOPT_EVAL_COST_CONSTANTS_H\n#define GRAPHOPT_EVAL_COST_CONSTANTS_H\n")
    for name, value in constants.items():
        print(f"#define NS_{name} {float(f'{max(value, LEAST):.2g}')}")
    print("\n#endif")


if __name__ == "__main__":
    main()
