"""The known formats. A log's is told from what is in it, never from its name."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from io import BytesIO
from itertools import islice
from tempfile import TemporaryFile
from typing import Any, BinaryIO

from warmwire.adapters.observe.logs import (
    claude_code,
    claude_trace,
    codex,
    gemini_cli,
    har,
    opencode,
    pi,
    recording,
    vcr,
)
from warmwire.adapters.observe.logs.call import (
    TOO_DEEP,
    Clue,
    CountedCall,
    FindTarget,
    LogFormat,
    LoggedCall,
    Skipped,
)
from warmwire.adapters.observe.logs.nesting import TooDeepError
from warmwire.adapters.observe.logs.streaming import (
    OPENING_BYTES,
    objects_by_line,
    opening_paths,
    values_in,
)

_READERS = (claude_code, codex, opencode, gemini_cli, pi, claude_trace, har, vcr, recording)
FORMATS: tuple[LogFormat, ...] = tuple(reader.FORMAT for reader in _READERS)
FORMAT_NAMES = " and ".join(", ".join(f"{one.name}s" for one in FORMATS).rsplit(", ", 1))

# How far into a file its first clue may be.
_OPENING_LINES, _OPENING_SIZE = 1000, 1 << 18


def format_of(file: BinaryIO) -> LogFormat | None:
    """Raises `TooDeepError` if what might have told the format is past the depth limit."""
    opening = file.read(_OPENING_SIZE)
    # Most logs are JSON Lines, and are told quickest by their first line.
    if found := _told_by([opening[:OPENING_BYTES], next(objects_by_line(BytesIO(opening)), b"")]):
        return found
    if (found := _told_by(values_in(BytesIO(opening)))) and not _told_by(
        objects_by_line(BytesIO(opening))
    ):
        return _RELAID[found.name]
    return _told_by(_later_clues(file))


def _told_by(clues: Iterable[Any]) -> LogFormat | None:
    usable = (clue for clue in clues if isinstance(clue, bytes | tuple | dict))
    return next((one for clue in usable for one in FORMATS if one.recognises(clue)), None)


def _later_clues(file: BinaryIO) -> Iterator[Clue | Skipped]:
    too_deep = False
    try:
        yield from opening_paths(file)
    except TooDeepError:
        too_deep = True
    file.seek(0)
    for line in islice(objects_by_line(file), _OPENING_LINES):
        too_deep |= line is TOO_DEEP
        yield line
    if too_deep:
        raise TooDeepError


def _read_relaid(
    format: LogFormat, file: BinaryIO, name: str, find_target: FindTarget
) -> Iterator[LoggedCall | CountedCall | Skipped]:
    """Reads JSON Lines that were indented or made into an array, as `jq` does."""
    with TemporaryFile() as lines:
        for value in values_in(file):
            if isinstance(value, Skipped):
                yield value
            else:
                lines.write(f"{json.dumps(value, default=float)}\n".encode())
        lines.seek(0)
        yield from format.read(lines, name, find_target)


_RELAID = {one.name: replace(one, read=partial(_read_relaid, one)) for one in FORMATS}
