"""Remembers a request as hashes, and finds the first place where the next one departs from it."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Literal

import msgspec

Section = Literal["tools", "system", "settings", "messages"]

IMAGES = "settings.images"
# How the path of a tool starts if it came by a `ToolChange`, and had to join the list of tools.
_ADDED_TOOLS = "added_tools["
_EXCERPT_CONTEXT = 30


# It holds no container, so the garbage collector need not count the thousands in a long history.
class Segment(msgspec.Struct, frozen=True, gc=False):
    """One piece of a request in its wire form, without markers."""

    path: str
    data: bytes
    digest: int
    section: Section
    from_assistant: bool = False
    from_user: bool = False
    holds_thinking: bool = False

    def __repr__(self) -> str:
        return f"{self.path} {len(self.data)} bytes {self.digest:016x}"


class Fingerprint(msgspec.Struct, frozen=True):
    """The hashes of a request's segments, in the order in which they were sent."""

    tools: dict[str, int]
    system: dict[str, int]
    settings: dict[str, int]
    messages: list[int]
    assistant_positions: list[int]
    # The bytes of all the segments together.
    size: int = 0


class Change(msgspec.Struct, frozen=True):
    """Where a request departs from the one before it, and in what way.

    `toolset` is a changed set of tool names, `added` a tool that arrived by a `ToolChange`, and
    `rewound` a step back in the conversation.
    """

    kind: Literal["changed", "reordered", "toolset", "added", "rewound"]
    path: str
    position: int | None = None


class Excerpt(msgspec.Struct, frozen=True):
    offset: int
    before: str
    after: str


def fingerprint(segments: Sequence[Segment], earlier: Fingerprint | None = None) -> Fingerprint:
    """`earlier` is the fingerprint of messages that come before those among `segments`."""

    def named(section: Section) -> dict[str, int]:
        return {s.path: s.digest for s in head if s.section == section}

    head, messages = [s for s in segments if s.section != "messages"], messages_in(segments)
    earlier = earlier or Fingerprint({}, {}, {}, [], [])
    replies = [i for i, s in enumerate(messages, len(earlier.messages)) if s.from_assistant]
    return Fingerprint(
        tools=named("tools"),
        system=named("system"),
        settings=named("settings"),
        messages=earlier.messages + [s.digest for s in messages],
        assistant_positions=earlier.assistant_positions + replies,
        size=earlier.size + sum([len(s.data) for s in segments]),
    )


def compare(old: Fingerprint, new: Fingerprint, segments: Sequence[Segment]) -> Change | None:
    """The change that matters most: a harmless one earlier in the prefix hides no real one."""
    changes = [
        *_tool_changes(old.tools, new.tools),
        *_system_changes(old.system, new.system),
        *(
            Change("changed", path)
            for path in new.settings | old.settings
            if path != IMAGES and old.settings.get(path) != new.settings.get(path)
        ),
        *_message_changes(old, new, segments),
    ]
    # An edited message says more than the fact that an image came or went with it.
    if not changes and old.settings.get(IMAGES) != new.settings.get(IMAGES):
        return Change("changed", IMAGES)
    rank = ("changed", "reordered", "toolset", "added", "rewound")
    return min(changes, key=lambda change: rank.index(change.kind), default=None)


def excerpt(change: Change, old: Sequence[Segment], new: Sequence[Segment]) -> Excerpt:
    """Where, in characters, the changed segment first differs, and the text around that."""

    def text(segments: Sequence[Segment]) -> str:
        if change.position is None:
            found = [s for s in segments if s.path == change.path]
        else:
            found = messages_in(segments)[change.position :]
        return found[0].data.decode() if found else ""

    before, after = text(old), text(new)
    shared = range(min(len(before), len(after)))
    offset = bisect_left(shared, True, key=lambda end: before[: end + 1] != after[: end + 1])
    around = slice(max(offset - _EXCERPT_CONTEXT, 0), offset + _EXCERPT_CONTEXT)
    return Excerpt(offset, before[around], after[around])


def messages_in(segments: Sequence[Segment]) -> list[Segment]:
    return [s for s in segments if s.section == "messages"]


def _tool_changes(old: dict[str, int], new: dict[str, int]) -> Iterator[Change]:
    for path, digest in new.items():
        if old.get(path, digest) != digest:
            yield Change("changed", path)
    for path in sorted(old.keys() ^ new.keys()):
        arrived = path in new and path.startswith(_ADDED_TOOLS)
        yield Change("added" if arrived else "toolset", path.rpartition(".")[0])
    if old.keys() == new.keys():
        for was, now in zip(old, new, strict=True):
            if was != now:
                yield Change("reordered", now.rpartition(".")[0])


def _system_changes(old: dict[str, int], new: dict[str, int]) -> list[Change]:
    pairs = zip_longest(old.items(), new.items(), fillvalue=("", None))
    return [Change("changed", now[0] or was[0]) for was, now in pairs if was[1] != now[1]]


def _message_changes(
    old: Fingerprint, new: Fingerprint, segments: Sequence[Segment]
) -> list[Change]:
    if new.messages[: len(old.messages)] == old.messages:
        return []
    pairs = enumerate(zip_longest(old.messages, new.messages))
    kept = next(position for position, (was, now) in pairs if was != now)
    if kept == len(new.messages):
        return [Change("rewound", messages_in(segments)[-1].path)]
    path = messages_in(segments)[kept].path
    return [Change("rewound" if _replaces_the_end(old, new, kept) else "changed", path, kept)]


def _replaces_the_end(old: Fingerprint, new: Fingerprint, kept: int) -> bool:
    """Whether the caller stepped back and took another way, as opposed to editing the past."""
    old_replies = [position for position in old.assistant_positions if position >= kept]
    new_replies = [position for position in new.assistant_positions if position >= kept]
    # Messages that outlive the difference show an edit. One repeated phrase does not.
    later = set(old.messages[kept + 1 :])
    survivors = new.messages[-1] == old.messages[-1] or not later.isdisjoint(
        new.messages[kept + 1 :]
    )
    if not old_replies:
        return not new_replies and (bool(old.assistant_positions) or not survivors)
    if survivors:
        return False
    return old_replies == new_replies == [kept] if new_replies else kept > 0
