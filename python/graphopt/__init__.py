"""An optimizer for TensorFlow graphs.

    result = graphopt.optimize("saved_model", outputs=["scores"], freeze=True)
    graph_def.ParseFromString(result.model)

Each function takes the command's long options as keywords, with _ for -. A flag is a bool, a list is a list, and
`set`, `shape`, `feed` and `rename` are dicts. `progress` hears the name of each step, on another thread, and cancels
the work by raising. Failures are subclasses of Error, and warnings are ModelWarnings.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from ctypes import c_void_p
from dataclasses import dataclass, field
from typing import Any, Protocol, Union

from ._errors import (
    DifferenceError,
    Error,
    FileError,
    InvalidModelError,
    ModelWarning,
    OutOfMemoryError,
    UnsupportedError,
    UsageError,
)
from ._session import Session, library

__all__ = [
    "DifferenceError",
    "Error",
    "FileError",
    "InvalidModelError",
    "Message",
    "Model",
    "ModelWarning",
    "OutOfMemoryError",
    "Result",
    "UnsupportedError",
    "UsageError",
    "inspect",
    "optimize",
    "verify",
]
__version__: str = library.graphopt_version().decode()


class Message(Protocol):
    """A GraphDef, MetaGraphDef or SavedModel message."""

    def SerializeToString(self, *, deterministic: bool = ...) -> bytes: ...


Model = Union[bytes, bytearray, memoryview, str, "os.PathLike[str]", Message]


@dataclass(frozen=True)
class Result:
    model: bytes = field(repr=False)
    """The optimized model; empty if it was written to `out`."""
    report: dict[str, Any] = field(repr=False)
    """The document of --report."""
    explanation: str = field(repr=False)
    """The text of `explain` and `print_changed`."""


def _load(session: Session, model: Model) -> c_void_p:
    if isinstance(model, (str, os.PathLike)):
        return session.load_path(model)
    if isinstance(model, (bytes, bytearray, memoryview)):
        return session.load_bytes(bytes(model))
    if hasattr(model, "SerializeToString"):
        return session.load_bytes(model.SerializeToString(deterministic=True))
    raise TypeError(f"a model is bytes, a path or a GraphDef message, not {type(model).__name__}")


def optimize(
    model: Model,
    *,
    out: str | os.PathLike[str] | None = None,
    level: int | None = None,
    outputs: Sequence[str] | None = None,
    inputs: Sequence[str] | None = None,
    set: Mapping[str, object] | Sequence[str] | None = None,
    shape: Mapping[str, object] | Sequence[str] | None = None,
    freeze: bool | None = None,
    progress: Callable[[str], object] | None = None,
    **options: object,
) -> Result:
    """Optimizes a model into bytes, which are a binary GraphDef unless `format` says otherwise, or into `out`."""
    options.update(out=out, level=level, outputs=outputs, inputs=inputs, set=set, shape=shape, freeze=freeze)
    session = Session(progress)

    def work() -> Result:
        result = session.optimize(_load(session, model))
        if out is not None:
            session.write_path(result, out)
        content = session.write_bytes(result) if out is None else b""
        return Result(content, session.report(result), session.printed())

    return session.run(options, work)


def inspect(model: Model, **options: object) -> dict[str, Any]:
    """The document of `graphopt inspect --json`."""
    session = Session(None)
    return session.run(options, lambda: session.inspect(_load(session, model)))


def verify(
    reference: Model, candidate: Model, *, progress: Callable[[str], object] | None = None, **options: object
) -> list[str]:
    """Runs two models on the same feeds. Returns a line for each output, or raises DifferenceError."""
    session = Session(progress)

    def work() -> list[str]:
        session.verify(_load(session, reference), _load(session, candidate))
        return session.printed().splitlines()

    return session.run(options, work)
