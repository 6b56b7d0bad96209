"""Finds which earlier request a new one carries on from, when nobody has named its conversation.

Messages decide, since a system prompt and tools are shared between conversations and may change
within one. A request that holds no reply opens a conversation, whatever it shares with others.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from warmwire.adapters.codec.dialects import to_json
from warmwire.domain.cache.fingerprint import Fingerprint
from warmwire.domain.cache.send import Send, Status
from warmwire.domain.cache.state import Baseline
from warmwire.domain.history.messages import Assistant, Text, ToolCall, parts_of

QUOTE_LENGTH = 80
# A retry comes soon after its failure, so it is looked for among this many requests.
_RETRY_REACH = 64


@dataclass(slots=True, kw_only=True, eq=False)
class Branch:
    """The last request on one branch of a conversation, and what the caches held after it."""

    session_id: str
    target: str
    fingerprint: Fingerprint
    baselines: dict[str, Baseline]
    status: Status | None = None  # `None` while it is in flight.
    quote: bytes = b""  # A piece of its reply, which the next turn should hold.


class _Likeness(NamedTuple):
    """The signs that a request carries on a branch. An earlier one outranks all that follow."""

    is_next_turn: bool
    shared_messages: int
    same_head: bool
    quoted: bool
    ended: bool
    same_target: bool


def quote_of(reply: Assistant) -> bytes:
    """A tool call's id, or else the opening words, as they would stand in a request."""
    parts = parts_of(reply)
    ids = [part.id for part in parts if isinstance(part, ToolCall)]
    words = [part.text.strip()[:QUOTE_LENGTH] for part in parts if isinstance(part, Text)]
    quote = next(filter(None, ids + words), "")
    return to_json(quote.encode(errors="ignore").decode())[1:-1]


def last_reply_in(send: Send) -> bytes:
    """The text of a request's last reply, in which to look for a quote."""
    messages = [segment for segment in send.segments if segment.section == "messages"]
    return b"".join(segment.data for segment in messages[_last_reply(send.fingerprint)])


def same_head(one: Fingerprint, other: Fingerprint) -> bool:
    return one.system == other.system and one.tools == other.tools


def is_next_turn(old: Fingerprint, new: Fingerprint) -> bool:
    """Whether `new` is `old` with one reply added, and whatever answers that."""
    return len(old.messages) == _last_reply(new).start and _extends(old, new)


def retakes(earlier: Send, send: Send) -> bool:
    """Whether `send` holds the history that `earlier` had before its last message."""
    history = earlier.fingerprint.messages[:-1] or earlier.fingerprint.messages
    return send.fingerprint.messages[: len(history)] == history


def parent_of(send: Send, branches: Iterable[Branch]) -> Branch | None:
    """The request that `send` carries on from, if any. `branches` come newest first."""
    new = send.fingerprint
    if not new.assistant_positions:
        failed = (branch for branch in islice(branches, _RETRY_REACH) if branch.status == "failed")
        return next(
            (branch for branch in failed if new.messages and branch.fingerprint == new), None
        )

    reply, digests = last_reply_in(send), set(new.messages)
    candidates: dict[Branch, _Likeness] = {}
    for branch in branches:
        old, quoted = branch.fingerprint, bool(branch.quote) and branch.quote in reply
        if not quoted and digests.isdisjoint(old.messages):
            continue
        follows, alike = is_next_turn(old, new), same_head(old, new)
        ended = branch.status is not None
        if follows and alike and ended and (quoted or not branch.quote):
            return branch
        shared = digests.intersection(old.messages)
        if _extends(old, new) or (quoted and (shared or alike)) or _mostly_kept(old, new, shared):
            candidates[branch] = _Likeness(
                is_next_turn=follows and (alike or quoted),
                shared_messages=len(shared),
                same_head=alike,
                quoted=quoted,
                ended=ended,
                same_target=branch.target == send.target,
            )
    return max(candidates, key=lambda branch: candidates[branch], default=None)


def _last_reply(request: Fingerprint) -> slice:
    """Where the last reply stands. Some dialects write one reply as several messages."""
    start = stop = request.assistant_positions[-1] + 1 if request.assistant_positions else 0
    for position in reversed(request.assistant_positions):
        if position != start - 1:
            break
        start = position
    return slice(start, stop)


def _extends(old: Fingerprint, new: Fingerprint) -> bool:
    return new.messages[: len(old.messages)] == old.messages


def _mostly_kept(old: Fingerprint, new: Fingerprint, shared: set[int]) -> bool:
    """Whether `new` is `old` edited, trimmed or rewound. A task in common is too little."""
    shortest = min(len(set(old.messages)), len(set(new.messages)))
    shares_a_reply = any(old.messages[position] in shared for position in old.assistant_positions)
    return shares_a_reply and 2 * len(shared) >= shortest
