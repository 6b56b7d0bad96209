"""Keeps the settled start of each conversation in wire form, so a turn costs only what is new.

The memo is invisible: with it and without it, a request has the same bytes, segments and repairs.
So nothing is taken on trust: on every turn, a `HistoryCheck` shows that the history still starts
with the messages that the prefix was made from.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any

import msgspec
from cachetools import LRUCache, TTLCache
from msgspec import Struct, field
from xxhash import xxh3_128_digest

from warmwire.adapters.codec.dialects import Json, Plan, to_json
from warmwire.adapters.codec.request.history_check import CANNOT_PACK, HistoryCheck, pack
from warmwire.adapters.codec.request.rearranging import is_rearranged
from warmwire.adapters.codec.request.segments import message_segments, messages_of
from warmwire.adapters.codec.schema import fit_schema
from warmwire.adapters.codec.target import Target
from warmwire.adapters.codec.vendors import Quirks
from warmwire.domain.cache.fingerprint import Fingerprint, Segment, fingerprint
from warmwire.domain.history.entries import Bookmark, Checkpoint, Repair
from warmwire.domain.history.messages import Assistant, Image, Message
from warmwire.domain.history.notices import tool_changes_in
from warmwire.domain.history.summaries import covered_by, last_summary
from warmwire.domain.history.tools import Tool
from warmwire.domain.request import Request

MAX_BYTES = 128 << 20
_TOOL_BYTES = 8 << 20
_KEPT_SECONDS = 3600
# Below this many messages, keeping a prefix costs more than it saves.
_SHORTEST_HISTORY = 6
# A prefix holds its text three times: in the caller's messages, in segments, and as it is sent.
_COPIES, _BYTES_PER_MESSAGE = 3, 600
_MOST_PIECES = 256
# No JSON holds this byte unescaped.
_HOLE = b"\0"


class Prefix(Struct, frozen=True, kw_only=True):
    """The start of a history, as it was repaired and written for one target."""

    # All else that it depends on.
    context: tuple[object, ...]
    check: HistoryCheck = field(default_factory=HistoryCheck)
    checkpoint: Checkpoint | None = None
    has_images: bool = False
    has_tool_changes: bool = False
    carried: Any = None
    segments: tuple[Segment, ...] = ()
    fingerprint: Fingerprint | None = None
    # Runs of items of the body's list of messages, each with a comma after it.
    pieces: tuple[bytes, ...] = ()

    def starts(self, history: Sequence[Message]) -> bool:
        """Whether `history` is this prefix, then a reply, then anything."""
        length = len(self.check.messages)
        goes_on = length < len(history) and isinstance(history[length], Assistant)
        return goes_on and self.check.vouches_for(history[:length])

    def bookmark(self, history: Sequence[Message], is_own: Callable[[Assistant], bool]) -> Bookmark:
        return Bookmark(
            start=self.checkpoint,
            wanted=_settled_before(history, is_own),
            had_images=self.has_images,
            had_tool_changes=self.has_tool_changes,
        )

    def extended(self, request: Request, plan: Plan, target: Target, to: Checkpoint) -> "Prefix":
        """This prefix and then the entries of `plan`, which end at the checkpoint `to`."""
        draft = target.dialect.encode(replace(plan, system=(), carried=self.carried))
        piece = to_json(draft.body[target.dialect.history_field or ""])[1:-1] + b","
        pieces = (*self.pieces, piece)
        segments = message_segments(messages_of(plan, draft))
        parts = (part for entry in plan.entries for part in entry.parts)
        return Prefix(
            context=self.context,
            check=self.check.extended(request.history[len(self.check.messages) : to.index]),
            checkpoint=to,
            has_images=self.has_images or Image in map(type, parts),
            has_tool_changes=self.has_tool_changes or any(entry.change for entry in plan.entries),
            carried=draft.carried,
            segments=self.segments + tuple(segments),
            fingerprint=fingerprint(segments, self.fingerprint),
            pieces=(b"".join(pieces),) if len(pieces) > _MOST_PIECES else pieces,
        )

    def spliced_into(self, body: Json, listed: str, position: int) -> bytes:
        """`body` as bytes, with this prefix at `position` in its list of messages."""
        items = body[listed]
        holed = body | {listed: [*items[:position], msgspec.Raw(_HOLE), *items[position:]]}
        before, _, after = to_json(holed).partition(_HOLE + b",")
        return b"".join((before, *self.pieces, after))


class Memo:
    """The prefixes and fitted tools that a client has kept. The least recently used go first."""

    def __init__(self, now: Callable[[], float], max_bytes: int = MAX_BYTES) -> None:
        self._prefixes: TTLCache[Hashable, Prefix] = TTLCache(
            max_bytes, _KEPT_SECONDS, timer=now, getsizeof=_size
        )
        self._tools: LRUCache[Hashable, tuple[Tool, list[Repair], int]] = LRUCache(
            _TOOL_BYTES, getsizeof=lambda kept: kept[2]
        )

    def of(self, tenant: str | None) -> "TenantMemo":
        return TenantMemo(self._prefixes, self._tools, tenant)


class TenantMemo(Struct, frozen=True):
    """One tenant's part of a memo. It shares the memo's bounds, and sees no other tenant's."""

    _prefixes: TTLCache[Hashable, Prefix]
    _tools: LRUCache[Hashable, tuple[Tool, list[Repair], int]]
    _tenant: str | None

    def prefix_for(self, request: Request, target: Target, fallback: bool) -> Prefix | None:
        """The kept prefix if it still holds, else an empty one; `None` if none may be kept."""
        listed = target.dialect.history_field
        if not (listed and request.session_id) or len(request.history) < _SHORTEST_HISTORY:
            return None
        if listed in (request.extra_body or ()) or is_rearranged(target.vendor.quirks):
            return None
        try:
            context = _context_of(request, target, fallback)
        except CANNOT_PACK:
            return None
        kept = self._prefixes.get((self._tenant, request.session_id))
        if kept and kept.context == context and kept.starts(request.history):
            return kept
        return Prefix(context=context)

    def keep(self, request: Request, prefix: Prefix) -> None:
        self.forget(request.session_id)
        if prefix.checkpoint and _size(prefix) <= self._prefixes.maxsize:
            self._prefixes[self._tenant, request.session_id] = prefix

    def forget(self, session_id: str | None) -> None:
        self._prefixes.pop((self._tenant, session_id), None)

    def fit_schema(self, tool: Tool, quirks: Quirks, repairs: list[Repair]) -> Tool:
        """`schema.fit_schema`, which for some models walks the whole schema, done once."""
        try:
            packed = pack([tool])
        except CANNOT_PACK:
            return fit_schema(tool, quirks, repairs)
        key = (self._tenant, quirks.tool_schemas, quirks.refused_keywords, packed)
        if (kept := self._tools.get(key)) is None:
            made: list[Repair] = []
            # From a copy, so that no later edit of the caller's reaches what is kept.
            kept = (
                fit_schema(deepcopy(tool), quirks, made),
                made,
                _BYTES_PER_MESSAGE + 8 * len(packed[0]),
            )
            if kept[2] <= self._tools.maxsize:
                self._tools[key] = kept
        repairs += kept[1]
        return kept[0]


