"""Times graphopt, cp, Grappler and transform_graph, file to file: race.py GRAPHOPT FOLDER.

The peers' times leave out Python's start and TensorFlow's import.
"""

import json
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import peers
import tensorflow as tf
from timing import isolated, peak_bytes, print_header, print_row, seconds, time_command

Peer = Callable[[bytes, dict[str, Any]], bytes]
MIB = 2**20


def run_peer(peer: Peer, model: dict[str, Any], source: Path, target: Path) -> float | None:
    try:
        return seconds(lambda: target.write_bytes(peer(source.read_bytes(), model)))
    except (tf.errors.OpError, ValueError):
        return None


def time_peer(peer: Peer, model: dict[str, Any], source: Path, target: Path) -> float | None:
    """None if the peer refuses the model."""
    times = [isolated(run_peer, peer, model, source, target) for _ in range(3)]
    return statistics.median(filter(None, times)) if all(times) else None


def race(graphopt: str, model: dict[str, Any], source: Path, target: Path) -> float | None:
    """Prints a row, and returns how many times faster graphopt was than the faster peer."""
    command = [graphopt, str(source), "-o", str(target), *peers.graphopt_options(model)]
    copy = time_command(["cp", "--reflink=never", source, target], target)
    ours, peak = time_command(command, target), peak_bytes(command)
    cells = [f"{source.stat().st_size / MIB:.1f}", f"{copy:.3f}", f"{ours:.3f}", f"{peak / MIB:.0f}"]
    if not model["has_peers"]:
        print_row(model["name"], *cells, "", "", "")
        return None
    theirs = [time_peer(peer, model, source, target) for peer in (peers.grappler, peers.transform_graph)]
    lead = min(filter(None, theirs)) / ours
    print_row(model["name"], *cells, *(f"{time:.2f}" if time else "fails" for time in theirs), f"{lead:.0f}x")
    return lead


def main() -> None:
    graphopt, folder = sys.argv[1], Path(sys.argv[2])
    print_header("Model", "MiB", "cp", "graphopt", "Peak MiB", "Grappler", "transform_graph", "Lead")
    with tempfile.TemporaryDirectory() as scratch:
        leads = [
            race(graphopt, model, folder / f"{model['name']}.pb", Path(scratch) / "out.pb")
            for model in json.loads((folder / "models.json").read_text())
        ]
    print(f"\nGeometric mean of the lead: {statistics.geometric_mean(filter(None, leads)):.0f}x")


if __name__ == "__main__":
    main()
