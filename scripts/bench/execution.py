"""Times TensorFlow, with its own optimizer off, on graphopt's and on Grappler's results.

Usage: execution.py GRAPHOPT FOLDER
"""

import json
import statistics
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import peers
import tensorflow as tf
from timing import isolated, print_header, print_row, seconds

REPEATS = 31


def runner(encoded: bytes, model: dict[str, Any]) -> Callable[[], object]:
    config = tf.compat.v1.ConfigProto()
    config.graph_options.optimizer_options.opt_level = tf.compat.v1.OptimizerOptions.L0
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(tf.compat.v1.GraphDef.FromString(encoded), name="")
    session = tf.compat.v1.Session(graph=graph, config=config)
    rng = np.random.default_rng(0)
    feeds = {
        f"{name}:0": rng.uniform(-1, 1, spec).astype("f") if isinstance(spec, list) else spec
        for name, spec in model["inputs"].items()
    }
    return lambda: session.run(f"{model['output']}:0", feeds)


def compare(graphopt: str, model: dict[str, Any], source: Path) -> list[float]:
    """Median seconds for Grappler's result and for ours. They take turns, so both meet the same noise."""
    command = [graphopt, str(source), "-o", "-", "--format=pb", *peers.graphopt_options(model)]
    ours = subprocess.run(command, check=True, capture_output=True).stdout
    runners = [runner(encoded, model) for encoded in (peers.grappler(source.read_bytes(), model), ours)]
    rounds = [[seconds(run) for run in runners] for _ in range(1 + REPEATS)]
    return [statistics.median(times) for times in zip(*rounds[1:])]


def main() -> None:
    graphopt, folder = sys.argv[1], Path(sys.argv[2])
    print_header("Model", "After Grappler, ms", "After graphopt, ms", "Speed-up")
    for model in json.loads((folder / "models.json").read_text()):
        if model["has_peers"]:
            theirs, ours = isolated(compare, graphopt, model, folder / f"{model['name']}.pb")
            print_row(model["name"], f"{theirs * 1e3:.1f}", f"{ours * 1e3:.1f}", f"{theirs / ours:.2f}x")


if __name__ == "__main__":
    main()
