"""Has TensorFlow judge random programs: the original, each optimized form, and our interpreter.

Usage: random-programs export FIRST COUNT [GENRE] | scripts/tf-python scripts/random_programs.py [--jobs N]
       scripts/tf-python scripts/random_programs.py --reduce build/random-programs SEED RECIPE [GENRE]

Each runs with TensorFlow's optimizers off, and then as it is shipped. TF_ENABLE_ONEDNN_OPTS chooses the kernels.
"""

import argparse
import collections
import functools
import itertools
import json
import multiprocessing
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import op_def_registry
from tensorflow_oracle import BareGraph, GraphDef, Values, difference, isolated, isolated_each, session_config

Program = dict[str, Any]
Results = list[Values | str]  # for each run, the live outputs and the variables afterwards, or why it failed
Verdict = tuple[str, str]

MAX_SHIPPED_SIGNATURES = 2  # Grappler runs once for each set of feeds and fetches, and takes most of the time
SECONDS_ALLOWED, SECONDS_A_STEP = 30, 5
USES_ONEDNN = os.environ.get("TF_ENABLE_ONEDNN_OPTS") == "1"


def decode(encoded: list[Any]) -> Any:
    dtype, shape, data = encoded
    if isinstance(data, list):
        return np.array([bytes.fromhex(text) for text in data], object).reshape(shape)
    return np.frombuffer(bytes.fromhex(data), tf.as_dtype(dtype).as_numpy_dtype).reshape(shape).copy()


def tensor_name(name: str) -> str:
    return name if ":" in name else f"{name}:0"


def one_line(error: Exception) -> str:
    return " ".join(str(error).split())[:300]


