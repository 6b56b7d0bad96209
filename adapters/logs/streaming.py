"""Reads JSON Lines and large JSON documents without holding more than one entry."""

import codecs
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, BinaryIO

import ijson  # type: ignore[import-untyped]

from warmwire.adapters.logs.call import DAMAGED, NOT_JSON, TOO_LONG, UNKNOWN, Skipped

_LONGEST_LINE = 64 << 20
_PIECE = 1 << 20
_OPENING_EVENTS = 100_000
# The second half of a surrogate pair with no first half, in a string or in JSON within a string.
_LONE_HALF = re.compile(
    r"\\u[dD][c-fC-F]\w\w(?<!\\u[dD][89abAB]..\\u....)(?<!\\u[dD][89abAB]..\\\\u....)", re.ASCII
)
_PAIR_LENGTH = 14


def objects_by_line(file: BinaryIO) -> Iterator[dict[str, Any] | Skipped]:
    while line := file.readline(_LONGEST_LINE):
        if len(line) == _LONGEST_LINE:
            while line and not line.endswith(b"\n"):
                line = file.readline(_PIECE)
            yield TOO_LONG
        elif not line.isspace():
            yield _object_in(line)


def items_at(path: str, file: BinaryIO) -> Iterator[Any]:
    """The items of the array at a dotted `path`. A document that breaks off ends in `DAMAGED`."""
    try:
        yield from ijson.items(_WellFormed(file), f"{path}.item", buf_size=_PIECE)
    except (ijson.JSONError, ValueError):
        yield DAMAGED


def opening_paths(file: BinaryIO) -> Iterator[str]:
    """The dotted paths at the start of a document."""
    with suppress(ijson.JSONError, ValueError):
        events = ijson.parse(_WellFormed(file), buf_size=_PIECE // 16)
        yield from (path for path, _, _ in islice(events, _OPENING_EVENTS))


def _object_in(line: bytes) -> dict[str, Any] | Skipped:
    try:
        value = json.loads(line.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError):
        return NOT_JSON
    return value if isinstance(value, dict) else UNKNOWN


class _WellFormed:
    """A file as ijson needs it, which stops at a byte-order mark, a stray byte or a lone half."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._decode = codecs.getincrementaldecoder("utf-8-sig")("replace").decode

    def read(self, size: int) -> bytes:
        piece = bytearray(self._file.read(size))
        # A piece must not end inside an escape.
        while b"\\" in piece[-_PAIR_LENGTH:] and (more := self._file.read(_PAIR_LENGTH)):
            piece += more
        return _LONE_HALF.sub(r"\\ufffd", self._decode(piece)).encode()
