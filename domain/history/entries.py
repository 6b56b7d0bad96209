"""What repair works from and what it gives: a dialect's rules, entries, and the repairs made."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import msgspec
from msgspec import Struct

from warmwire.domain.history.messages import Opaque, Part, ToolCall, ToolChange

# How a tool that arrives is sent: at the end of the tools list; in that list but outside the
# cached prefix; or in the history, where `inline` can also remove and redefine one.
ToolForm = Literal["listed", "deferred", "appended", "inline"]
AfterResults = Literal["anything", "no_documents", "nothing"]
# Which end of a tool run on the vendor's side a part is, and that run's id.
RunEdge = tuple[Literal["start", "end"], str]
# Reports a repair: its kind, the index of the message, and what was done.
Note = Callable[[str, int, str], None]


@dataclass(frozen=True, slots=True, kw_only=True)
class Repair:
    """Something that went out differently from how it was given. It holds no prompt text."""

    kind: str
    path: str
    detail: str

    def __str__(self) -> str:
        return f"{self.path}: {self.detail}"


@dataclass(frozen=True, slots=True, kw_only=True)
class HistoryRules:
    """What a dialect demands of a history. Repair makes every history meet it."""

    call_id: str
    result_media: Literal["always", "on_success", "never"]
    # Whether nobody may speak twice running.
    alternates: bool = False
    starts_with_user: bool = False
    ends_with_user: bool = False
    signs_empty_text: bool = False
    replays_thinking: bool = True
    # Whether thinking is refused once the turns before it have been replaced by a summary.
    binds_thinking: bool = False
    tool_name: str = "[a-zA-Z0-9_-]{1,64}"
    types_refused_in_results: tuple[str, ...] = ()
    # What a user may say between tool results and the next reply.
    after_results: AfterResults = "anything"
    trims_prefill: bool = False
    # Where a system turn may stand. With "never", it is sent as tagged text in a user turn.
    system_turns: Literal["never", "after_user", "anywhere"] = "never"
    tool_changes: ToolForm = "listed"
    run_edge: Callable[[Opaque], RunEdge | None] | None = None


class Origin(msgspec.Struct, frozen=True):
    """Whose reasoning state the target accepts. With no model, that of any of its models."""

    provider: str
    dialect: str
    model: str | None = None


class Entry(msgspec.Struct):
    """A message that is ready to encode. A result follows its call, in the calls' order.

    The roles `system` and `tools`, and a `change`, occur only where the rules ask for them.
    """

    index: int
    role: Literal["user", "assistant", "result", "system", "tools"]
    parts: Sequence[Part]
    call: ToolCall | None = None
    is_error: bool = False
    change: ToolChange | None = None
    # An assistant turn that repair made up, so no request ever ended before it.
    is_filler: bool = False


class Checkpoint(Struct, frozen=True, kw_only=True):
    """Where repair stood just before the reply at `index`, with nothing left open.

    Nothing from there on can alter an earlier entry, so a later pass may start from here.
    """

    index: int
    last_entry: Entry
    after_results: bool
    used_ids: frozenset[str]
    last_digests: Mapping[str, str]
    # The indexes of the `ToolChange`s so far.
    changes: tuple[int, ...]
    repairs: tuple[Repair, ...]


class Bookmark(Struct, kw_only=True):
    """Lets repair go on from `start`, and asks it for a new checkpoint at the index `wanted`."""

    start: Checkpoint | None
    wanted: int
    # What the entries before `start` held.
    had_images: bool = False
    had_tool_changes: bool = False
    # Set by repair: the new checkpoint, and how many of the entries that it gives lie before that.
    reached: Checkpoint | None = None
    entries_before: int = 0
