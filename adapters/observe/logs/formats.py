"""Tells a log's format from what is in it, never from its name."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import BinaryIO

from warmwire.adapters.observe.logs import claude_code, claude_trace, har
from warmwire.adapters.observe.logs.call import TOO_DEEP, FindTarget, LoggedCall, Skipped
from warmwire.adapters.observe.logs.nesting import TooDeepError
from warmwire.adapters.observe.logs.streaming import objects_by_line, opening_paths

# How far into a file its first telling line may be.
_OPENING_LINES = 1000
_RECORDING = re.compile(rb'\W*format"\s*:\s*"warmwire\.recording"')


@dataclass(frozen=True, slots=True)
class Format:
    """A kind of log. `read` takes the open file and a name for it, and keeps the file's order."""

    name: str
    read: Callable[[BinaryIO, str, FindTarget], Iterator[LoggedCall | Skipped]]


CLAUDE_CODE = Format("Claude Code transcript", claude_code.read)
CLAUDE_TRACE = Format("claude-trace log", claude_trace.read)
HAR = Format("HAR file", har.read)


def format_of(file: BinaryIO, recording: Format) -> Format | None:
    """`recording` reads warmwire's own files, which belong to another adapter.

    Raises `TooDeepError` if what might have told the format is past the depth limit.
    """
    # Without its zero bytes, the name also shows in a recording that was saved again as UTF-16.
    if _RECORDING.match(file.read(200).replace(b"\0", b"")):
        return recording
    file.seek(0)
    too_deep = False
    try:
        for path in opening_paths(file):
            if path == har.ENTRIES:
                return HAR
            if path == ("exchanges", "body_digest"):
                return recording
    except TooDeepError:
        too_deep = True
    file.seek(0)
    for line in islice(objects_by_line(file), _OPENING_LINES):
        if isinstance(line, Skipped):
            too_deep |= line == TOO_DEEP
            continue
        if claude_trace.recognises(line):
            return CLAUDE_TRACE
        if claude_code.recognises(line):
            return CLAUDE_CODE
    if too_deep:
        raise TooDeepError
    return None
