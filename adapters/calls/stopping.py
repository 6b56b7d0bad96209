"""Ends a reply at the caller's stop sequences, for a model that could not be given them."""

from collections.abc import Sequence
from dataclasses import replace

from warmwire.domain.history.messages import Part, Text, parts_of
from warmwire.domain.result import Delta, Result, TextDelta


class StopSequences:
    """Cuts one reply at the first of some sequences. The model writes on, and that is billed."""

    def __init__(self, sequences: Sequence[str]) -> None:
        self._sequences = sequences
        self._longest = max(map(len, sequences), default=0)
        # The end of the text so far, which may be the start of a sequence.
        self._held = ""
        self._has_stopped = False

    def let_through(self, deltas: list[Delta], *, is_last: bool = False) -> list[Delta]:
        if not self._sequences:
            return deltas
        passed: list[Delta] = []
        for delta in deltas:
            if self._has_stopped:
                break
            if not isinstance(delta, TextDelta):
                passed += [*self._release(len(self._held)), delta]
                continue
            self._held += delta.text
            stop = self._stop_in(self._held)
            passed += self._release(len(self._held) - self._longest + 1 if stop is None else stop)
            self._has_stopped = stop is not None
        if is_last and not self._has_stopped:
            passed += self._release(len(self._held))
        return passed

    def cut(self, result: Result) -> Result:
        if not self._sequences or (room := self._stop_in(result.text)) is None:
            return result
        parts: list[Part] = []
        for part in parts_of(result.message):
            if isinstance(part, Text):
                if len(part.text) > room:
                    parts += [replace(part, text=part.text[:room])] if room else []
                    break
                room -= len(part.text)
            parts.append(part)
        return replace(result, message=replace(result.message, content=parts), stop_reason="stop")

    def _stop_in(self, text: str) -> int | None:
        """Where the sequence starts that is complete first, which is the same however it came."""
        found = [(at + len(one), at) for one in self._sequences if (at := text.find(one)) >= 0]
        return min(found)[1] if found else None

    def _release(self, length: int) -> list[Delta]:
        text, self._held = self._held[: max(length, 0)], self._held[max(length, 0) :]
        return [TextDelta(text)] if text else []
