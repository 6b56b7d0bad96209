"""The known formats. A log's is told from what is in it, never from its name."""

from collections.abc import Iterator
from itertools import islice
from typing import BinaryIO

from warmwire.adapters.observe.logs import claude_code, claude_trace, har, recording
from warmwire.adapters.observe.logs.call import TOO_DEEP, Clue, LogFormat, Skipped
from warmwire.adapters.observe.logs.nesting import TooDeepError
from warmwire.adapters.observe.logs.streaming import objects_by_line, opening_paths

FORMATS = (claude_code.FORMAT, claude_trace.FORMAT, har.FORMAT, recording.FORMAT)
FORMAT_NAMES = " and ".join(", ".join(f"{one.name}s" for one in FORMATS).rsplit(", ", 1))

# How far into a file its first clue may be.
_OPENING_BYTES, _OPENING_LINES = 200, 1000


def format_of(file: BinaryIO) -> LogFormat | None:
    """Raises `TooDeepError` if what might have told the format is past the depth limit."""
    return next((one for clue in _clues(file) for one in FORMATS if one.recognises(clue)), None)


def _clues(file: BinaryIO) -> Iterator[Clue]:
    yield file.read(_OPENING_BYTES)
    file.seek(0)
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
