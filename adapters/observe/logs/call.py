"""What a log format is, and what its reader finds: model calls, and entries to pass over."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Any, BinaryIO

import msgspec

from warmwire.adapters.codec.dialects import Dialect
from warmwire.adapters.codec.target import Target
from warmwire.domain.cache.send import Ending, Send
from warmwire.domain.cache.state import Invalidation
from warmwire.domain.history.messages import Assistant
from warmwire.domain.history.storage import DEPTH_LIMIT

# Gives the target of a call from its URL, its dialect, its model's name and its time.
FindTarget = Callable[[str, Dialect, str, float], Target]
# Something at a file's start: its first bytes, the keys that lead to a field, or a line of JSON.
Clue = bytes | tuple[str, ...] | dict[str, Any]
# Seconds since 1970, up to the year 3000.
Seconds = Annotated[float, msgspec.Meta(ge=0, le=32_503_680_000)]


@dataclass(frozen=True, slots=True, kw_only=True)
class LoggedCall:
    """One request to a model and how it ended, in the ledger's terms."""

    send: Send
    ending: Ending
    ended_at: float
    # `None` where the log does not say which conversation this belongs to.
    session_id: str | None = None
    reply: Assistant | None = None
    # The kind of error that it failed with, and what may be shown of that error.
    error: str | None = None
    complaint: str = ""
    declared: tuple[Invalidation, ...] = ()
    compacted: bool = False
    # Set where logs may hold a call more than once. Calls with one identity are one call.
    identity: str | None = None
    # Whether a subscription may have paid for it, so that its cost is only a list price.
    subscription: bool = False


@dataclass(frozen=True, slots=True)
class Skipped:
    """A line or entry that gave no call. `reason` follows a count, as in "3 not valid JSON"."""

    reason: str
    may_hold_a_call: bool = True


@dataclass(frozen=True, slots=True)
class LogFormat:
    """A kind of log. `read` takes the open file and a name for it, and keeps the file's order."""

    name: str
    recognises: Callable[[Clue], bool]
    read: Callable[[BinaryIO, str, FindTarget], Iterator[LoggedCall | Skipped]]
    is_by_line: bool = True
    # Whether a report lists its turns without being asked.
    lists_turns: bool = False


NOT_JSON = Skipped("cut short or not JSON")
UNKNOWN = Skipped("of an unknown kind", may_hold_a_call=False)
MALFORMED = Skipped("with a missing or malformed field")
UNRELATED = Skipped("with no Messages, Responses or Chat call", may_hold_a_call=False)
TOO_LONG = Skipped("longer than 64 MiB")
TOO_DEEP = Skipped(DEPTH_LIMIT)
ENDS_TOO_DEEP = Skipped(f"{DEPTH_LIMIT}, with the rest of its file")
DAMAGED = Skipped("cut short or damaged, with the rest of its file")
REPEATED = Skipped("repeating an earlier call", may_hold_a_call=False)


def seconds_of(moment: datetime) -> float:
    """Raises `ValidationError` for a date that no log could have. With no zone, it is in UTC."""
    seconds: float = msgspec.convert(
        moment.replace(tzinfo=moment.tzinfo or UTC).timestamp(), Seconds
    )
    return seconds
