"""Timing of commands and of Python jobs, and the tables that the benchmarks print."""

import multiprocessing
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

Result = TypeVar("Result")
Command = Sequence[str | Path]


def isolated(job: Callable[..., Result], *arguments: Any) -> Result:
    """Runs `job` in a forked process, so that TensorFlow starts from a clean state each time."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(job, *arguments).result()


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def time_command(command: Command, target: Path | None = None, repeats: int = 5) -> float:
    """Median seconds. `target` is removed first, since replacing a file costs an fsync."""
    times = []
    for _ in range(repeats):
        if target:
            target.unlink(missing_ok=True)
        times.append(seconds(lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL)))
    return statistics.median(times)


def peak_bytes(command: Command) -> int:
    """GNU time reports the command's memory without ours."""
    done = subprocess.run(["/usr/bin/time", "-f", "%M", *command], check=True, capture_output=True)
    return int(done.stderr.split()[-1]) * 1024


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*titles: str) -> None:
    print()
    print_row(*titles)
    print("|---" + "|--:" * (len(titles) - 1) + "|")
