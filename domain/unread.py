"""Cuts a reply back to what its reader has seen. One network read can hold many chunks."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from operator import length_hint

from warmwire.domain.history.messages import Part, Text, Thinking, parts_of
from warmwire.domain.result import Chunk, Result, TextDelta, ThinkingDelta


def without_unread(so_far: Result, batch: Sequence[Chunk], unread: Iterator[Chunk]) -> Result:
    """`so_far` less the text in the chunks of `batch` that `unread` has yet to give."""
    excess: Counter[type[Part]] = Counter()
    for chunk in batch[len(batch) - length_hint(unread) :]:
        if isinstance(chunk, TextDelta | ThinkingDelta):
            excess[Text if isinstance(chunk, TextDelta) else Thinking] += len(chunk.text)
    if excess:
        so_far = replace(so_far, stop_reason="unknown")
    kept: list[Part] = []
    for part in reversed(parts_of(so_far.message)):
        if isinstance(part, Text | Thinking) and (cut := excess[type(part)]):
            excess[type(part)] = max(cut - len(part.text), 0)
            part = replace(part, text=part.text[:-cut])
            if not part.text:
                continue
        kept.append(part)
    return replace(so_far, message=replace(so_far.message, content=kept[::-1]))