def _context_of(request: Request, target: Target, fallback: bool) -> tuple[object, ...]:
    changes = tool_changes_in(request.history)
    # The limit can turn thinking off, and that decides whether old thinking is sent.
    thinking = (request.reasoning, request.reasoning and request.max_tokens)
    tools = _digest((request.tools, changes, request.tool_choice))
    schema, summary = request.output_schema, last_summary(request.history)
    return (
        target,
        fallback,
        thinking,
        summary and (summary, covered_by(request.history, *summary)),
        tools,
        _digest(dict(schema)) if isinstance(schema, Mapping) else schema,
    )


def _digest(value: object) -> bytes:
    """Every prefix holds its context, so what is large there is kept as a hash."""
    return xxh3_128_digest(b"".join(pack([value])))


def _settled_before(history: Sequence[Message], is_own: Callable[[Assistant], bool]) -> int:
    """The index of the reply before the model's last one. Both anchors come after that."""
    passed_own = passed_question = False
    for index in reversed(range(len(history))):
        message = history[index]
        if not isinstance(message, Assistant):
            passed_question = passed_own
        elif passed_question:
            return index
        else:
            passed_own = passed_own or is_own(message)
    return 0


def _size(prefix: Prefix) -> int:
    return _COPIES * sum(map(len, prefix.pieces)) + _BYTES_PER_MESSAGE * len(prefix.segments)