class Form:
    """One form of a program, with a node to read each of its resource variables."""

    def __init__(self, graph_hex: str, program: Program, is_apart: bool) -> None:
        self.program, self.is_apart = program, is_apart
        self.graph_def = GraphDef.FromString(bytes.fromhex(graph_hex))
        self.inner_nodes = [node for function in self.graph_def.library.function for node in function.node_def]
        self.nodes = [*self.graph_def.node, *self.inner_nodes]
        self.variables = {}
        program.setdefault("draws", any("Random" in node.op for node in self.nodes))
        written = {name for run in program["runs"] for name in run["variables"]}
        if program.setdefault("may_race", not program["is_flow"] and self.has_op("NextIteration")):
            written = set()  # TensorFlow runs iterations side by side, and a pattern need not order its writes.
        for node in [node for node in self.graph_def.node if node.name in written]:
            self.variables[node.name] = f"{node.name}:0"
            if node.op == "VarHandleOp":
                read = self.graph_def.node.add(name=f"{node.name}/final", op="ReadVariableOp", input=[node.name])
                read.attr["dtype"].type = node.attr["dtype"].type
                self.variables[node.name] = f"{read.name}:0"

    def has_op(self, *ops: str) -> bool:
        return any(node.op in ops for node in self.nodes)

    @functools.cached_property
    def imported(self) -> BareGraph:
        return BareGraph(self.graph_def.SerializeToString())

    def without_call_optimizer(self) -> BareGraph:
        """A partitioned call has Grappler run on its body by a config of its own, whatever the session's says.

        Without it the call also runs effects that nothing needs, so this is only for a second opinion.
        """
        if not self.program.get("is_doubted") or not self.has_op("PartitionedCall", "StatefulPartitionedCall"):
            return self.imported
        plain = GraphDef.FromString(self.graph_def.SerializeToString())
        for node in [*plain.node, *(node for function in plain.library.function for node in function.node_def)]:
            if node.op in ("PartitionedCall", "StatefulPartitionedCall"):
                node.attr["config_proto"].s = session_config(False).SerializeToString()
        return BareGraph(plain.SerializeToString())

    def refused_feeds(self, feeds: Values) -> list[str]:
        """Only an inner tensor can gain a static shape."""
        placeholders = {f"{node.name}:0" for node in self.graph_def.node if node.op.startswith("Placeholder")}
        inner = [name for name in feeds if name not in placeholders] if not self.program["is_flow"] else []
        shapes = self.imported.static_shapes(inner) if inner else []
        return [name for name, shape in zip(inner, shapes) if not shape.is_compatible_with(feeds[name].shape)]

    def play_here(self, as_shipped: bool) -> Results:
        results: Results = []
        signatures: set[tuple[Any, ...]] = set()
        names = {node.name for node in self.graph_def.node}
        # A flow program's runs start by setting its variables, but a generator goes on from run to run.
        carries_state = self.program["draws"] or (self.variables and not self.program["is_flow"])
        with (self.imported if as_shipped else self.without_call_optimizer()).session(as_shipped) as run:
            for each in self.program["runs"]:
                feeds = {tensor_name(k): decode(v) for k, v in each["feeds"].items() if k.split(":")[0] in names}
                outputs = {name: value for name, value in each["outputs"].items() if name not in each["feeds"]}
                live = [name for name, value in outputs.items() if value]
                targets = [name.lstrip("^").split(":")[0] for name in outputs if name not in live]
                signature = (*each["feeds"], None, *live)
                lacks_state = "left out" in results and carries_state
                if lacks_state or (as_shipped and len(signatures | {signature}) > MAX_SHIPPED_SIGNATURES):
                    results.append("left out")
                    continue
                signatures.add(signature)
                try:
                    if refused := self.refused_feeds(feeds):
                        raise ValueError(f"{refused[0]} does not take the shape that is fed")
                    run({} if self.program["is_flow"] else feeds, [], self.program["initializers"])
                    values = run(feeds, list(dict.fromkeys(map(tensor_name, live))), targets)
                    values |= run({}, list(self.variables.values()), [])
                    found = {name: values[tensor_name(name)] for name in live}
                    results.append(found | {f"${name}": values[read] for name, read in self.variables.items()})
                except (tf.errors.OpError, ValueError) as error:
                    results.append(one_line(error))
        return results

    def play(self, as_shipped: bool) -> Results | str:
        """Or why the importer refuses it."""
        if self.is_apart:
            results = isolated(lambda: self.play_apart(as_shipped), SECONDS_ALLOWED)
            return results or ["it aborts or hangs"] * len(self.program["runs"])
        try:
            return self.play_here(as_shipped)
        except ValueError as error:
            return one_line(error)

    def play_apart(self, as_shipped: bool) -> Results | str:
        self.is_apart = False
        return self.play(as_shipped)


def is_comparable(name: str, run: dict[str, Any]) -> bool:
    """Whether a value is held to the tolerance, where it is not held to its bits."""
    return name in run["steady"]


def keeps_bits(name: str, recipe: dict[str, Any], program: Program) -> bool:
    """Only a flow program is known to have no constant that -O2 may fold with other rounding."""
    if program["is_flow"]:
        return not recipe["is_regrouped"] or (recipe["level"] < 3 and recipe["is_plain"] and "signal" not in name)
    return bool(recipe["level"] < 2 and not recipe["is_regrouped"] and not program["has_free_order"])


def judge_plain(program: Program, recipe: dict[str, Any], truths: Results, found: Results) -> str | None:
    for run, truth, got in zip(program["runs"], truths, found, strict=True):
        if isinstance(truth, str):
            continue
        if isinstance(got, str):
            return f"it fails: {got}"
        for name, value in truth.items():
            is_exact = keeps_bits(name, recipe, program) and not name.startswith("signal")
            if name not in got:
                return f"{name} is gone"
            if (is_exact or is_comparable(name, run)) and (why := difference(value, got[name], is_exact)):
                return f"{name}: {why}"
    return None


def judge_shipped(program: Program, recipe: dict[str, Any], plays: list[Results]) -> Verdict:
    """A result may differ from the unoptimized one only where the original does, and in the same way."""
    verdict = "agree"
    for run, truth, original, got in zip(program["runs"], *plays, strict=True):
        if isinstance(truth, str) or isinstance(original, str):
            continue
        if isinstance(got, str):
            return "wrong", f"it fails: {got}"
        for name, value in got.items():
            if not is_comparable(name, run) and not (program["is_flow"] and keeps_bits(name, recipe, program)):
                continue
            if (why := difference(truth[name], value)) and difference(original[name], value):
                return "wrong", f"{name}: {why}"
            verdict = "changed by Grappler" if why else verdict
    return verdict, ""


