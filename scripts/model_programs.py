"""Random models, written the ways in which exporters write them and in ways that only nearly are, judged by TensorFlow.

Usage: model_programs.py FIRST COUNT [--graphopt PATH] [--flags OPTIONS] [--save FOLDER]

Each is run with TensorFlow's optimizers off and on, on feeds of several sizes. A second run of graphopt must change
nothing, and `--verify` must agree. With --reach, every rule that only -O3 has must fire somewhere in the batch.
"""

import argparse
import collections
import functools
import json
import multiprocessing
import random
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from model_layers import FAST_RULES, Builder
from tensorflow_oracle import Values, difference, isolated, open_session, read_graph

Verdict = tuple[str, str, list[str]]  # with what lies behind it, and the rules that fired


def play(path: Path, runs: list[Values], as_shipped: bool) -> list[Any]:
    results: list[Any] = []
    with open_session(read_graph(path), as_shipped) as session:
        for feeds in runs:
            try:
                results.append(session.run("y:0", feeds))
            except tf.errors.OpError as error:
                results.append(" ".join(error.message.split())[-200:])
    return results


def compare(source: Path, result: Path, runs: list[Values]) -> tuple[str, str]:
    truths = play(source, runs, False)
    for as_shipped in (False, True):
        wanted = play(source, runs, True) if as_shipped else truths
        for feeds, truth, want, got in zip(runs, truths, wanted, play(result, runs, as_shipped)):
            if isinstance(truth, str) or isinstance(want, str) or difference(truth, want):
                continue
            if why := got if isinstance(got, str) else difference(want, got):
                return "wrong", f"{'as shipped, ' * as_shipped}on {np.shape(feeds['x:0'])}: {why}"
    return "vacuous" if all(isinstance(truth, str) for truth in truths) else "agree", ""


def judge(args: argparse.Namespace, seed: int, folder: Path) -> Verdict:
    source, result, again = (folder / f"{seed}{suffix}.pb" for suffix in ("", ".out", ".again"))
    try:
        graph, runs = Builder(random.Random(seed)).build()
    except ValueError:  # The layers do not fit the declared sizes.
        return "vacuous", "", []
    source.write_bytes(graph.SerializeToString())
    options = ["--outputs=y", "-q", "--verify-each", *shlex.split(args.flags)]
    done = subprocess.run([args.graphopt, source, "-o", result, "--report=-", *options], capture_output=True, text=True)
    if done.returncode:
        return "refused", done.stderr.strip(), []
    fired = [rule for record in json.loads(done.stdout)["passes"] for rule in record["rules"]]
    verdict, why = compare(source, result, runs)
    if verdict == "agree":
        np.savez(folder / f"{seed}.npz", x=runs[0]["x:0"])
        command = [args.graphopt, "verify", source, result, "--outputs=y", f"--feeds={folder / f'{seed}.npz'}"]
        subprocess.run([args.graphopt, result, "-o", again, *options], check=True)
        if (done := subprocess.run(command, capture_output=True, text=True)).returncode:
            verdict, why = "unverified", " ".join((done.stderr + done.stdout).split())[:300]
        elif again.read_bytes() != result.read_bytes():
            verdict, why = "unstable", "a second run changes the result"
    return verdict, why, fired


def judge_apart(args: argparse.Namespace, seed: int) -> Verdict:
    with tempfile.TemporaryDirectory() as scratch:
        return isolated(lambda: judge(args, seed, args.save or Path(scratch))) or ("crashed", "it aborts or hangs", [])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int)
    parser.add_argument("count", type=int)
    parser.add_argument("--graphopt", default="build/graphopt")
    parser.add_argument("--flags", default="-O3")
    parser.add_argument("--reach", action="store_true")
    parser.add_argument("--save", type=Path)
    args = parser.parse_args()
    seeds = range(args.first, args.first + args.count)
    tally: collections.Counter[str] = collections.Counter()
    fired: collections.Counter[str] = collections.Counter()
    with multiprocessing.Pool() as pool:
        for seed, (verdict, why, rules) in zip(seeds, pool.imap(functools.partial(judge_apart, args), seeds, 4)):
            tally[verdict] += 1
            fired.update(set(rules))
            if why:
                print(f"{verdict} {seed}: {why}", flush=True)
    unreached = [rule for rule in FAST_RULES if args.reach and not fired[rule]]
    print("programs by rule:", ", ".join(f"{rule} {fired[rule]}" for rule in FAST_RULES))
    print(", ".join(f"{count} {verdict}" for verdict, count in tally.most_common()))
    failed = tally.total() - tally["agree"] - tally["vacuous"] + len(unreached) + (tally["vacuous"] > args.count / 4)
    print(f"{tally['agree']} passed, {failed} failed")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
