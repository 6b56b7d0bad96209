"""Claude Code's session transcripts, which hold each reply's usage but no request.

One reply spans several `assistant` lines, and was requested when the `user` line before it was
written. A sub-agent's lines form a thread of their own, in the same file or in another.
`progress` lines only repeat them.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO

import msgspec
from cachetools import LRUCache

from warmwire.adapters.codec.dialects import BilledRun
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
from warmwire.adapters.observe.logs.entries import Tokens, seconds_at
from warmwire.adapters.observe.logs.lines import typed_lines
from warmwire.domain.request import CacheMode
from warmwire.domain.text import one_line
from warmwire.domain.usage import Usage

_SPOKEN = ("user", "assistant")
_BOOKKEEPING = (
    *("system", "summary", "progress", "attachment", "file-history-snapshot", "queue-operation"),
    *("custom-title", "ai-title", "last-prompt", "agent-name", "permission-mode", "pr-link", "tag"),
    "mode",
)
_KNOWN = frozenset((*_SPOKEN, *_BOOKKEEPING))
# In the main conversation, these lines tell nothing about a call.
_IDLE = frozenset(_BOOKKEEPING) - {"system"}
_COMPACTIONS = ("compact_boundary", "microcompact_boundary")
# Claude Code writes its own notices as replies from this model.
_NO_MODEL = "<synthetic>"
# The lines of parallel sub-agents are mixed, so a reply stays open until this many more have begun.
_OPEN_REPLIES = 256
_REMEMBERED = 20_000

_PROJECT_FOLDER = re.compile(r".*projects[/\\]([^/\\]+)[/\\]")
_NOT_YET_COUNTED = Usage()


class _Writes(msgspec.Struct, gc=False):
    ephemeral_5m_input_tokens: Tokens | None = None
    ephemeral_1h_input_tokens: Tokens | None = None


class _OutputDetails(msgspec.Struct, gc=False):
    thinking_tokens: Tokens | None = None


class _TranscriptUsage(msgspec.Struct, gc=False):
    """A reply's counts, or those of one of its `iterations`, which has a `type`."""

    input_tokens: Tokens
    output_tokens: Tokens | None = None
    cache_read_input_tokens: Tokens | None = None
    cache_creation_input_tokens: Tokens | None = None
    cache_creation: _Writes | None = None
    output_tokens_details: _OutputDetails | None = None
    server_tool_use: dict[str, Tokens | None] | None = None
    service_tier: str | None = None
    speed: str | None = None
    inference_geo: str | None = None
    iterations: "list[_TranscriptUsage] | None" = None
    type: str | None = None
    model: str | None = None

    def usage(self) -> Usage:
        read, written = self.cache_read_input_tokens, self.cache_creation_input_tokens
        details = self.output_tokens_details
        thinking = details.thinking_tokens if details else None
        return Usage(
            input_tokens=self.input_tokens + (read or 0) + (written or 0),
            non_cached_input_tokens=self.input_tokens,
            cache_read_input_tokens=read,
            cache_write_input_tokens=written,
            output_tokens=self.output_tokens,
            reasoning_tokens=thinking and min(thinking, self.output_tokens or 0),
        )

    def long_writes(self) -> int:
        return (self.cache_creation and self.cache_creation.ephemeral_1h_input_tokens) or 0


class _MissReason(msgspec.Struct, gc=False):
    type: str | None = None


class _Diagnostics(msgspec.Struct, gc=False):
    cache_miss_reason: _MissReason | None = None


class _TranscriptMessage(msgspec.Struct, gc=False):
    model: str | None = None
    usage: _TranscriptUsage | None = None
    id: str | None = None
    stop_reason: str | None = None
    diagnostics: _Diagnostics | None = None
    content: msgspec.Raw = msgspec.Raw()


