"""Has TensorFlow judge random programs: the original, each optimized form, and our interpreter.

Each runs with TensorFlow's optimizers off, and then as it is shipped; with `shipped`, only so.

Usage: random-programs export FIRST COUNT | scripts/tf-python scripts/random_programs.py COUNT [shipped]
"""

import collections
import json
import multiprocessing
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow_oracle import GraphDef, Values, difference, isolated, open_session

Player = Callable[[str, dict[str, Any], bool], list[Values | str]]


def decode(encoded: list[Any]) -> Any:
    dtype, shape, data = encoded
    return np.frombuffer(bytes.fromhex(data), tf.as_dtype(dtype).as_numpy_dtype).reshape(shape).copy()


def tensor_name(name: str) -> str:
    return name if ":" in name else f"{name}:0"


def read_variable(graph: Any, name: str) -> Any:
    op = graph.get_operation_by_name(name)
    if op.type == "VarHandleOp":
        return tf.raw_ops.ReadVariableOp(resource=op.outputs[0], dtype=op.get_attr("dtype"))
    return op.outputs[0]


def run_session(session: Any, fetches: Values, targets: list[str], feeds: Values) -> Values:
    """Session.run without its Python layer, which would take most of the time."""
    if not fetches and not targets:
        return {}
    values = session._call_tf_sessionrun(
        None,
        {session.graph.get_tensor_by_name(name)._as_tf_output(): value for name, value in feeds.items()},
        [tensor._as_tf_output() for tensor in fetches.values()],
        [session.graph.get_operation_by_name(name)._c_op for name in targets],
        None,
    )
    return dict(zip(fetches, values, strict=True))


def play(graph_hex: str, program: dict[str, Any], as_shipped: bool = False) -> list[Values | str]:
    """For each run, the live outputs and the variables afterwards, or why it failed."""
    results: list[Values | str] = []
    with open_session(GraphDef.FromString(bytes.fromhex(graph_hex)), as_shipped) as session:
        graph = session.graph
        variables = {name: read_variable(graph, name) for name in program["runs"][0]["variables"]}
        session._extend_graph()
        for run in program["runs"]:
            feeds = {tensor_name(name): decode(value) for name, value in run["feeds"].items()}
            outputs = {name: value for name, value in run["outputs"].items() if name not in run["feeds"]}
            live = {name: graph.get_tensor_by_name(tensor_name(name)) for name in outputs if outputs[name]}
            targets = [name.lstrip("^").split(":")[0] for name in outputs if name not in live]
            try:
                run_session(session, {}, program["initializers"], {})
                values = run_session(session, live, targets, feeds)
                results.append(values | run_session(session, variables, [], {}))
            except (tf.errors.OpError, ValueError) as error:
                results.append(" ".join(str(error).split())[:300])
    return results


def disagreement(want: Values, got: Values | str, exact: bool) -> str | None:
    if isinstance(got, str):
        return f"it fails: {got}"
    for name, value in want.items():
        if why := difference(value, got[name], exact=exact and not name.startswith("signal")):
            return f"{name}: {why}"
    return None


def judge(program: dict[str, Any]) -> tuple[str, str]:
    """A verdict, and what lies behind it."""
    if not program["runs"]:
        return "vacuous", ""
    try:
        expected = play(program["graph"], program)
    except ValueError as error:
        return "not imported", " ".join(str(error).split())[:300]
    for recipe, graph_hex in enumerate(program["optimized"]):
        if graph_hex in [program["graph"], *program["optimized"][:recipe]]:
            continue
        try:
            found = play(graph_hex, program)
        except ValueError as error:
            return "wrong", f"recipe {recipe} is not imported: {' '.join(str(error).split())[:300]}"
        for want, got in zip(expected, found, strict=True):
            if not isinstance(want, str) and (why := disagreement(want, got, exact=True)):
                return "wrong", f"recipe {recipe}: {why}"
    # A session's random ops go on from run to run, where the interpreter started each run afresh.
    comparable = 1 if b"RandomUniformInt".hex() in program["graph"] else len(expected)
    for run, result in zip(program["runs"][:comparable], expected, strict=False):
        values = run["outputs"] | run["variables"]
        ours = {name: decode(value) for name, value in values.items() if value and name not in run["feeds"]}
        if why := disagreement(ours, result, exact=False):
            return "misread", f"TensorFlow differs from the interpreter: {why}"
    return "agree", ""


def without_call_optimizer(graph_hex: str) -> str:
    """A partitioned call has Grappler run on its body by a config of its own, whatever the session's says."""
    config = tf.compat.v1.ConfigProto()
    config.graph_options.optimizer_options.opt_level = tf.compat.v1.OptimizerOptions.L0
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    graph = GraphDef.FromString(bytes.fromhex(graph_hex))
    inner_nodes = [node for function in graph.library.function for node in function.node_def]
    for node in [*graph.node, *inner_nodes]:
        if node.op in ("PartitionedCall", "StatefulPartitionedCall"):
            node.attr["config_proto"].s = config.SerializeToString()
    return str(graph.SerializeToString().hex())


def play_apart(graph_hex: str, program: dict[str, Any], as_shipped: bool) -> list[Values | str]:
    return isolated(lambda: play(graph_hex, program, as_shipped), 30) or ["it aborts or hangs"] * len(program["runs"])


def judge_as_shipped(program: dict[str, Any], plain: dict[str, Any], play: Player) -> tuple[str, str]:
    """A result may differ from the unoptimized one only where the original does, and in the same way."""
    truths, originals = play(plain["graph"], program, False), play(program["graph"], program, True)
    verdict = "agree"
    for recipe, graph_hex in enumerate(program["optimized"]):
        if graph_hex in [program["graph"], *program["optimized"][:recipe]]:
            continue
        for truth, original, got in zip(truths, originals, play(graph_hex, program, True), strict=True):
            if isinstance(truth, str) or isinstance(original, str):
                continue
            if isinstance(got, str):
                return "wrong", f"recipe {recipe}, as shipped: it fails: {got}"
            for name, value in got.items():
                if (why := difference(truth[name], value)) and difference(original[name], value):
                    return "wrong", f"recipe {recipe}, as shipped: {name}: {why}"
                verdict = "changed by Grappler" if why else verdict
    return verdict, ""


def judge_both_ways(line: str) -> tuple[int, str, str]:
    program = json.loads(line)
    plain = program | {
        "graph": without_call_optimizer(program["graph"]),
        "optimized": [without_call_optimizer(graph) for graph in program["optimized"]],
    }
    verdict, why = "agree" if program["runs"] else "vacuous", ""
    if "shipped" not in sys.argv:
        verdict, why = isolated(lambda: judge(plain)) or ("wrong", "TensorFlow aborts or hangs")
    if verdict == "agree":
        together = isolated(lambda: judge_as_shipped(program, plain, play), 30)
        verdict, why = together or judge_as_shipped(program, plain, play_apart)
    return program["seed"], verdict, why


def main() -> int:
    tally: collections.Counter[str] = collections.Counter()
    with multiprocessing.Pool() as pool:
        for seed, verdict, why in pool.imap(judge_both_ways, sys.stdin, 8):
            tally[verdict] += 1
            if why:
                print(f"{verdict} {seed}: {why}", flush=True)
    print(", ".join(f"{count} {verdict}" for verdict, count in tally.most_common()))
    is_complete = tally.total() == int(sys.argv[1])  # The exporter stops if graphopt fails.
    return int(not is_complete or not tally["agree"] or tally["wrong"] > 0 or tally["misread"] > 0)


if __name__ == "__main__":
    sys.exit(main())