def misreading(program: Program, run: dict[str, Any], truth: Values | str) -> str | None:
    """TensorFlow lacks kernels for some of the types and layouts that the interpreter takes."""
    if isinstance(truth, str):
        return f"it fails: {truth}" if program["is_flow"] else None
    ours = run["outputs"] | {f"${name}": value for name, value in run["variables"].items()}
    for name, value in truth.items():
        is_exact = "signal" not in name and (not USES_ONEDNN or name.startswith("$"))
        is_held = is_comparable(name, run) or (program["is_flow"] and is_exact)
        if ours.get(name) and list(value.shape) != ours[name][1]:
            return f"{name}: the shape is {list(value.shape)}"
        if ours.get(name) and is_held and (why := difference(decode(ours[name]), value)):
            return f"{name}: {why}"
    return None


def judge_interpreter(program: Program, original: Form, truths: Results) -> str | None:
    """A session's state goes on from run to run, where the interpreter started each run afresh."""
    marks = ["Random"] if program["is_flow"] else ["Random", "Var", "Table"]
    has_state = any(mark in node.op for node in original.nodes for mark in marks)
    afresh = int(program["is_flow"]) if has_state else len(truths)
    for index, run in enumerate(program["runs"]):
        if (why := misreading(program, run, truths[index]) if index < afresh else None) and not USES_ONEDNN:
            return why
        # oneDNN gives an empty convolution its input's shape, among other faults. Nothing is owed then.
        is_empty = any(0 in each[1] for each in [*run["feeds"].values(), *run["outputs"].values()] if each)
        if why or (USES_ONEDNN and is_empty and original.has_op("Conv2D", "Conv3D", "DepthwiseConv2dNative")):
            truths[index] = why or "an empty convolution"
        if why and has_state:  # The later runs were not compared, and start from this one's state.
            truths[:] = [why] * len(truths)
    return None


def is_malformed(original: Form) -> bool:
    """The importer checks the types in a function only once that is inlined."""
    for node in original.inner_nodes:
        declared = op_def_registry.get(node.op)
        for attr in declared.attr if declared else []:
            allowed = attr.allowed_values.list.type
            if attr.type == "type" and allowed and attr.name in node.attr and node.attr[attr.name].type not in allowed:
                return True
    return False


def draws_unseeded(original: Form) -> bool:
    random_ops = [node for node in original.nodes if node.op.startswith(("Random", "Truncated"))]
    return any(not any(seed in node.attr and node.attr[seed].i for seed in ("seed", "seed2")) for node in random_ops)


def judge_once(program: Program, is_apart: bool) -> Verdict:
    original = Form(program["graph"], program, is_apart)
    if not program["is_flow"] and any("Random" in node.op for node in original.nodes):
        del program["runs"][1:]  # A draw that one run does not use need not be made, so later ones may differ.
    truths = original.play(False) if program["runs"] else []
    if isinstance(truths, str):
        return "not imported", truths if program["is_flow"] else ""
    if not program["is_flow"] and (is_malformed(original) or draws_unseeded(original)):
        return "vacuous", ""
    if why := judge_interpreter(program, original, truths):
        return "misread", f"TensorFlow differs from the interpreter: {why}"
    if all(isinstance(truth, str) for truth in truths):
        return "vacuous", ""
    program["has_free_order"] = USES_ONEDNN or any(n.op == "AddN" and len(n.input) > 2 for n in original.nodes)
    verdict, seen, as_shipped = "agree", {program["graph"]}, None
    for index, recipe in enumerate(program["optimized"]):
        if recipe["graph"] in seen:
            continue
        seen.add(recipe["graph"])
        form = Form(recipe["graph"], program, is_apart)
        if isinstance(found := form.play(False), str):
            return "wrong", f"recipe {index} is not imported: {found}"
        if why := judge_plain(program, recipe, truths, found):
            if any(f"No OpKernel was registered to support Op '{node.op}'" in why for node in original.inner_nodes):
                return "vacuous", ""  # The function could never have been called.
            return "wrong", f"recipe {index}: {why}"
        as_shipped = as_shipped or original.play(True)
        shipped, why = judge_shipped(program, recipe, [truths, list(as_shipped), list(form.play(True))])
        if why:
            return shipped, f"recipe {index}, as shipped: {why}"
        verdict = verdict if shipped == "agree" else shipped
    return verdict, ""


