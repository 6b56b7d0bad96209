"""Reads JSON Lines and large JSON documents without holding more than one entry."""

import codecs
import re
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, BinaryIO

import ijson  # type: ignore[import-untyped]

from warmwire.adapters.observe.logs.call import (
    DAMAGED,
    ENDS_TOO_DEEP,
    NOT_JSON,
    TOO_DEEP,
    TOO_LONG,
    UNKNOWN,
    Skipped,
)
from warmwire.adapters.observe.logs.nesting import Nesting, TooDeepError, parse_shallow

OPENING_BYTES = 2000
LONGEST_LINE = 64 << 20
_PIECE = 1 << 20
_OPENING_EVENTS = 100_000
# The second half of a surrogate pair with no first half, in a string or in JSON within a string.
_LONE_HALF = re.compile(
    r"\\u[dD][c-fC-F]\w\w(?<!\\u[dD][89abAB]..\\u....)(?<!\\u[dD][89abAB]..\\\\u....)", re.ASCII
)
_PAIR_LENGTH = 14
_BLANK = codecs.BOM_UTF8 + b" \t\r\n"
# What a program may print before its JSON, such as opencode's "Exporting session".
_BANNER = re.compile(rb"\A[^{\[]{1,200}(?=\{)")


def objects_by_line(file: BinaryIO) -> Iterator[dict[str, Any] | Skipped]:
    while line := file.readline(LONGEST_LINE):
        if len(line) == LONGEST_LINE:
            skip_rest_of_line(file, line)
            yield TOO_LONG
        elif not line.isspace():
            yield _object_in(line)


def skip_rest_of_line(file: BinaryIO, last_read: bytes) -> None:
    while last_read and not last_read.endswith(b"\n"):
        last_read = file.readline(_PIECE)


def values_in(file: BinaryIO) -> Iterator[Any]:
    """The items of a top-level array, or else the values that follow one another in a file."""
    file.seek(0)
    path = "item" if file.read(OPENING_BYTES).lstrip(_BLANK).startswith(b"[") else ""
    return _items(path, file, multiple_values=True)


def items_at(path: str, file: BinaryIO) -> Iterator[Any]:
    """The items of the array at a dotted `path`. A document that breaks off ends in `DAMAGED`."""
    return _items(f"{path}.item", file)


def value_at(path: str, file: BinaryIO) -> Any:
    """The value at a dotted `path`, or `None` if none can be read."""
    value = next(_items(path, file), None)
    return None if isinstance(value, Skipped) else value


def opening_paths(file: BinaryIO) -> Iterator[tuple[str, ...]]:
    """The keys that lead to each field at the start of a document. Raises `TooDeepError`."""
    keys: list[str] = []
    with suppress(ijson.JSONError, ValueError):
        events = ijson.basic_parse(_WellFormed(file), buf_size=_PIECE // 16)
        for event, value in islice(events, _OPENING_EVENTS):
            if event == "start_map":
                keys.append("")
            elif event == "end_map":
                keys.pop()
            elif event == "map_key":
                keys[-1] = value
                yield tuple(keys)


def _items(path: str, file: BinaryIO, **options: bool) -> Iterator[Any]:
    try:
        yield from ijson.items(_WellFormed(file), path, buf_size=_PIECE, **options)
    except (ijson.JSONError, ValueError):
        yield DAMAGED
    except TooDeepError:
        yield ENDS_TOO_DEEP


def _object_in(line: bytes) -> dict[str, Any] | Skipped:
    try:
        value = parse_shallow(line.decode("utf-8-sig", "replace"))
    except TooDeepError:
        return TOO_DEEP
    except ValueError:
        return NOT_JSON
    return value if isinstance(value, dict) else UNKNOWN


class _WellFormed:
    """A file as ijson needs it, which stops at a byte-order mark, a stray byte or a lone half.

    It goes from the start, less any banner, to the depth limit, and then raises `TooDeepError`.
    """

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        file.seek(0)
        opening = file.read(OPENING_BYTES)
        file.seek(len(opening) - len(_BANNER.sub(b"", opening)))
        self._decode = codecs.getincrementaldecoder("utf-8-sig")("replace").decode
        self._nesting = Nesting()
        self._too_deep = False

    def read(self, size: int) -> bytes:
        if self._too_deep:
            raise TooDeepError
        piece = self._mended(size)
        if self._nesting.take(piece):
            return piece
        self._too_deep, allows = True, self._nesting.allows
        return piece[: bisect_left(range(len(piece)), True, key=lambda n: not allows(piece[:n]))]

    def _mended(self, size: int) -> bytes:
        piece = bytearray(self._file.read(size))
        # A piece must not end inside an escape.
        while b"\\" in piece[-_PAIR_LENGTH:] and (more := self._file.read(_PAIR_LENGTH)):
            piece += more
        return _LONE_HALF.sub(r"\\ufffd", self._decode(piece)).encode()