class _TranscriptLine(msgspec.Struct, rename="camel", gc=False):
    type: str
    subtype: str | None = None
    timestamp: str | None = None
    uuid: str | None = None
    parent_uuid: str | None = None
    session_id: str | None = None
    agent_id: str | None = None
    request_id: str | None = None
    cwd: str | None = None
    is_sidechain: bool | None = None
    is_compact_summary: bool | None = None
    message: _TranscriptMessage | None = None

    def sets_a_task(self) -> bool:
        content = bytes(self.message.content) if self.message else b""
        return self.type == "user" and b'"tool_result"' not in content


@dataclass(slots=True)
class _Thread:
    """The main conversation or one sub-agent's, as it stands before its next reply."""

    name: str
    asked_at: str | None = None
    last_sent_at: float = 0
    compacted: bool = False
    mode: CacheMode = "short"


@dataclass(slots=True)
class _OpenReply:
    """A call, but for what the `counts` of a later line may yet change."""

    call: CountedCall
    counts: _TranscriptUsage

    def closed(self) -> CountedCall:
        call, counts = self.call, self.counts
        call.usage, call.long_writes = counts.usage(), counts.long_writes()
        # A resumed session copies the replies that it has had into its new file.
        call.identity = f"{call.identity} {call.usage.input_tokens}"
        call.rates = _rates(counts.service_tier, counts.speed, counts.inference_geo)
        if tools := counts.server_tool_use:
            call.searches = tools.get("web_search_requests") or 0
            call.ran_server_tools = any(tools.values())
        if (runs := counts.iterations) and (extra := [r for r in runs if r.type != "message"]):
            # The counts at the top are the sum of the `message` iterations alone.
            call.extra_steps = tuple(BilledRun(r.usage(), r.long_writes(), r.model) for r in extra)
            call.ran_server_tools = True
        return call


@lru_cache(64)
def _rates(*names: str | None) -> tuple[tuple[str, str], ...]:
    named = zip(("service_tier", "speed", "inference_geo"), names, strict=True)
    return tuple((kind, name) for kind, name in named if name and name != "standard")


def _recognises(line: Clue) -> bool:
    if not isinstance(line, dict):
        return False
    if line.get("type") in _SPOKEN:
        return isinstance(line.get("message"), dict)
    ids = ("sessionId", "leafUuid", "messageId")
    return line.get("type") in _BOOKKEEPING and any(name in line for name in ids)


def _misfit(fields: dict[str, Any]) -> Skipped:
    return MALFORMED if fields.get("type") in (*_SPOKEN, *_BOOKKEEPING) else UNKNOWN


def _read(file: BinaryIO, name: str, _find: FindTarget) -> Iterator[CountedCall | Skipped]:
    transcript = _ReplyGatherer(name)
    replies = transcript.replies
    for line in typed_lines(file, _TranscriptLine, _misfit):
        if isinstance(line, Skipped):
            yield line
        elif line.type in _IDLE and not line.is_sidechain:
            continue
        elif skipped := transcript.take(line):
            yield skipped
        elif len(replies) > _OPEN_REPLIES:
            yield replies.pop(next(iter(replies))).closed()
    yield from map(_OpenReply.closed, replies.values())