def judge(program: Program, is_apart: bool) -> Verdict:
    """Grappler sometimes drops an update or a loop's result in the body of a call, in the original too."""
    verdict, why = judge_once(program, is_apart)
    has_call = b"PartitionedCall".hex() in program["graph"]
    if verdict == "misread" and has_call and not judge_once(program | {"is_doubted": True}, is_apart)[1]:
        return "changed by Grappler", ""
    return verdict, why


def judge_all(programs: list[Program]) -> list[Verdict]:
    """If TensorFlow aborts or hangs on a program, each of its sessions gets a process of its own."""
    verdicts = isolated_each([functools.partial(judge, each, False) for each in programs], SECONDS_ALLOWED)
    return [verdict or judge(each, True) for each, verdict in zip(programs, verdicts, strict=True)]


def judge_batch(lines: tuple[str, ...]) -> list[tuple[int, Verdict]]:
    programs = [json.loads(line) for line in lines]
    return list(zip((each["seed"] for each in programs), judge_all(programs), strict=True))


def reduce(wanted: str, is_apart: bool, generator: str, *seed_recipe_genre: str) -> None:
    """The generator shrinks the program, and asks after each step whether it still has the verdict."""
    pipe = subprocess.PIPE
    with subprocess.Popen([generator, "ask", *seed_recipe_genre], stdin=pipe, stdout=pipe, text=True) as child:

        def answer_all() -> bool:
            assert child.stdout
            for line in child.stdout:
                signal.alarm(SECONDS_ALLOWED if is_apart else SECONDS_A_STEP)
                if line.startswith('{"seed"'):
                    verdict, _ = judge(json.loads(line), is_apart)
                    signal.alarm(0)
                    print("yes" if verdict == wanted else "no", file=child.stdin, flush=True)
                else:
                    print(line, end="", flush=True)
            return True

        while not isolated(answer_all):  # A step made TensorFlow abort or hang.
            print("no", file=child.stdin, flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--batch", type=int, default=25, help="programs to a process")
    parser.add_argument("--reduce", nargs="+")
    parser.add_argument("--verdict", default="wrong", help="with --reduce: the one to keep")
    parser.add_argument("--apart", action="store_true", help="with --reduce: TensorFlow aborts or hangs on it")
    if (args := parser.parse_args()).reduce:
        reduce(args.verdict, args.apart, *args.reduce)
        return 0
    tally: collections.Counter[str] = collections.Counter()

    def batches() -> Iterator[tuple[str, ...]]:
        lines = iter(sys.stdin.readline, "")
        while batch := tuple(itertools.islice(lines, args.batch)):
            tally["ends"] += batch[-1] == "end\n"  # The exporter stops short if graphopt fails.
            if programs := tuple(line for line in batch if line != "end\n"):
                yield programs

    with multiprocessing.Pool(args.jobs) as pool:
        for seed, (verdict, why) in itertools.chain.from_iterable(pool.imap(judge_batch, batches())):
            tally[verdict] += 1
            if why:
                print(f"{verdict} {seed}: {why}", flush=True)
    failed = (tally.pop("ends") != 1) + tally["wrong"] + tally["misread"]
    print(", ".join(f"{count} {verdict}" for verdict, count in tally.most_common()))
    print(f"{tally['agree'] + tally['changed by Grappler']} passed, {failed} failed")
    return int(failed > 0 or not tally["agree"])


if __name__ == "__main__":
    sys.exit(main())
