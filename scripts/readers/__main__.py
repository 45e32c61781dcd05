"""Runs models in a real reader before and after --target, and compares `graphopt check` with what the reader does.

It is a fault if a model that ran is lost, if graphopt passes one that gives wrong values, if the result gives other
values in TensorFlow, or if a second run changes it.
"""

import argparse
import fnmatch
import itertools
import json
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tensorflow_oracle import difference, isolated, read_graph

from . import models, ops
from .trial import Outcome, Trial, outcome


@dataclass
class Row:
    before: Outcome
    after: Outcome
    objections: tuple[str, str]  # graphopt's, before and after
    fault: str

    def agreements(self) -> list[bool]:
        return [(got.verdict == "runs") != bool(said) for got, said in zip((self.before, self.after), self.objections)]


def changed_in_tensorflow(result: Path, trial: Trial) -> str:
    got = isolated(lambda: models.results(read_graph(result), list(trial.wanted), trial.feeds), 300)
    if got is None:
        return "TensorFlow refuses the result"
    return next((f"in TensorFlow, {why}" for name in got if (why := difference(trial.wanted[name], got[name]))), "")


def judge(trial: Trial, args: argparse.Namespace, scratch: Path) -> Row:
    keeps_folder = trial.model.is_dir() and args.reader == "tflite"
    result, again = (scratch / f"{trial.name}-{step}{'' if keeps_folder else '.pb'}" for step in ("out", "again"))
    roles = [f"--outputs={','.join(trial.wanted)}", *[f"--inputs={','.join(trial.feeds)}"] * bool(trial.feeds)]
    common = [f"--target={args.reader}", *roles * (not keeps_folder)]
    flags = [*common, *shlex.split(args.flags), "-q", "--report=-"]
    said = subprocess.run([args.graphopt, "check", trial.model, *common], capture_output=True, text=True).stdout
    done = subprocess.run(
        [args.graphopt, trial.model, "-o", result, *flags, *trial.options], capture_output=True, text=True
    )
    before = outcome(args.reader, trial.model, trial)
    if done.returncode:
        return Row(before, Outcome("refused"), (said, done.stderr), done.stderr)
    report = json.loads(done.stdout)
    left = "; ".join(f"{entry['op']}: {entry['reason']}" for entry in report["target"]["refused"])
    is_same = result.is_file() and trial.model.is_file() and result.read_bytes() == trial.model.read_bytes()
    row = Row(before, before if is_same else outcome(args.reader, result, trial), (said, left), "")
    if before.verdict == "runs" != row.after.verdict:
        row.fault = "it is lost"
    elif any(got.verdict == "differs" and not text for got, text in zip((before, row.after), row.objections)):
        row.fault = "graphopt passes a model that gives wrong values"
    elif result.is_file() and not is_same:
        subprocess.run([args.graphopt, result, "-o", again, *flags], capture_output=True)
        is_settled = report["fixed_point"] and again.read_bytes() == result.read_bytes()
        row.fault = changed_in_tensorflow(result, trial) or "a second run changes it" * (not is_settled)
    return row


def show(trial: Trial, row: Row, verbose: bool) -> None:
    marks = ["" if agrees else " (check disagrees)" for agrees in row.agreements()]
    print(
        f"{trial.name:28} before {row.before.verdict}{marks[0]}, after {row.after.verdict}{marks[1]}",
        f"FAULT: {row.fault}" * bool(row.fault),
        flush=True,
    )
    for got, said, agrees in zip((row.before, row.after), row.objections, row.agreements()) if verbose else []:
        if got.verdict != "runs" or not agrees:
            print(f"    the reader: {got.detail[:1000]}\n    graphopt: {' '.join(said.split())[:400]}")


def main() -> int:
    parser = argparse.ArgumentParser(prog="readers", description=__doc__)
    parser.add_argument("reader", choices=["tflite", "opencv", "openvino"])
    parser.add_argument("folders", nargs="*", type=Path, help="the zoo, or folders with a manifest.json")
    parser.add_argument("--ops", type=int, default=0, metavar="N", help="also try N models of one node for each op")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="*", help="patterns for the names of models or ops, with commas between")
    parser.add_argument("--flags", default="", help="more options for graphopt")
    parser.add_argument("--graphopt", default="build/graphopt")
    parser.add_argument("--all-run", action="store_true", help="fail unless every result runs")
    parser.add_argument("--save", type=Path, help="keep the files here, and print what each side said")
    args = parser.parse_intermixed_args()

    def wants(name: str) -> bool:
        return any(fnmatch.fnmatch(name, pattern) for pattern in args.only.split(","))

    rows = []
    with tempfile.TemporaryDirectory() as temporary:
        scratch = args.save or Path(temporary)
        scratch.mkdir(parents=True, exist_ok=True)
        sources = [models.trials(folder, scratch, args.graphopt, wants) for folder in args.folders]
        sources += [ops.trials(args.ops, args.seed, args.reader == "opencv", scratch, wants)] * bool(args.ops)
        for trial in itertools.chain(*sources):
            rows.append(judge(trial, args, scratch))
            if args.all_run and rows[-1].after.verdict != "runs":
                rows[-1].fault = rows[-1].fault or rows[-1].after.detail
            show(trial, rows[-1], bool(args.save))
    if not rows:
        sys.exit("readers: no model was tried")
    runs = [sum(getattr(row, when).verdict == "runs" for row in rows) for when in ("before", "after")]
    agrees = [sum(column) for column in zip(*(row.agreements() for row in rows))]
    faults = sum(bool(row.fault) for row in rows)
    print(f"{args.reader} runs {runs[0]} of {len(rows)} before and {runs[1]} after", end="; ")
    print(f"check agrees on {agrees[0]} and {agrees[1]}")
    print(f"{len(rows) - faults} passed, {faults} failed")
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())
