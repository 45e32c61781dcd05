"""Checks in TensorFlow that compiled functions, and those of a SavedModel under a tape, survive graphopt.

Each case is saved, optimized and loaded again. Its value in a session, and its value and first two gradients
in Python, must be those of the input. Run it with scripts/tf-python.
"""

import argparse
import fnmatch
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

Body = Callable[[Any, Any], Any]  # Of the input, and of a variable; both have three elements.
INPUT = np.array([0.6, -1.3, 2.4], "f")


def trips(x: Any) -> Any:
    return tf.cast(x[2], tf.int32) + 1


def loop(x: Any, step: Callable[..., Any], *start: Any) -> Any:
    count = trips(x)
    return tf.while_loop(lambda i, *_: i < count, lambda i, *state: (i + 1, *step(i, *state)), (0, *start))[1:]


def with_gradient(value: Callable[[Any], Any], factor: float) -> Any:
    return tf.custom_gradient(lambda x: (value(x), lambda upstream: upstream * factor))


def overridden(x: Any, w: Any) -> Any:
    with tf.compat.v1.get_default_graph().gradient_override_map({"Identity": "Neg"}):
        return tf.identity(x) * w + tf.raw_ops.Identity(input=x * x)


def captures_forward_value(x: Any, w: Any) -> Any:
    def clipped(x: Any) -> Any:
        steep = tf.exp(tf.identity(x))
        return tf.identity(x), lambda upstream: upstream * steep

    return tf.custom_gradient(clipped)(x * w)


def collected(x: Any, w: Any) -> Any:
    def step(i: Any, state: Any, found: Any) -> Any:
        return tf.tanh(state * w + x), found.write(i, state)

    return tf.reduce_sum(loop(x, step, x, tf.TensorArray(tf.float32, trips(x)))[1].stack(), 0)


def traced_under_a_tape(x: Any, w: Any) -> Any:
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = tf.cond(x[0] > 0, lambda: tf.sin(x) * w, lambda: x)
        y = loop(x, lambda i, s: [tf.sin(s) * w], y)[0]
    return y + tape.gradient(y, x)


def called_twice(x: Any, w: Any) -> Any:
    inner = tf.function(lambda a, b: (a * tf.stop_gradient(b) * w, b))
    return inner(x, x)[0] + inner(x * 2, tf.ones(3))[0]


def indices(x: Any) -> Any:
    return tf.cast(x * 3, tf.int32)


DIFFERENTIATED: dict[str, Body] = {
    "stopped": lambda x, w: x * tf.stop_gradient(x * w) + w,
    "straight_through": lambda x, w: (x + tf.stop_gradient(tf.round(x) - x)) * w,
    "custom": lambda x, w: with_gradient(tf.round, 5)(x) * w,
    "custom_of_zeros": lambda x, w: with_gradient(tf.zeros_like, 5)(x) * 2 + w,
    "custom_of_identity": lambda x, w: with_gradient(lambda x: x, -1)(x * w),
    "custom_captures": captures_forward_value,
    "overridden": overridden,
    "tied_maximum": lambda x, w: tf.maximum(x, x) * tf.abs(tf.abs(w)) + tf.nn.relu(tf.nn.relu(x)),
    "only_empty": lambda x, w: tf.reduce_sum(x[:0]) + w,
    "constant_choice": lambda x, w: tf.where(True, w, x),
    "loop_invariant": lambda x, w: loop(x, lambda i, s: [tf.tanh(s * tf.exp(w) + tf.sin(x))], x)[0],
    "loop_swaps": lambda x, w: tf.multiply(*loop(x, lambda i, a, b: (b * a, a), x, w * 2)),
    "loop_repeats": lambda x, w: tf.multiply(*loop(x, lambda i, a, b: (a * b, a * b), x, w * 1)),
    "loop_collects": collected,
    "loop_in_loop": lambda x, w: loop(x, lambda i, s: loop(x, lambda j, t: [tf.sin(t * w)], s), x)[0],
    "loop_stops": lambda x, w: loop(x, lambda i, s: [s * tf.stop_gradient(s) * w], x)[0],
    "branch": lambda x, w: tf.cond(x[0] > 0, lambda: x * w, lambda: tf.identity(x)),
    "branch_decided": lambda x, w: tf.cond(tf.constant(1) > 0, lambda: tf.stop_gradient(x) * x, lambda: w * 1),
    "mapped": lambda x, w: tf.map_fn(lambda v: tf.reduce_sum(v * w * w), x),
    "traced_under_a_tape": traced_under_a_tape,
    "called_twice": called_twice,
}

