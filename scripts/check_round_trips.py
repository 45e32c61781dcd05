"""Checks with TensorFlow's own protobuf classes that -O0 keeps GraphDefs equal in every format.

Usage: scripts/tf-python scripts/check_round_trips.py [--graphopt PROGRAM] FOLDER_OR_FILE...
"""

import argparse
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from google.protobuf import message, text_format  # type: ignore
from tensorflow.core.framework import graph_pb2

SLOWEST_TEXT_BYTES = 20 << 20  # past this, Python's text parser takes minutes


def load(path: Path) -> Any:
    graph = graph_pb2.GraphDef()
    if path.suffix == ".pbtxt":
        return text_format.Parse(path.read_bytes(), graph)
    graph.ParseFromString(path.read_bytes())
    return graph


def canonical(path: Path) -> bytes:
    """Unlike ==, these bytes tell -0 from 0 and take a NaN as equal to itself."""
    return bytes(load(path).SerializeToString(deterministic=True))


def convert(graphopt: str, source: Path, target: Path) -> bool:
    return subprocess.run([graphopt, "-O0", "-q", source, "-o", target], check=False).returncode == 0


def check(graphopt: str, path: Path, scratch: Path) -> str:
    try:
        expected = canonical(path)
    except (message.DecodeError, text_format.ParseError):
        return "not a GraphDef"
    binary = scratch / "out.pb"
    if not convert(graphopt, path, binary):
        return "refused"
    for suffix in ("pb", "pbtxt", "gtxt"):
        middle = scratch / f"middle.{suffix}"
        if not convert(graphopt, path, middle) or not convert(graphopt, middle, binary):
            return f"DIFFERS: {suffix} is not read back"
        if canonical(binary) != expected:
            return f"DIFFERS: through {suffix}"
    text = scratch / "middle.pbtxt"
    if text.stat().st_size < SLOWEST_TEXT_BYTES and canonical(text) != expected:
        return "DIFFERS: as TensorFlow reads the text"
    return "equal"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graphopt", default="build/graphopt")
    parser.add_argument("places", nargs="+", type=Path)
    arguments = parser.parse_args()
    verdicts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        for place in arguments.places:
            for path in sorted([*place.glob("*.pb"), *place.glob("*.pbtxt")]) if place.is_dir() else [place]:
                verdict = check(arguments.graphopt, path, Path(scratch))
                verdicts[verdict.split(":")[0]] += 1
                if verdict != "equal":
                    print(f"{path}: {verdict}")
    print(", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common()))
    return 1 if verdicts["DIFFERS"] or not verdicts["equal"] else 0


if __name__ == "__main__":
    sys.exit(main())
