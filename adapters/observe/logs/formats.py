"""The known formats. A log's is told from what is in it, never from its name."""

from collections.abc import Iterator
from io import BytesIO
from itertools import islice
from typing import BinaryIO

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
from warmwire.adapters.observe.logs.call import TOO_DEEP, Clue, LogFormat, Skipped
from warmwire.adapters.observe.logs.nesting import TooDeepError
from warmwire.adapters.observe.logs.streaming import OPENING_BYTES, objects_by_line, opening_paths

_READERS = (claude_code, codex, opencode, gemini_cli, pi, claude_trace, har, vcr, recording)
FORMATS: tuple[LogFormat, ...] = tuple(reader.FORMAT for reader in _READERS)
FORMAT_NAMES = " and ".join(", ".join(f"{one.name}s" for one in FORMATS).rsplit(", ", 1))

# How far into a file its first clue may be.
_OPENING_LINES = 1000
_SHORT_LINE = 1 << 18


def format_of(file: BinaryIO) -> LogFormat | None:
    """Raises `TooDeepError` if what might have told the format is past the depth limit."""
    return next((one for clue in _clues(file) for one in FORMATS if one.recognises(clue)), None)


def _clues(file: BinaryIO) -> Iterator[Clue]:
    yield file.read(OPENING_BYTES)
    file.seek(0)
    # Most logs are JSON Lines, and are told quickest by their first line.
    yield from (
        one for one in objects_by_line(BytesIO(file.readline(_SHORT_LINE))) if isinstance(one, dict)
    )
    too_deep = False
    try:
        yield from opening_paths(file)
    except TooDeepError:
        too_deep = True
    file.seek(0)
    for line in islice(objects_by_line(file), _OPENING_LINES):
        too_deep |= line is TOO_DEEP
        if not isinstance(line, Skipped):
            yield line
    if too_deep:
        raise TooDeepError
