"""One model on its way through graphopt into TensorFlow.js, and back into TensorFlow."""

import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from tensorflow_oracle import GraphDef, difference, open_session

from .runner import RefusedError, Runner, Values, narrowed


@dataclass
class Model:
    name: str
    path: Path
    runs: list[Values]  # by the keys that the signature will have
    wanted: list[Values]
    options: list[str] = field(default_factory=list)


@dataclass
class Outcome:
    verdict: str  # "right", "wrong", or "refused" by graphopt's writer or by TensorFlow.js
    passes_check: bool
    detail: str = ""

    @property
    def agrees(self) -> bool:
        return self.passes_check == (self.verdict == "right")


def mismatch(wanted: list[Values], got: list[Values], tolerance: float = 1e-3) -> str | None:
    """TensorFlow.js sums in another order and approximates Erf, hence the tolerance."""
    for want, found in zip(wanted, got, strict=True):
        for key in want:
            a, b = narrowed(want[key]), narrowed(found[key])
            why = difference(a, b)
            if why and why.startswith("off by"):
                finite = np.isfinite(a)
                allowed = max(tolerance, 1e-2) if np.asarray(want[key]).dtype == np.float16 else tolerance
                error = np.abs(a[finite] - b[finite]).max() / max(np.abs(a[finite]).max(), 1e-2)
                why = None if error <= allowed else f"off by {error:.2g} of its largest value"
            if why:
                return f"{key}: {why}"
    return None


def in_tensorflow(path: Path, runs: list[Values], outputs: list[str], initializers: list[str]) -> list[Values]:
    def tensor(name: str) -> str:
        return name if ":" in name else f"{name}:0"

    with open_session(GraphDef.FromString(path.read_bytes())) as session:
        session.run(initializers)
        fetches = {name: tensor(name) for name in outputs}
        return [session.run(fetches, {tensor(name): value for name, value in run.items()}) for run in runs]


@dataclass
class Bench:
    graphopt: Path
    folder: Path
    runner: Runner = field(default_factory=Runner)

    def call(self, *arguments: object) -> "subprocess.CompletedProcess[str]":
        done = subprocess.run([self.graphopt, *map(str, arguments)], capture_output=True, text=True, errors="replace")
        assert done.returncode in (0, 1, 2, 3), f"{arguments}: {done.stderr}"
        return done

    def attempt(self, model: Model, *options: str, tolerance: float = 1e-3, seconds: float = 300) -> Outcome:
        """Writes the model as `folder`/web, and asks both `graphopt check` and TensorFlow.js about that."""
        web = self.folder / "web"
        written = self.call(model.path, "-o", web, "--format=tfjs", *model.options, *options)
        if written.returncode:
            return Outcome("refused", False, written.stderr.strip())
        checked = self.call("check", web, "--target=tfjs")
        passes, complaint = checked.returncode == 0, (checked.stdout + checked.stderr).partition("\n")[0]
        try:
            got = self.runner.run(web / "model.json", model.runs, list(model.wanted[0]), seconds)
        except RefusedError as error:
            return Outcome("refused", passes, str(error))
        why = mismatch(model.wanted, got, tolerance)
        return Outcome("wrong" if why else "right", passes, why or ("" if passes else complaint))
