"""pi's sessions: a tree of entries, in which a call is an assistant message with its usage.

A fork copies its parent's entries, with their times, into a file of its own.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO, NamedTuple

import msgspec
from cachetools import LRUCache

from warmwire.adapters.observe.logs.agent import Agent
from warmwire.adapters.observe.logs.call import (
    MALFORMED,
    UNKNOWN,
    Clue,
    CountedCall,
    FindTarget,
    LogFormat,
    Skipped,
)
from warmwire.adapters.observe.logs.entries import (
    NO_COUNTS,
    UNNAMED_MODEL,
    Found,
    Milliseconds,
    Tokens,
    branch_of,
    found_in,
    seconds_at,
)
from warmwire.adapters.observe.logs.lines import typed_lines
from warmwire.adapters.observe.logs.providers import listed_as, written
from warmwire.domain.request import CacheMode
from warmwire.domain.usage import with_cache_on_top

_KINDS = (
    *("session", "message", "usage", "compaction", "context_edit", "branch_summary", "label"),
    *("model_change", "thinking_level_change", "custom", "custom_message", "session_info"),
)
_REMEMBERED = 20_000


class _PiUsage(msgspec.Struct, rename="camel"):
    input: Tokens
    output: Tokens
    cache_read: Tokens | None = None
    cache_write: Tokens | None = None
    cache_write_1h: Tokens | None = msgspec.field(name="cacheWrite1h", default=None)
    reasoning: Tokens | None = None


class _PiMessage(msgspec.Struct, rename="camel"):
    role: str
    provider: str | None = None
    model: str | None = None
    usage: _PiUsage | None = None
    stop_reason: str | None = None
    # When it was asked for. Its entry's time is when it ended.
    timestamp: Milliseconds | None = None


class _PiEntry(msgspec.Struct, rename="camel"):
    type: str
    id: str | None = None
    # The first version has no tree, and so no such field. A root's is null.
    parent_id: str | None = ""
    timestamp: str | None = None
    cwd: str | None = None
    message: _PiMessage | None = None
    kind: str | None = None
    provider: str | None = None
    model: str | None = None
    model_id: str | None = None
    usage: _PiUsage | None = None


class _TreePlace(NamedTuple):
    """What lies on the way to an entry: so many calls, the last of them on that branch."""

    branch: int = 0
    calls: int = 0
    compacted: bool = False


class _PiSession:
    """A session as it stands after each entry. `name` stands in for an id."""

    def __init__(self, name: str) -> None:
        self._id, self._project = name, ""
        self._vendor, self._model = "", UNNAMED_MODEL
        self._mode: CacheMode = "short"
        self._place = _TreePlace()
        self._places: LRUCache[str, _TreePlace] = LRUCache(_REMEMBERED)
        self._calls_at_tip = {0: 0}

    def take(self, entry: _PiEntry) -> Found:
        if entry.type == "session":
            self._id, self._project = entry.id or self._id, entry.cwd or ""
        elif entry.parent_id is None:
            self._place = _TreePlace()
        else:
            self._place = self._places.get(entry.parent_id, self._place)
        if entry.model_id:
            self._vendor, self._model = entry.provider or "", entry.model_id
        if entry.type not in _KINDS:
            yield UNKNOWN
        elif entry.type == "message" and not entry.message:
            yield MALFORMED
        elif (message := entry.message) and message.role == "assistant":
            self._vendor, self._model = message.provider or "", message.model or self._model
            yield self._call(entry, message)
        elif entry.usage:
            yield self._call(entry, _PiMessage("", entry.provider, entry.model, entry.usage))
        if entry.type in ("compaction", "context_edit"):
            self._place = self._place._replace(compacted=True)
        if entry.id:
            self._places[entry.id] = self._place

    def _call(self, entry: _PiEntry, message: _PiMessage) -> CountedCall | Skipped:
        counts = message.usage
        if not (counts and (counts.input or counts.cache_read or counts.cache_write)):
            return NO_COUNTS
        sent_at = message.timestamp / 1000 if message.timestamp else seconds_at(entry.timestamp)
        # A summary, or an extension's call, has a prompt of its own.
        aside = not entry.message and entry.kind != "cache_warm"
        if counts.cache_write and not aside:
            self._mode = "long" if counts.cache_write_1h else "short"
        compacted = self._place.compacted and not aside
        provider = message.provider or self._vendor
        vendor, model = listed_as(provider, message.model or self._model)
        return CountedCall(
            vendor=vendor,
            model=model,
            sent_at=sent_at,
            usage=with_cache_on_top(
                non_cached=counts.input,
                read=counts.cache_read,
                write=written(provider, counts.cache_write),
                output=counts.output,
                reasoning=counts.reasoning,
            ),
            session_id=f"{self._id}/{entry.type}-{entry.id}" if aside else self._step(),
            identity=f"pi {sent_at} {counts.input} {counts.output}",
            project=self._project,
            compacted=compacted,
            mode=self._mode,
            long_writes=counts.cache_write_1h or 0,
            counted_early=message.stop_reason in ("aborted", "error"),
        )

    def _step(self) -> str:
        """Add a call at the present place, and name its conversation."""
        branch, calls, _ = self._place
        if calls != self._calls_at_tip[branch]:
            branch = len(self._calls_at_tip)
        self._calls_at_tip[branch] = calls + 1
        self._place = _TreePlace(branch, calls + 1)
        return branch_of(self._id, branch)


def _recognises(line: Clue) -> bool:
    match line:
        case {"type": "session", "id": _, "cwd": _} | {"message": {"usage": {"cacheRead": _}}}:
            return True
    return False


def _read(file: BinaryIO, name: str, _find: FindTarget) -> Found:
    return found_in(typed_lines(file, _PiEntry), _PiSession(name).take)


def _folders(environment: Mapping[str, str], home: Path) -> list[Path]:
    root = Path(environment.get("PI_CODING_AGENT_DIR") or home / ".pi" / "agent")
    return [Path(environment.get("PI_CODING_AGENT_SESSION_DIR") or root / "sessions")]


_AGENT = Agent(
    name="pi",
    folders=_folders,
    advice={
        "long": "Set PI_CACHE_RETENTION=long in pi's environment.",
        "short": "Unset PI_CACHE_RETENTION.",
        "keep_warm": 'Update pi, and leave cacheWarming at "idle" in its settings.',
        "pause": "After a long break, start afresh with /new, or run /compact before you leave.",
        "switch": "Choose with /model at the start of a session. To change later, run /new first.",
        "summarise": "Run /compact at about {tokens} tokens, or raise compaction.reserveTokens "
        "in pi's settings to the model's context window less that.",
    },
)
FORMAT = LogFormat("pi session", _recognises, _read, agent=_AGENT)
