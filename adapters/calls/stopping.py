"""Ends a reply at the caller's stop sequences, for a model that could not be given them."""

import re
from collections.abc import Sequence
from dataclasses import replace

from warmwire.domain.history.messages import Part, Text, parts_of
from warmwire.domain.result import Delta, Result, TextDelta


class StopSequences:
    """Cuts one reply at the first of some sequences. The model writes on, and that is billed."""

    def __init__(self, sequences: Sequence[str]) -> None:
        self._find = re.compile("|".join(map(re.escape, sequences))).search if sequences else None
        self._longest = max(map(len, sequences), default=0)
        # The end of the text so far, which may be the start of a sequence.
        self._held = ""
        self._has_stopped = False

    def let_through(self, deltas: list[Delta], *, is_last: bool = False) -> list[Delta]:
        if self._find is None:
            return deltas
        passed: list[Delta] = []
        for delta in deltas:
            if self._has_stopped:
                break
            if not isinstance(delta, TextDelta):
                passed += [*self._release(len(self._held)), delta]
                continue
            self._held += delta.text
            found = self._find(self._held)
            passed += self._release(found.start() if found else len(self._held) - self._longest + 1)
            self._has_stopped = found is not None
        if is_last and not self._has_stopped:
            passed += self._release(len(self._held))
        return passed

    def cut(self, result: Result) -> Result:
        if self._find is None or not (found := self._find(result.text)):
            return result
        parts: list[Part] = []
        room = found.start()
        for part in parts_of(result.message):
            if isinstance(part, Text):
                if len(part.text) > room:
                    parts += [replace(part, text=part.text[:room])] if room else []
                    break
                room -= len(part.text)
            parts.append(part)
        return replace(result, message=replace(result.message, content=parts), stop_reason="stop")

    def _release(self, length: int) -> list[Delta]:
        text, self._held = self._held[: max(length, 0)], self._held[max(length, 0) :]
        return [TextDelta(text)] if text else []
