"""What a log format is, and what its reader finds: model calls, and entries to pass over."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, BinaryIO

import msgspec

from warmwire.adapters.codec.dialects import BilledRun, Dialect
from warmwire.adapters.codec.target import Target
from warmwire.adapters.observe.logs.agent import Agent
from warmwire.domain.cache.send import Ending, Send
from warmwire.domain.cache.state import Invalidation
from warmwire.domain.history.messages import Assistant
from warmwire.domain.history.storage import DEPTH_LIMIT
from warmwire.domain.request import CacheMode
from warmwire.domain.usage import Usage

# Gives the target of a call from its URL, its dialect, its model's name and its time.
FindTarget = Callable[[str, Dialect, str, float], Target]
# Something at a file's start: its first bytes, the keys that lead to a field, or a line of JSON.
Clue = bytes | tuple[str, ...] | dict[str, Any]
_YEAR_3000 = 32_503_680_000
# Seconds since 1970.
Seconds = Annotated[float, msgspec.Meta(ge=0, le=_YEAR_3000)]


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
    # The folder that the agent worked in, or its own name for that.
    project: str = ""


class CountedCall(msgspec.Struct, kw_only=True, array_like=True, gc=False):
    """A call of which a log kept only the counts. It is priced and judged as a live one is.

    Fields that share a name with a `LoggedCall`'s or an `Ending`'s mean the same.
    """

    # Warmwire's or models.dev's id for it. If it is neither, the model's maker is assumed.
    vendor: str = ""
    model: str
    sent_at: float
    usage: Usage
    # A sub-agent's conversation is named `SESSION/ANYTHING`.
    session_id: str
    identity: str | None = None
    project: str = ""
    # Whether the history was summarised since the conversation's last call.
    compacted: bool = False
    vendor_reason: str | None = None
    mode: CacheMode = "short"
    # How many of the written tokens were kept for the long lifetime.
    long_writes: int = 0
    # What changes the price, in the vendor's words, such as `(("speed", "fast"),)`.
    rates: tuple[tuple[str, str], ...] = ()
    extra_steps: tuple[BilledRun, ...] = ()
    searches: int = 0
    ran_server_tools: bool = False
    counted_early: bool = False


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
    read: Callable[[BinaryIO, str, FindTarget], Iterator[LoggedCall | CountedCall | Skipped]]
    is_by_line: bool = True
    # Whether a report lists its turns without being asked.
    lists_turns: bool = False
    # Who writes it, if that is one agent.
    agent: Agent | None = None
    # The files and folders that belong with a file, such as its sub-agents'. They need not exist.
    companions: Callable[[Path], Iterable[Path]] = lambda path: ()


NOT_JSON = Skipped("cut short or not JSON")
UNKNOWN = Skipped("of an unknown kind", may_hold_a_call=False)
MALFORMED = Skipped("with a missing or malformed field")
UNRELATED = Skipped("with no model call", may_hold_a_call=False)
TOO_LONG = Skipped("longer than 64 MiB")
TOO_DEEP = Skipped(DEPTH_LIMIT)
ENDS_TOO_DEEP = Skipped(f"{DEPTH_LIMIT}, with the rest of its file")
DAMAGED = Skipped("cut short or damaged, with the rest of its file")
REPEATED = Skipped("repeating an earlier call", may_hold_a_call=False)


def seconds_of(moment: datetime) -> float:
    """Raises `ValidationError` for a date that no log could have. With no zone, it is in UTC."""
    seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    if not 0 <= seconds <= _YEAR_3000:
        raise msgspec.ValidationError(f"no log dates from {moment.year}")
    return seconds