COMPILED: dict[str, Body] = {
    "plain": lambda x, w: tf.tanh(x * w) + 2.0 * tf.exp(tf.constant(1.0)),
    "gather": lambda x, w: tf.gather(x, indices(x)),
    "gather_constant": lambda x, w: x + tf.gather([1.0, 2.0], indices(tf.constant(INPUT))),
    "division": lambda x, w: tf.cast(indices(x) // indices(x * 0), tf.float32),
    "cast": lambda x, w: tf.cast(tf.cast(x * 1e20, tf.int32), tf.float32),
    "maximum_of_nan": lambda x, w: tf.maximum(x, tf.sqrt(x)) + tf.nn.relu6(tf.sqrt(x)),
    "random": lambda x, w: x + tf.random.stateless_normal([3], [1, 2]),
    "random_in_callee": lambda x, w: x + tf.function(lambda: tf.random.stateless_uniform([3], [1, 2]))(),
    "random_in_loop": lambda x, w: loop(x, lambda i, s: [s + tf.random.stateless_uniform([3], [1, 2])], x)[0],
    "failing_assert": lambda x, w: tf.debugging.check_numerics(tf.sqrt(x), "ignored"),
    "integer_quotient": lambda x, w: tf.cast(tf.raw_ops.RealDiv(x=indices(x), y=[2, 2, 2]), tf.float32),
    "seven_dimensions": lambda x, w: tf.reduce_sum(
        tf.reshape(tf.tile(x, [27]), [3, 1] * 3 + [3]) + tf.reshape(tf.tile(x, [9]), [1, 3] * 3 + [1]), range(6)
    ),
    "loop_invariant": lambda x, w: loop(x, lambda i, s: [s + tf.linalg.matvec(x[:, None] * w, x)], x)[0],
    "loop_shapes": lambda x, w: loop(x, lambda i, s: [s + tf.fill(tf.shape(x) * 1, x[0])], x)[0],
}


def save(body: Body, folder: Path, compiled: bool) -> None:
    module = tf.Module()
    module.w = tf.Variable([0.5, -0.7, 0.9])
    module.f = tf.function(
        lambda x: body(x, module.w), [tf.TensorSpec([3], name="x")], autograph=False, jit_compile=compiled or None
    )
    tf.saved_model.save(module, str(folder), signatures=module.f)


def served(folder: Path) -> Any:
    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        signature = tf.compat.v1.saved_model.load(session, ["serve"], str(folder)).signature_def["serving_default"]
        return session.run(signature.outputs["output_0"].name, {signature.inputs["x"].name: INPUT})


def derivatives(folder: Path, order: int) -> Any:
    model, x = tf.saved_model.load(str(folder)), tf.constant(INPUT)

    def take(order: int) -> Any:
        if order == 0:
            return [model.f(x)]
        with tf.GradientTape() as tape:
            tape.watch(x)
            lower = [value for value in take(order - 1) if value is not None]
        return tape.gradient(lower, [x, model.w])

    return take(order)


def disagreement(source: Path, result: Path, orders: int) -> str | None:
    uses: dict[str, Callable[[Path], Any]] = {"a session": lambda folder: [served(folder)]}
    for order in range(orders + 1):
        uses[f"derivative {order}"] = lambda folder, order=order: derivatives(folder, order)  # type: ignore[misc]
    for label, use in uses.items():
        try:
            wanted = use(source)
        except Exception:  # Not everything has a second derivative.
            if label == "derivative 2":
                continue
            raise
        try:
            found = use(result)
        except Exception as error:
            return f"{label}: {' '.join(str(error).split())[:200]}"
        for a, b in zip(wanted, found, strict=True):
            if (a is None) != (b is None) or (a is not None and not np.allclose(a, b, 1e-4, 1e-6, equal_nan=True)):
                return f"{label}: {a} became {b}"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graphopt", default="build/graphopt")
    parser.add_argument("--only", default="*", help="a pattern, such as 'compiled/*'")
    parser.add_argument("--level", default="2")
    args = parser.parse_args()
    tf.get_logger().setLevel("ERROR")
    cases = {f"gradient/{name}": body for name, body in DIFFERENTIATED.items()}
    cases |= {f"compiled/{name}": body for name, body in COMPILED.items()}
    names, wrong = fnmatch.filter(cases, args.only), 0
    for name in names:
        with tempfile.TemporaryDirectory() as scratch:
            source, result, compiled = Path(scratch, "in"), Path(scratch, "out"), name.startswith("compiled")
            save(cases[name], source, compiled)
            subprocess.run([args.graphopt, source, "-o", result, "-q", f"-O{args.level}"], check=True)
            why = disagreement(source, result, 0 if compiled else 2)
        wrong += why is not None
        print(f"{name:36} {f'WRONG in {why}' if why else 'ok'}", flush=True)
    print(f"{len(names)} cases, {wrong} wrong")
    return int(wrong > 0 or not names)


if __name__ == "__main__":
    sys.exit(main())
