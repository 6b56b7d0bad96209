"""Codex's rollouts. A call is a `token_count` event at which the running total has changed.

A fork, as many sub-agents are, opens with a copy of its parent's lines, which cost nothing more.
"""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from warmwire.adapters.observe.logs.agent import Agent
from warmwire.adapters.observe.logs.call import (
    UNKNOWN,
    Clue,
    CountedCall,
    FindTarget,
    LogFormat,
    Skipped,
)
from warmwire.adapters.observe.logs.entries import (
    UNNAMED_MODEL,
    Found,
    Tokens,
    branch_of,
    found_in,
    seconds_at,
)
from warmwire.adapters.observe.logs.lines import typed_lines
from warmwire.adapters.observe.logs.providers import listed_as, written
from warmwire.domain.usage import reconcile

_KINDS = (
    *("session_meta", "turn_context", "response_item", "event_msg", "compacted"),
    *("world_state", "token_usage_record"),
)
_COPIED = Skipped("copied from a fork's parent", may_hold_a_call=False)
# A copy is written in one go, so a longer pause than this, in seconds, ends it.
_PAUSE_AFTER_A_COPY = 1
# A UUID of version 7 opens with the time at which it was made.
_TIME_IN_ID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}(?=-7)")


class _RolloutCounts(msgspec.Struct):
    input_tokens: Tokens
    output_tokens: Tokens
    cached_input_tokens: Tokens | None = None
    cache_write_input_tokens: Tokens | None = None
    reasoning_output_tokens: Tokens | None = None


class _RolloutUsage(msgspec.Struct):
    total_token_usage: _RolloutCounts
    last_token_usage: _RolloutCounts


class _ThreadSettings(msgspec.Struct):
    model_provider_id: str | None = None
    service_tier: str | None = None


class _RolloutPayload(msgspec.Struct):
    type: str | None = None
    role: str | None = None
    id: Any = None
    turn_id: str | None = None
    forked_from_id: str | None = None
    parent_thread_id: str | None = None
    source: Any = None
    cwd: Any = None
    model: str | None = None
    model_provider: str | None = None
    thread_settings: _ThreadSettings | None = None
    info: Any = None

    def parent(self) -> str | None:
        """The session that a sub-agent works for."""
        match self.source:
            case {"subagent": {"thread_spawn": {"parent_thread_id": str(parent)}}}:
                return parent
            case {"subagent": _}:
                return self.parent_thread_id or self.forked_from_id
        return self.parent_thread_id

    def is_from_the_model(self) -> bool:
        kind = self.type or ""
        return self.role == "assistant" or kind == "reasoning" or kind.endswith("_call")


class _RolloutLine(msgspec.Struct):
    type: str
    timestamp: str | None = None
    payload: _RolloutPayload = msgspec.field(default_factory=_RolloutPayload)


