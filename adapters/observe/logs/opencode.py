"""What `opencode export` prints: one session, in which a call is a `step-finish` part.

From version 2 a message has no parts, and is one call.
A fork copies its parent's messages under new ids, and keeps their times.
"""

import re
from typing import Any, BinaryIO

import msgspec

from warmwire.adapters.observe.logs.agent import Agent
from warmwire.adapters.observe.logs.call import CountedCall, FindTarget, LogFormat, Skipped
from warmwire.adapters.observe.logs.entries import (
    NO_COUNTS,
    UNNAMED_MODEL,
    Found,
    Milliseconds,
    Tokens,
    found_in,
)
from warmwire.adapters.observe.logs.providers import listed_as, written
from warmwire.adapters.observe.logs.streaming import items_at, value_at
from warmwire.domain.usage import Usage, reconcile

_SIGNS = (
    ("info", "projectID"),
    ("messages", "info", "sessionID"),
    ("messages", "parts", "messageID"),
)
# Before this version, `input` included what was read, except from Claude.
_READS_APART_FROM = [1, 0, 62]


class _StepCache(msgspec.Struct):
    read: Tokens
    write: Tokens


class _StepTokens(msgspec.Struct):
    input: Tokens
    output: Tokens
    cache: _StepCache
    reasoning: Tokens = 0
    total: Tokens | None = None


class _ReplyTime(msgspec.Struct):
    created: Milliseconds


class _ExportTime(msgspec.Struct):
    end: Milliseconds | None = None


class _ToolState(msgspec.Struct):
    time: _ExportTime | None = None


class _ExportPart(msgspec.Struct):
    type: str
    tokens: _StepTokens | None = None
    time: _ExportTime | None = None
    state: _ToolState | None = None

    def ended_at(self) -> float:
        time = self.state.time if self.state else self.time
        return (time and time.end) or 0


class _ExportInfo(msgspec.Struct, rename={"model": "modelID", "vendor": "providerID"}):
    time: _ReplyTime
    model: str | None = None
    vendor: str | None = None
    summary: Any = None
    tokens: _StepTokens | None = None


class _ExportMessage(msgspec.Struct):
    info: _ExportInfo
    parts: list[_ExportPart] = []

    def steps(self) -> list[tuple[float, _StepTokens | None]]:
        """When each call began, and its counts. Early versions made several for one message."""
        steps = []
        began = latest = self.info.time.created
        for part in self.parts:
            latest = max(latest, part.ended_at())
            if part.type == "step-finish":
                steps.append((began, part.tokens))
                began = latest
        started = any(part.type == "step-start" for part in self.parts)
        if not steps and (started or (self.info.tokens and self.info.tokens.output)):
            return [(began, self.info.tokens)]
        return steps


class _ModelName(msgspec.Struct, rename={"vendor": "providerID"}):
    id: str | None = None
    vendor: str | None = None


class _FlatReply(msgspec.Struct):
    """A reply or a compaction from version 2 on, whose `output` never includes the reasoning."""

    type: str
    time: _ReplyTime
    tokens: _StepTokens
    model: _ModelName = msgspec.field(default_factory=_ModelName)

    def message(self) -> _ExportMessage:
        tokens, cache = self.tokens, self.tokens.cache
        tokens.total = tokens.input + cache.read + cache.write + tokens.output + tokens.reasoning
        info = _ExportInfo(self.time, self.model.id, self.model.vendor, self.type == "compaction")
        return _ExportMessage(info, [_ExportPart("step-finish", tokens)])


class _OpencodeSession:
    """A session as it stands after each message. `name` stands in for an id."""

    def __init__(self, info: dict[str, Any], name: str) -> None:
        id, parent = str(info.get("id") or name), info.get("parentID")
        self._session = f"{parent}/agent-{id}" if parent else id
        place = location if isinstance(location := info.get("location"), dict) else info
        self._project = str(place.get("directory") or "")
        version = re.fullmatch(r"(\d{1,9})\.(\d{1,9})\.(\d{1,9})", str(info.get("version")))
        self._is_early = bool(version and list(map(int, version.groups())) < _READS_APART_FROM)
        self._compacted = False

    def take(self, fields: Any) -> Found:
        match fields:
            case {"info": {"role": "user"}}:
                pass
            case {"type": "assistant" | "compaction", "tokens": _}:
                yield from self._calls(msgspec.convert(fields, _FlatReply, strict=False).message())
            case {"type": "assistant"}:
                yield NO_COUNTS
            case {"type": kind}:
                self._compacted |= kind == "compaction"
            case _:
                yield from self._calls(msgspec.convert(fields, _ExportMessage, strict=False))

    def _calls(self, message: _ExportMessage) -> Found:
        return (self._call(message.info, *step) for step in message.steps())

    def _call(
        self, info: _ExportInfo, began: float, tokens: _StepTokens | None
    ) -> CountedCall | Skipped:
        vendor, model = listed_as(info.vendor, info.model or UNNAMED_MODEL)
        if not (tokens and (usage := self._usage(tokens, info.vendor, model)).input_tokens):
            return NO_COUNTS
        # The call that writes a summary has a prompt of its own, as has the one after it.
        summarising = info.summary is True
        compacted, self._compacted = self._compacted or summarising, summarising
        return CountedCall(
            vendor=vendor,
            model=model,
            sent_at=began / 1000,
            usage=usage,
            session_id=self._session,
            identity=f"opencode {began} {usage.input_tokens} {usage.output_tokens}",
            project=self._project,
            compacted=compacted,
        )

    def _usage(self, tokens: _StepTokens, provider: str | None, model: str) -> Usage:
        read, write = tokens.cache.read, tokens.cache.write
        includes_read = self._is_early and "claude" not in model and tokens.input >= read
        input = tokens.input + write + (0 if includes_read else read)
        # Whether `output` includes the reasoning depends on the version and on the vendor.
        if tokens.total and tokens.total >= input + tokens.output:
            output = tokens.total - input
        elif "gemini" in model or tokens.reasoning > tokens.output:
            output = tokens.output + tokens.reasoning
        else:
            output = tokens.output
        return reconcile(
            inclusive_input=input,
            read=read,
            write=written(provider, write),
            output=output,
            reasoning=tokens.reasoning,
        )


def _read(file: BinaryIO, name: str, _find: FindTarget) -> Found:
    info = value_at("info", file)
    session = _OpencodeSession(info if isinstance(info, dict) else {}, name)
    return found_in(items_at("messages", file), session.take)


# It keeps its sessions in a database, so exports have no usual place.
_AGENT = Agent(
    name="opencode",
    advice={
        "pause": "After a long break, start afresh with /new, or run /compact before you leave.",
        "switch": "Choose with /models at the start of a session. To change later, run /new first.",
        "summarise": "Run /compact at about {tokens} tokens.",
    },
)
FORMAT = LogFormat(
    "opencode export", lambda clue: clue in _SIGNS, _read, is_by_line=False, agent=_AGENT
)
