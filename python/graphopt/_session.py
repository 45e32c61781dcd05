"""graphopt.h through ctypes. The library lies beside this file."""

from __future__ import annotations

import ctypes
import json
import os
import warnings
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from ctypes import POINTER, byref, c_char, c_char_p, c_int, c_size_t, c_void_p
from typing import Any, TypeVar

from ._errors import BY_STATUS, Error, ModelWarning
from ._options import encoded, words_of

T = TypeVar("T")

_PROGRESS, _WARNING, _NOTE, _CHANGE, _FAILURE, _OUTPUT = range(6)
_Callback = ctypes.CFUNCTYPE(c_int, c_void_p, c_int, c_void_p, c_size_t)
_PROTOTYPES: dict[str, list[Any]] = {
    "version": [c_char_p],
    "new": [c_void_p],
    "free": [None, c_void_p],
    "error": [c_char_p, c_void_p],
    "set": [c_int, c_void_p, c_char_p, c_char_p],
    "set_callback": [None, c_void_p, _Callback, c_void_p],
    "load_path": [c_int, c_void_p, c_char_p, POINTER(c_void_p)],
    "load_bytes": [c_int, c_void_p, c_char_p, c_size_t, POINTER(c_void_p)],
    "inspect": [c_int, c_void_p, POINTER(c_char_p)],
    "verify": [c_int, c_void_p, c_void_p],
    "optimize": [c_int, c_void_p, POINTER(c_void_p)],
    "write_path": [c_int, c_void_p, c_char_p],
    "write_bytes": [c_int, c_void_p, POINTER(c_void_p), POINTER(c_size_t)],
    "report": [c_int, c_void_p, POINTER(c_char_p)],
}


def _open_library() -> ctypes.CDLL:
    opened = ctypes.CDLL(os.path.join(os.path.dirname(os.path.abspath(__file__)), "libgraphopt.so.1"))
    for name, (result, *arguments) in _PROTOTYPES.items():
        function = getattr(opened, f"graphopt_{name}")
        function.restype, function.argtypes = result, arguments
    return opened


library = _open_library()


def _bytes_at(address: int | None, size: int) -> bytes:
    """Unlike ctypes.string_at, takes 2 GiB and more."""
    return (c_char * size).from_address(address).raw if address else b""


class Session:
    """Serves one call of the module."""

    def __init__(self, progress: Callable[[str], object] | None) -> None:
        self._handle: int | None = None
        self._progress = progress
        self._borrowed: list[bytes] = []
        self._warnings: list[str] = []
        self._printed = bytearray()
        self._interruption: BaseException | None = None

    def run(self, options: Mapping[str, object], work: Callable[[], T]) -> T:
        """Works in a thread, since Python would drop a KeyboardInterrupt that met it in a callback."""
        with ThreadPoolExecutor(1, "graphopt") as worker:
            try:
                outcome = worker.submit(lambda: self._run_here(options, work)).result()
            except BaseException as interruption:
                self._interruption = interruption
                raise
        for warning in self._warnings:
            warnings.warn(warning, ModelWarning, stacklevel=3)
        return outcome

    def _run_here(self, options: Mapping[str, object], work: Callable[[], T]) -> T:
        callback = _Callback(self._hear)
        self._handle = library.graphopt_new()
        try:
            library.graphopt_set_callback(self._handle, callback, None)
            for name, value in options.items():
                for word in words_of(value):
                    self._check(library.graphopt_set(self._handle, encoded(name.replace("_", "-")), word))
            return work()
        finally:
            library.graphopt_free(self._handle)

    def _hear(self, _user: None, event: int, address: int, size: int) -> bool:
        try:
            text = _bytes_at(address, size)
            if event == _PROGRESS and self._progress:
                self._progress(text.decode())
            elif event == _WARNING:
                self._warnings.append(text.decode())
            elif event in (_CHANGE, _OUTPUT):
                self._printed += text if event == _OUTPUT else text + b"\n"
        except BaseException as interruption:
            self._interruption = interruption
        return self._interruption is not None

    def _check(self, status: int) -> None:
        if self._interruption is not None:
            raise self._interruption
        if status:
            raise BY_STATUS.get(status, Error)(library.graphopt_error(self._handle).decode())

    def _document(self, function: Callable[..., int], subject: c_void_p) -> dict[str, Any]:
        text = c_char_p()
        self._check(function(subject, byref(text)))
        return dict(json.loads(text.value or b""))

    def printed(self) -> str:
        return self._printed.decode(errors="backslashreplace")

    def load_path(self, path: str | os.PathLike[str]) -> c_void_p:
        model = c_void_p()
        self._check(library.graphopt_load_path(self._handle, encoded(path), byref(model)))
        return model

    def load_bytes(self, content: bytes) -> c_void_p:
        self._borrowed.append(content)
        model = c_void_p()
        self._check(library.graphopt_load_bytes(self._handle, content, len(content), byref(model)))
        return model

    def inspect(self, model: c_void_p) -> dict[str, Any]:
        return self._document(library.graphopt_inspect, model)

    def verify(self, reference: c_void_p, candidate: c_void_p) -> None:
        self._check(library.graphopt_verify(reference, candidate))

    def optimize(self, model: c_void_p) -> c_void_p:
        result = c_void_p()
        self._check(library.graphopt_optimize(model, byref(result)))
        return result

    def write_path(self, result: c_void_p, path: str | os.PathLike[str]) -> None:
        self._check(library.graphopt_write_path(result, encoded(path)))

    def write_bytes(self, result: c_void_p) -> bytes:
        address, size = c_void_p(), c_size_t()
        self._check(library.graphopt_write_bytes(result, byref(address), byref(size)))
        return _bytes_at(address.value, size.value)

    def report(self, result: c_void_p) -> dict[str, Any]:
        return self._document(library.graphopt_report, result)
