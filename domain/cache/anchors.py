"""Which blocks get a cache marker."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from warmwire.domain.history.entries import Entry


class Markers(NamedTuple):
    """Positions among the tools, the system blocks and the entries."""

    tools: list[int]
    system: list[int]
    entries: list[int]


def choose_markers(
    *,
    tools: int,
    system: Sequence[bool],
    entries: Sequence[Entry],
    markable: Sequence[bool],
    answered_elsewhere: Callable[[Entry], bool],
    limit: int,
) -> Markers:
    """Short of markers, the anchors win, then the last tool, then the later system blocks.

    The write anchor ends the request. The read anchor is where the previous request to this model
    ended, so it is found however many blocks were added since, by it or by a fallback.
    """
    replies = [
        i for i, entry in enumerate(entries) if entry.role == "assistant" and not entry.is_filler
    ]
    own = (i for i in reversed(replies) if not answered_elsewhere(entries[i]))
    previous_end = next(own, replies[-1] if replies else 0)
    while previous_end and entries[previous_end - 1].role == "assistant":
        previous_end -= 1

    def last_markable(end: int) -> list[int]:
        return next(([i] for i in reversed(range(end)) if markable[i]), [])

    def take(wanted: list[int]) -> list[int]:
        nonlocal limit
        taken = list(dict.fromkeys(wanted))[: max(limit, 0)]
        limit -= len(taken)
        return sorted(taken)

    anchors = take(last_markable(len(entries)) + last_markable(previous_end))
    last_tool = take([tools - 1] if tools else [])
    blocks = take([i for i in reversed(range(len(system))) if system[i]])
    return Markers(last_tool, blocks, anchors)
