"""TensorFlow.js in a child process. It is installed outside the tree on first use."""

import base64
import json
import os
import select
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Values = dict[str, Any]
HOME = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "graphopt-tfjs"


class RefusedError(Exception):
    """TensorFlow.js threw, or did not finish."""


def install(package: str, version: str) -> Path:
    folder = HOME / "node_modules" / package
    if not folder.exists():
        quietly = ["--silent", "--no-audit", "--no-fund", "--ignore-scripts"]
        subprocess.run(["npm", "install", "--prefix", str(HOME), *quietly, f"{package}@{version}"], check=True)
    return folder


def narrowed(value: Any) -> NDArray[Any]:
    """In the type that TensorFlow.js has for it."""
    array = np.asarray(value)
    with np.errstate(all="ignore"):
        return array.astype({"f": "float32", "i": "int32", "u": "int32", "b": "bool"}.get(array.dtype.kind, object))


def encode(value: Any) -> Values:
    array = narrowed(value)
    if array.dtype != object:
        return {"dtype": array.dtype.name, "shape": array.shape, "data": base64.b64encode(array.tobytes()).decode()}
    strings = [base64.b64encode(text.encode() if isinstance(text, str) else text).decode() for text in array.flat]
    return {"dtype": "string", "shape": array.shape, "data": strings}


def decode(tensor: Values) -> NDArray[Any]:
    if tensor["dtype"] == "string":
        array = np.array([base64.b64decode(text) for text in tensor["data"]], object)
    else:
        array = np.frombuffer(base64.b64decode(tensor["data"]), tensor["dtype"])
    try:
        return array.reshape(tensor["shape"])
    except (TypeError, ValueError):
        return array  # Its shape is wrong, which a comparison will find.


class Runner:
    def __init__(self) -> None:
        install("@tensorflow/tfjs", "4.22.0")
        self.child: Any = None

    def stop(self) -> None:
        if self.child:
            self.child.kill()
            self.child.wait()
        self.child = None

    def run(self, model: Path, runs: list[Values], outputs: list[str], seconds: float = 300) -> list[Values]:
        self.child = self.child or subprocess.Popen(
            ["node", str(Path(__file__).with_name("run.js"))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "NODE_PATH": str(HOME / "node_modules")},
        )
        assert self.child.stdin
        assert self.child.stdout
        feeds = [{key: encode(value) for key, value in run.items()} for run in runs]
        self.child.stdin.write(json.dumps({"model": str(model), "runs": feeds, "outputs": outputs}).encode() + b"\n")
        self.child.stdin.flush()
        line = self.child.stdout.readline() if select.select([self.child.stdout], [], [], seconds)[0] else b""
        if not line:
            self.stop()
            raise RefusedError("it crashed or did not finish")
        reply = json.loads(line)
        if "error" in reply:
            raise RefusedError(reply["error"][:200])
        return [dict(zip(outputs, map(decode, run), strict=True)) for run in reply["runs"]]
