"""Reads JSON Lines fast, by decoding only the fields that a struct names."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from io import BytesIO
from typing import Any, BinaryIO, TypeVar

import msgspec

from warmwire.adapters.observe.logs.call import MALFORMED, TOO_LONG, Skipped
from warmwire.adapters.observe.logs.streaming import objects_by_line

T = TypeVar("T")

_LONGEST_LINE = 64 << 20


def typed_lines(
    file: BinaryIO,
    shape: type[T],
    misfit: Callable[[dict[str, Any]], Skipped] = lambda _: MALFORMED,
) -> Iterator[T | Skipped]:
    """Each line as a `shape`. `misfit` says what becomes of an object that is not one."""
    decode = msgspec.json.Decoder(shape, strict=False).decode
    pieces = iter(partial(file.readline, _LONGEST_LINE), b"")
    for line in pieces:
        if len(line) == _LONGEST_LINE:
            while not line.endswith(b"\n"):
                line = next(pieces, b"\n")
            yield TOO_LONG
            continue
        try:
            yield decode(line)
        except (ValueError, RecursionError):
            # The slow reader is more forgiving, and says what is wrong.
            for found in objects_by_line(BytesIO(line)):
                yield found if isinstance(found, Skipped) else _converted(found, shape, misfit)


def _converted(
    fields: dict[str, Any], shape: type[T], misfit: Callable[[dict[str, Any]], Skipped]
) -> T | Skipped:
    try:
        # As JSON again, with any half of a surrogate pair replaced.
        text = json.dumps(fields, ensure_ascii=False).encode(errors="replace")
        return msgspec.json.decode(text, type=shape, strict=False)
    except ValueError:
        return misfit(fields)