class _ReplyGatherer:
    """Gathers lines into replies. The file's `name` stands in for a missing session or folder."""

    def __init__(self, name: str) -> None:
        self.replies: dict[str, _OpenReply] = {}
        self._name = name
        self._project = found[1] if (found := _PROJECT_FOLDER.match(name)) else ""
        self._thread = _Thread("")
        self._threads: LRUCache[str, _Thread] = LRUCache(_REMEMBERED)
        self._agent_of_line: LRUCache[str | None, str] = LRUCache(_REMEMBERED)
        self._latest_agent = "unknown"

    def take(self, line: _TranscriptLine) -> Skipped | None:
        # Even a line of an unknown kind is a link in its thread.
        name = line.session_id or self._name
        if line.is_sidechain:
            name = f"{name}/agent-{line.agent_id or self._unnamed_agent(line)}"
        if (thread := self._thread).name != name:
            thread = self._thread = self._threads.setdefault(name, _Thread(name))
        if line.type == "assistant":
            try:
                return self._take_reply(line, thread)
            except ValueError:
                return MALFORMED
        if line.is_compact_summary or line.subtype in _COMPACTIONS:
            thread.compacted = True
        if line.type == "user":
            thread.asked_at = line.timestamp
        return None if line.type in _KNOWN else UNKNOWN

    def _unnamed_agent(self, line: _TranscriptLine) -> str:
        """Older transcripts give a sub-agent no id. Its lines hang from the task that it got."""
        agent = self._agent_of_line.get(line.parent_uuid)
        if agent is None and line.sets_a_task():
            self._latest_agent = line.uuid or str(line.timestamp)
        agent = agent or self._latest_agent
        if line.uuid:
            self._agent_of_line[line.uuid] = agent
        return agent

    def _take_reply(self, line: _TranscriptLine, thread: _Thread) -> Skipped | None:
        message = line.message
        if message and message.model == _NO_MODEL:
            return None
        if not (message and message.model and (counts := message.usage)):
            return MALFORMED
        identity = message.id or line.request_id or line.uuid or f"{thread.name} {line.timestamp}"
        if (reply := self.replies.get(identity)) is None:
            call = self._begin(line, thread, message.model, identity, counts.cache_creation)
            reply = self.replies[identity] = _OpenReply(call, counts)
        # Each line holds the counts as they stood when it was written.
        if (counts.output_tokens or 0) >= (reply.counts.output_tokens or 0):
            # Until a line has the reason for stopping, the model was still writing.
            reply.counts, reply.call.counted_early = counts, message.stop_reason is None
        if message.diagnostics and (reason := message.diagnostics.cache_miss_reason):
            reply.call.vendor_reason = one_line(reason.type or "", 64) or None
        return None

    def _begin(
        self, line: _TranscriptLine, thread: _Thread, model: str, id: str, writes: _Writes | None
    ) -> CountedCall:
        try:
            asked_at = seconds_at(thread.asked_at)
        except ValueError:
            asked_at = seconds_at(line.timestamp)
        # A reply that wrote nothing tells no lifetime. Of two, the short one ends the prefix.
        if writes and (writes.ephemeral_5m_input_tokens or writes.ephemeral_1h_input_tokens):
            thread.mode = "short" if writes.ephemeral_5m_input_tokens else "long"
        thread.last_sent_at = max(asked_at, thread.last_sent_at)
        call = CountedCall(
            model=model,
            sent_at=thread.last_sent_at,
            usage=_NOT_YET_COUNTED,
            session_id=thread.name,
            identity=id,
            project=line.cwd or self._project,
            compacted=thread.compacted,
            mode=thread.mode,
        )
        thread.asked_at, thread.compacted = None, False
        return call


def _folders(environment: Mapping[str, str], home: Path) -> list[Path]:
    if chosen := environment.get("CLAUDE_CONFIG_DIR"):
        return [Path(chosen, "projects")]
    config = Path(environment.get("XDG_CONFIG_HOME") or home / ".config")
    return [home / ".claude/projects", config / "claude/projects"]


_AGENT = Agent(
    name="Claude Code",
    folders=_folders,
    advice={
        "long": 'Cache for an hour: set "promptCacheTtl": "1h" in settings.json.',
        "short": 'Cache for five minutes: set "promptCacheTtl": "5m" in settings.json.',
        "pause": "Run /compact before a long break, or /clear after one.",
        "switch": "Choose /model when a session starts, or right after /clear or /compact.",
        "steady": "Connect MCP servers and set /fast or an output style as a session starts.",
        "summarise": (
            "Run /compact when /context passes {tokens} tokens, "
            "or lower CLAUDE_CODE_AUTO_COMPACT_WINDOW."
        ),
    },
    subagent_advice={
        "long": 'Cache sub-agents for an hour: set "subagentPromptCacheTtl": "1h".',
        "short": 'Cache sub-agents for five minutes: set "subagentPromptCacheTtl": "5m".',
    },
)

FORMAT = LogFormat(
    "Claude Code transcript",
    _recognises,
    _read,
    agent=_AGENT,
    companions=lambda path: [path.parent / path.stem / "subagents"],
)
