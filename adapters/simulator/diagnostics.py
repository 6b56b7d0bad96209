"""The vendor's own comparison of a request with an earlier one, for those who ask for it."""

from collections.abc import Sequence
from typing import NamedTuple

from cachetools import LRUCache

from warmwire.adapters.simulator.prompt import Prompt, PromptBlock

_REPLIES_KEPT = 1000


class Diagnosis(NamedTuple):
    """Whether the earlier reply was `found`, and the `reason` if the prompt departs from it."""

    found: bool
    reason: str | None = None
    earlier_tokens: int = 0


class _Outline(NamedTuple):
    tokens: int
    # The number of blocks in each section, and their hash.
    sections: dict[str, tuple[int, int]]


class Diagnostics:
    def __init__(self) -> None:
        self._outlines: LRUCache[str, _Outline] = LRUCache(_REPLIES_KEPT)

    def diagnose(self, prompt: Prompt, serial: str) -> Diagnosis | None:
        """Compare a prompt with the one that it names, and remember it for later ones."""
        if prompt.sections:
            sections = {name: (len(row), _hash(row)) for name, row in prompt.sections.items()}
            self._outlines[serial] = _Outline(prompt.tokens, sections)
        if prompt.compared_with is None:
            return None
        earlier = self._outlines.get(prompt.compared_with.partition("_")[2])
        if earlier is None or earlier.sections.keys() != prompt.sections.keys():
            return Diagnosis(found=False)
        *_, conversation = prompt.sections
        for reason, (count, digest) in earlier.sections.items():
            blocks = prompt.sections[reason]
            if _hash(blocks[:count] if reason == conversation else blocks) != digest:
                return Diagnosis(True, reason, earlier.tokens)
        return Diagnosis(found=True)


def _hash(blocks: Sequence[PromptBlock]) -> int:
    return hash(tuple((block.label, block.content) for block in blocks))