class _Rollout:
    """A session as it stands after each line. `name` stands in for an id."""

    def __init__(self, name: str) -> None:
        self._id = self._session = name
        self._opened = self._in_copy = self._compacted = self._replying = False
        self._vendor, self._model, self._tier, self._project = "", UNNAMED_MODEL, "", ""
        self._total: tuple[int, int] | None = None
        self._copied_at = 0.0
        self._asked_at: str | None = None
        self._rollbacks = 0

    def is_ended_by(self, line: _RolloutLine) -> bool:
        """Whether another session begins here, as it does in rollouts that `cat` has joined."""
        is_another = line.type == "session_meta" and line.payload.id != self._id
        return is_another and self._total is not None and not self._in_copy

    def take(self, line: _RolloutLine) -> Found:
        payload = line.payload
        if self._in_copy:
            self._follow_copy(line)
        match line.type, payload.type:
            case "session_meta", _ if not self._opened:
                self._open(line)
            case "turn_context", _:
                self._model = payload.model or self._model
                self._asked_at, self._replying = line.timestamp, False
            case "response_item", _:
                # A tool's output may be written before the counts of the reply that asked for it.
                self._replying |= payload.is_from_the_model()
                if not self._replying:
                    self._asked_at = line.timestamp
            case "compacted", _:
                self._compacted = not self._in_copy
                self._asked_at, self._replying = line.timestamp, False
            case "event_msg", "thread_rolled_back":
                self._rollbacks += not self._in_copy
            case "event_msg", "thread_settings_applied" if settings := payload.thread_settings:
                self._vendor = settings.model_provider_id or self._vendor
                self._tier = settings.service_tier or ""
            case "event_msg", "token_count" if payload.info is not None:
                yield from self._count(line)
            case kind, _ if kind not in _KINDS:
                yield UNKNOWN

    def _open(self, line: _RolloutLine) -> None:
        meta, self._opened = line.payload, True
        self._id = str(meta.id or self._id)
        self._session = f"{meta.parent()}/agent-{self._id}" if meta.parent() else self._id
        self._vendor, self._project = meta.model_provider or "", str(meta.cwd or "")
        self._in_copy = bool(meta.forked_from_id or meta.parent())
        self._copied_at = seconds_at(line.timestamp)

    def _follow_copy(self, line: _RolloutLine) -> None:
        """The copy ends at the first turn that is younger than the fork, or else at a pause."""
        turn, fork = _TIME_IN_ID.match(line.payload.turn_id or ""), _TIME_IN_ID.match(self._id)
        if turn and fork:
            self._in_copy, self._copied_at = turn[0] < fork[0], float("inf")
        else:
            written_at = seconds_at(line.timestamp)
            self._in_copy = written_at - self._copied_at <= _PAUSE_AFTER_A_COPY
            # Some versions keep the parent's times, which are all earlier.
            self._copied_at = max(self._copied_at, written_at)

    def _count(self, line: _RolloutLine) -> Found:
        info = msgspec.convert(line.payload.info, _RolloutUsage, strict=False)
        last, running = info.last_token_usage, info.total_token_usage
        before, self._total = self._total, (running.input_tokens, running.output_tokens)
        # The event also brings rate limits, and estimates of the context that have no input.
        if self._total == before or not (last.input_tokens or last.output_tokens):
            return
        asked_at = self._asked_at or line.timestamp
        self._asked_at, self._replying = line.timestamp, False
        if self._in_copy:
            yield _COPIED
            return
        vendor, model = listed_as(self._vendor, self._model)
        yield CountedCall(
            vendor=vendor,
            model=model,
            sent_at=seconds_at(asked_at),
            usage=reconcile(
                inclusive_input=last.input_tokens,
                read=last.cached_input_tokens,
                write=written(self._vendor, last.cache_write_input_tokens),
                output=last.output_tokens,
                reasoning=last.reasoning_output_tokens,
            ),
            session_id=branch_of(self._session, self._rollbacks),
            identity=f"{self._id} {line.timestamp} {self._total}",
            project=self._project,
            compacted=self._compacted,
            rates=(("service_tier", self._tier),) if self._tier else (),
        )
        self._compacted = False


def _recognises(line: Clue) -> bool:
    return isinstance(line, dict) and line.get("type") in _KINDS and "payload" in line


def _read(file: BinaryIO, name: str, _find: FindTarget) -> Found:
    rollout = _Rollout(name)

    def take(line: _RolloutLine) -> Found:
        nonlocal rollout
        if rollout.is_ended_by(line):
            rollout = _Rollout(name)
        return rollout.take(line)

    return found_in(typed_lines(file, _RolloutLine), take)


def _folders(environment: Mapping[str, str], home: Path) -> list[Path]:
    root = Path(environment.get("CODEX_HOME") or home / ".codex")
    return [root / "sessions", root / "archived_sessions"]


_AGENT = Agent(
    name="Codex",
    folders=_folders,
    patterns=("rollout-*.jsonl",),
    advice={
        "pause": "After a long break, start afresh with /new, or run /compact before you leave.",
        "switch": "Choose with /model at the start of a chat. To change it later, run /new first.",
        "summarise": "Set model_auto_compact_token_limit to {tokens} in ~/.codex/config.toml, "
        "or run /compact at that size.",
    },
)
FORMAT = LogFormat("Codex rollout", _recognises, _read, agent=_AGENT)
