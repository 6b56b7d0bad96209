"""Claude Code's session transcripts, which hold each reply's usage but no request.

One reply spans several `assistant` lines, and was requested when the `user` line before it was
written. A sub-agent's lines form a thread of their own, in the same file or in another.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, BinaryIO

import msgspec
from cachetools import LRUCache

from warmwire.adapters.codec.ask import Expectation
from warmwire.adapters.codec.dialects import DIALECTS
from warmwire.adapters.codec.response import decode
from warmwire.adapters.observe.logs.call import (
    MALFORMED,
    UNKNOWN,
    Clue,
    FindTarget,
    LogFormat,
    LoggedCall,
    Skipped,
    seconds_of,
)
from warmwire.adapters.observe.logs.streaming import objects_by_line
from warmwire.domain.cache.send import ending_of
from warmwire.domain.request import CacheMode

_SPOKEN = ("user", "assistant")
_BOOKKEEPING = (
    *("system", "summary", "progress", "attachment", "file-history-snapshot", "queue-operation"),
    *("custom-title", "ai-title", "last-prompt", "agent-name", "permission-mode", "pr-link", "tag"),
)
_COMPACTIONS = ("compact_boundary", "microcompact_boundary")
# Claude Code writes its own notices as replies from this model.
_NO_MODEL = "<synthetic>"
# A transcript does not say where its calls went, so the model's name decides.
_ANY_HOST = "https://unknown/v1/messages"
# The lines of parallel sub-agents are mixed, so a reply stays open until this many more have begun.
_OPEN_REPLIES = 256
_REMEMBERED = 20_000


class _Writes(msgspec.Struct):
    ephemeral_5m_input_tokens: int | None = None
    ephemeral_1h_input_tokens: int | None = None


class _TranscriptUsage(msgspec.Struct):
    input_tokens: int
    output_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    cache_creation: _Writes | None = None
    server_tool_use: dict[str, int | None] | None = None


class _TranscriptReply(msgspec.Struct):
    model: str
    usage: dict[str, Any]
    id: str | None = None
    stop_reason: str | None = None


class _TranscriptLine(msgspec.Struct, rename="camel"):
    type: str
    subtype: str | None = None
    timestamp: str | None = None
    uuid: str | None = None
    parent_uuid: str | None = None
    session_id: str | None = None
    agent_id: str | None = None
    request_id: str | None = None
    is_sidechain: bool | None = None
    is_compact_summary: bool | None = None
    message: dict[str, Any] | None = None

    def seconds(self) -> float:
        return seconds_of(datetime.fromisoformat(self.timestamp or ""))

    def answers_a_tool(self) -> bool:
        content = (self.message or {}).get("content")
        blocks = content if isinstance(content, list) else []
        return any(isinstance(b, dict) and b.get("type") == "tool_result" for b in blocks)


@dataclass(slots=True)
class _Thread:
    """The main conversation or one sub-agent's, as it stands before its next reply."""

    name: str
    asked_at: float | None = None
    last_sent_at: float = 0
    compacted: bool = False
    mode: CacheMode = "short"


@dataclass(slots=True, kw_only=True)
class _OpenReply:
    identity: str
    reply: _TranscriptReply
    counts: _TranscriptUsage
    session_id: str
    sent_at: float
    mode: CacheMode
    compacted: bool


def _recognises(line: Clue) -> bool:
    if not isinstance(line, dict):
        return False
    if line.get("type") in _SPOKEN:
        return isinstance(line.get("message"), dict)
    ids = ("sessionId", "leafUuid", "messageId")
    return line.get("type") in _BOOKKEEPING and any(name in line for name in ids)


def _read(file: BinaryIO, name: str, find_target: FindTarget) -> Iterator[LoggedCall | Skipped]:
    transcript = _ReplyGatherer(name)
    replies = transcript.replies
    for line in objects_by_line(file):
        if skipped := line if isinstance(line, Skipped) else transcript.take(line):
            yield skipped
        if len(replies) > _OPEN_REPLIES:
            yield _call_of(replies.pop(next(iter(replies))), find_target)
    yield from (_call_of(reply, find_target) for reply in replies.values())


