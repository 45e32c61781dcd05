"""Keyword arguments as the words of a command line."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping

from ._errors import UsageError


def encoded(text: str | bytes | os.PathLike[str]) -> bytes:
    word = os.fsencode(text)
    if b"\0" in word:
        raise UsageError(f"{text!r} holds a null character")
    return word


def _plain(value: object) -> object:
    """NumPy's arrays and scalars become lists and numbers."""
    return value.tolist() if hasattr(value, "tolist") else value


def _literal(value: object) -> str:
    value = _plain(value)
    if isinstance(value, (str, bytes)):
        escaped = (chr(c) if 32 <= c < 127 and c not in b'"\\' else f"\\{c:03o}" for c in os.fsencode(value))
        return '"' + "".join(escaped) + '"'
    if isinstance(value, Iterable):
        return "[" + ",".join(map(_literal, value)) + "]"
    return "?" if value is None else str(value).lower()


def _assigned(value: object) -> str:
    if isinstance(value, os.PathLike):
        return "@" + os.fsdecode(value)
    return value if isinstance(value, str) else _literal(value)


def words_of(value: object) -> Iterator[bytes]:
    """One word for each time that the option would be given."""
    value = _plain(value)
    if isinstance(value, (str, bytes, os.PathLike)):
        yield encoded(value)
    elif isinstance(value, Mapping):
        yield from (encoded(f"{name}={_assigned(item)}") for name, item in value.items())
    elif isinstance(value, Iterable):
        for item in value:
            yield from words_of(item)
    elif value is not None:
        yield encoded(_literal(value))
