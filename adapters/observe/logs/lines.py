"""Reads JSON Lines fast, by decoding only the fields that a struct names."""

import json
from collections.abc import Callable, Iterator
from io import BytesIO
from typing import Any, BinaryIO, TypeVar

import msgspec

from warmwire.adapters.observe.logs.call import MALFORMED, TOO_LONG, Skipped
from warmwire.adapters.observe.logs.streaming import (
    LONGEST_LINE,
    objects_by_line,
    skip_rest_of_line,
)

T = TypeVar("T")

_RUN = 1 << 16


def typed_lines(
    file: BinaryIO,
    shape: type[T],
    misfit: Callable[[dict[str, Any]], Skipped] = lambda _: MALFORMED,
) -> Iterator[T | Skipped]:
    """Each line as a `shape`. `misfit` says what becomes of an object that is not one."""
    decoder = msgspec.json.Decoder(shape, strict=False)
    while run := file.read(_RUN):
        start = run.rfind(b"\n") + 1
        run += file.readline(LONGEST_LINE - (len(run) - start))
        if too_long := len(run) - start == LONGEST_LINE:
            skip_rest_of_line(file, run)
            run = run[:start]
        try:
            lines = decoder.decode_lines(run)
        except (ValueError, RecursionError):
            yield from _one_by_one(run, decoder.decode, shape, misfit)
        else:
            yield from lines
        if too_long:
            yield TOO_LONG


def _one_by_one(
    run: bytes,
    decode: Callable[[bytes], T],
    shape: type[T],
    misfit: Callable[[dict[str, Any]], Skipped],
) -> Iterator[T | Skipped]:
    for line in BytesIO(run):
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
