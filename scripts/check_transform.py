"""Has TensorFlow check a recipe on the frozen graphs of some folders, for graphopt and for transform_graph.

The folders' manifests are those of check_run.py. A graph counts if it runs as it is, holds no variable, and is fed
through placeholders alone. The exit status is 1 if any of graphopt's results is wrong.
"""

import argparse
import collections
import fnmatch
import functools
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from check_run import feed_value, seed_random_ops
from tensorflow.python.util._pywrap_transform_graph import TransformGraphWithStringInputs
from tensorflow_oracle import GraphDef, difference, isolated, open_session, read_graph

DEPLOYMENT = (
    "strip_unused_nodes remove_nodes(op=Identity, op=CheckNumerics) fold_constants(ignore_errors=true) "
    "fold_batch_norms fold_old_batch_norms"
)
Case = dict[str, Any]
Tool = Callable[[bytes, str, str, str], bytes]


def node_names(tensors: Any) -> list[str]:
    return sorted({name.split(":")[0] for name in tensors})


def inputs_of(case: Case) -> list[str]:
    return node_names(name for feeds in [*case["runs"], case.get("set", {})] for name in feeds)


def is_frozen_and_fed_plainly(graph: Any, case: Case) -> bool:
    ops = {node.name: node.op for node in graph.node}
    has_variables = {"Variable", "VariableV2", "VarHandleOp"} & set(ops.values())
    return not has_variables and all(ops[name].startswith("Placeholder") for name in inputs_of(case))


def results(graph: Any, case: Case) -> list[Any]:
    values = []
    pinned = {f"{name}:0": value for name, value in case.get("set", {}).items()}
    with open_session(graph) as session:
        for name in case["init"]:
            session.run(name)
        for feeds in case["runs"]:
            values += session.run(
                case["fetch"], pinned | {name: feed_value(name, spec) for name, spec in feeds.items()}
            )
    return values


def graphopt_tool(program: str) -> Tool:
    def transform(model: bytes, inputs: str, outputs: str, recipe: str) -> bytes:
        with tempfile.NamedTemporaryFile() as source:
            source.write(model)
            source.flush()
            lists = [f"--inputs={inputs}"] * bool(inputs) + [f"--outputs={outputs}"]
            command = [program, "transform", f"--in_graph={source.name}", "--out_graph=-", f"--transforms={recipe}"]
            done = subprocess.run(command + lists, capture_output=True, check=False)
        if done.returncode:
            raise ValueError(done.stderr.decode(errors="replace"))
        return done.stdout

    return transform


def original_tool(model: bytes, inputs: str, outputs: str, recipe: str) -> bytes:
    return bytes(TransformGraphWithStringInputs(model, inputs.encode(), outputs.encode(), recipe.encode()))


def verdict(graph: Any, case: Case, program: str | None, recipe: str) -> str:
    """The number of nodes left, or why the result is wrong. Without a program, transform_graph makes it."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    tool = graphopt_tool(program) if program else original_tool
    expected = results(graph, case)
    try:
        names = ",".join(inputs_of(case)), ",".join(node_names(case["fetch"] + case["init"]))
        result = GraphDef.FromString(tool(graph.SerializeToString(), *names, recipe))
        reasons = [difference(want, got) for want, got in zip(expected, results(result, case), strict=True)]
    except Exception as error:  # noqa: BLE001  TensorFlow refuses graphs with many types of exception.
        return "WRONG: " + " ".join(str(error).split())[-120:]
    return next((f"WRONG: {reason}" for reason in reasons if reason), f"{len(result.node)} nodes")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--graphopt", default="build/graphopt")
    parser.add_argument("--recipe", default=DEPLOYMENT)
    parser.add_argument("--only", default="*", help="a pattern for case names")
    parser.add_argument("--compare", action="store_true", help="run transform_graph too")
    args = parser.parse_args()
    tools = {"graphopt": args.graphopt} | ({"transform_graph": None} if args.compare else {})
    wrong: collections.Counter[str] = collections.Counter()
    count = 0
    for folder in args.folders:
        for case in json.loads((folder / "manifest.json").read_text()):
            if not case["runnable"] or "reference" in case or not fnmatch.fnmatch(case["name"], args.only):
                continue
            graph = read_graph(folder / case["file"], case["container"])
            if not case["container"].startswith("graphdef") or not is_frozen_and_fed_plainly(graph, case):
                continue
            seed_random_ops(graph)
            count += 1
            for name, program in tools.items():
                work = functools.partial(verdict, graph, case, program, args.recipe)
                outcome = isolated(work, 600) or "WRONG: crashed"
                wrong[name] += outcome.startswith("WRONG")
                print(f"{case['name']:40} {len(graph.node):6} nodes  {name:16} {outcome}", flush=True)
    print(f"{count} graphs; wrong: " + ", ".join(f"{name} {wrong[name]}" for name in tools))
    return int(not count or wrong["graphopt"] > 0)


if __name__ == "__main__":
    sys.exit(main())