class _ReplyGatherer:
    """Gathers lines into replies. `name` stands in for a session that has no id."""

    def __init__(self, name: str) -> None:
        self.replies: dict[str, _OpenReply] = {}
        self._name = name
        self._threads: LRUCache[str, _Thread] = LRUCache(_REMEMBERED)
        self._agent_of_line: LRUCache[str | None, str] = LRUCache(_REMEMBERED)
        self._latest_agent = "unknown"

    def take(self, fields: dict[str, Any]) -> Skipped | None:
        known = fields.get("type") in (*_SPOKEN, *_BOOKKEEPING)
        try:
            line = msgspec.convert(fields, _TranscriptLine, strict=False)
            # Even a line of an unknown kind is a link in its thread.
            thread = self._thread_of(line)
            thread.compacted |= line.subtype in _COMPACTIONS or bool(line.is_compact_summary)
            if line.type == "user":
                thread.asked_at = line.seconds()
            elif line.type == "assistant" and (line.message or {}).get("model") != _NO_MODEL:
                self._take_reply(line, thread)
        except ValueError:
            return MALFORMED if known else UNKNOWN
        return None if known else UNKNOWN

    def _thread_of(self, line: _TranscriptLine) -> _Thread:
        name = line.session_id or self._name
        if line.is_sidechain:
            name = f"{name}/agent-{line.agent_id or self._unnamed_agent(line)}"
        if name not in self._threads:
            self._threads[name] = _Thread(name)
        return self._threads[name]

    def _unnamed_agent(self, line: _TranscriptLine) -> str:
        """Older transcripts give a sub-agent no id. Its lines hang from the task that it got."""
        agent = self._agent_of_line.get(line.parent_uuid)
        if agent is None and line.type == "user" and not line.answers_a_tool():
            self._latest_agent = line.uuid or str(line.timestamp)
        agent = agent or self._latest_agent
        if line.uuid:
            self._agent_of_line[line.uuid] = agent
        return agent

    def _take_reply(self, line: _TranscriptLine, thread: _Thread) -> None:
        reply = msgspec.convert(line.message, _TranscriptReply, strict=False)
        usage, written_at = (
            msgspec.convert(reply.usage, _TranscriptUsage, strict=False),
            line.seconds(),
        )
        identity = reply.id or line.request_id or line.uuid or f"{thread.name} {written_at}"
        if begun := self.replies.get(identity):
            # Each line holds the counts as they stood when it was written.
            if (usage.output_tokens or 0) >= (begun.counts.output_tokens or 0):
                begun.reply, begun.counts = reply, usage
            return
        # A reply that wrote nothing tells no lifetime. Of two, the short one ends the prefix.
        writes = usage.cache_creation or _Writes()
        if writes.ephemeral_5m_input_tokens or writes.ephemeral_1h_input_tokens:
            thread.mode = "short" if writes.ephemeral_5m_input_tokens else "long"
        thread.last_sent_at = max(thread.asked_at or written_at, thread.last_sent_at)
        self.replies[identity] = _OpenReply(
            identity=identity,
            reply=reply,
            counts=usage,
            session_id=thread.name,
            sent_at=thread.last_sent_at,
            mode=thread.mode,
            compacted=thread.compacted,
        )
        thread.asked_at, thread.compacted = None, False


def _call_of(found: _OpenReply, find_target: FindTarget) -> LoggedCall | Skipped:
    target = find_target(
        _ANY_HOST, DIALECTS["anthropic-messages"], found.reply.model, found.sent_at
    )
    # The usage is read and priced as that of a live reply. The content has no part in either.
    body = json.dumps(
        {"content": [], "usage": found.reply.usage | msgspec.to_builtins(found.counts)}
    )
    result, error = decode(Expectation(target=target), 200, {}, [body.encode()], found.sent_at)
    if error or not result:
        return MALFORMED
    # Until a line has the reason for stopping, the model was still writing.
    early = found.reply.stop_reason is None
    return LoggedCall(
        send=target.send_of((), found.mode, id=found.identity, sent_at=found.sent_at),
        ending=replace(
            ending_of("done", result),
            bill=result.bill.at_least() if early else result.bill,
            counted_early=early,
            ran_server_tools=any((found.counts.server_tool_use or {}).values()),
        ),
        # The calls of one thread never overlap, whatever the clock on their lines says.
        ended_at=found.sent_at,
        session_id=found.session_id,
        compacted=found.compacted,
        # A resumed session copies the replies that it has had into its new file.
        identity=f"{found.identity} {result.usage.input_tokens}",
        subscription=True,
    )


FORMAT = LogFormat("Claude Code transcript", _recognises, _read)
