"""Holds JSON to the depth limit. A streaming parser takes memory by the square of the depth."""

import json
from itertools import accumulate
from typing import Any

from warmwire.domain.history.storage import MAX_DEPTH

_NO_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")


class TooDeepError(Exception):
    """JSON that is nested deeper than `MAX_DEPTH`."""


class Nesting:
    """Follows a document a piece at a time. No piece may end inside an escape."""

    def __init__(self) -> None:
        self._depth = 0
        self._in_string = 0

    def allows(self, piece: bytes) -> bool:
        """Whether the document would stay within the limit if it went on with `piece`."""
        return self._after(piece) is not None

    def take(self, piece: bytes) -> bool:
        """Go on with `piece`, if that is allowed."""
        if after := self._after(piece):
            self._depth, self._in_string = after
        return after is not None

    def _after(self, piece: bytes) -> tuple[int, int] | None:
        unescaped = piece.replace(b"\\\\", b"").replace(b'\\"', b"")
        # Two quotes with no bracket between them change nothing, and are most of what is left.
        runs = unescaped.translate(_STEPS, _NO_STRUCTURE).replace(b'""', b"").split(b'"')
        steps = memoryview(b"".join(runs[self._in_string :: 2])).cast("b")
        if max(accumulate(steps, initial=self._depth)) > MAX_DEPTH:
            return None
        return self._depth + sum(steps), (self._in_string + len(runs) - 1) % 2


def parse_shallow(text: str | bytes) -> Any:
    """`json.loads`, which raises `TooDeepError` past the limit."""
    try:
        value = json.loads(text)
    except RecursionError:
        raise TooDeepError from None
    raw = text.encode() if isinstance(text, str) else text
    if raw.count(b"[") + raw.count(b"{") > MAX_DEPTH and not Nesting().allows(raw):
        raise TooDeepError
    return value
