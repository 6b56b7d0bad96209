"""Measures how deeply JSON is nested without parsing it, which can take the square of the depth."""

from itertools import accumulate

from warmwire.domain.storage import MAX_DEPTH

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


def check_depth(text: bytes) -> None:
    if text.count(b"[") + text.count(b"{") > MAX_DEPTH and not Nesting().allows(text):
        raise TooDeepError
