"""Counts the models on which `--verify` gives a verdict. It must pass most of them, and blame none.

Each argument is a folder of SavedModels, or one whose manifest.json lists models with their inputs and outputs.
"""

import argparse
import collections
import fnmatch
import json
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path


def models_in(folder: Path) -> Iterator[tuple[str, Path, list[str]]]:
    """The name, the file and the options of each model that TensorFlow can run."""
    if not (folder / "manifest.json").exists():
        for path in sorted(folder.glob("*/saved_model.pb")):
            yield path.parent.name, path.parent, []
        return
    for case in json.loads((folder / "manifest.json").read_text()):
        if not case.get("runnable", True) or "refusal" in case:
            continue
        inputs = sorted({name for run in case["runs"] for name in run})
        lists = {"--outputs": case["fetch"], "--inputs": inputs, "--keep": case.get("init", [])}
        options = [f"{option}={','.join(names)}" for option, names in lists.items() if names]
        options += [f"--set={name}={json.dumps(value)}" for name, value in case.get("set", {}).items()]
        yield case["name"], folder / case["file"], options


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--graphopt", default="build/graphopt")
    parser.add_argument("--flags", default="", help="more options, as in --flags='-O3 --freeze'")
    parser.add_argument("--only", default="*", help="a pattern for the models' names")
    parser.add_argument("--share", type=float, default=0.95, help="of the models, how many must pass")
    parser.add_argument("--verbose", action="store_true", help="show the summaries of those that pass, too")
    args = parser.parse_args()
    statuses: collections.Counter[int] = collections.Counter()
    for name, model, options in (model for folder in args.folders for model in models_in(folder)):
        if not fnmatch.fnmatch(name, args.only):
            continue
        with tempfile.TemporaryDirectory() as scratch:
            output, start = Path(scratch, "out" if (model / "variables").is_dir() else "out.pb"), time.monotonic()
            command = [args.graphopt, str(model), "-o", str(output), "--verify", *options, *shlex.split(args.flags)]
            done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
        statuses[done.returncode] += 1
        if done.returncode or args.verbose:
            seconds = time.monotonic() - start
            print(f"{name}: status {done.returncode} in {seconds:.1f} s: {done.stderr.strip()}", flush=True)
    print(", ".join(f"{count} with status {status}" for status, count in sorted(statuses.items())))
    failed = statuses.total() - statuses[0] - (statuses[6] if statuses[0] >= args.share * statuses.total() else 0)
    print(f"{statuses[0]} passed, {failed} failed")
    return int(failed > 0 or not statuses)


if __name__ == "__main__":
    sys.exit(main())
