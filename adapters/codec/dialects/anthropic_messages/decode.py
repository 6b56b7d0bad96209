"""Reads replies in Anthropic's Messages format."""

from collections.abc import Iterable
from typing import Literal

import msgspec

from warmwire.adapters.codec.dialects.reply import BilledRun, Block, Piece, Reply
from warmwire.adapters.codec.dialects.shared.endings import SCHEMA_BROKEN
from warmwire.adapters.codec.dialects.shared.fields import Json, given
from warmwire.adapters.codec.errors import raise_if_fault
from warmwire.adapters.codec.limits import NOT_OF_THE_TYPE, parse_json
from warmwire.domain.errors import MalformedToolArgsError
from warmwire.domain.usage import count, total, updated_counts, with_cache_on_top

_TEXT_FIELDS = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "input_json_delta": "partial_json",
}
_KNOWN_FIELDS = ("type", "text", "id", "name", "input")
_CACHE_COUNTS = ("cache_read_input_tokens", "cache_creation_input_tokens")


class _TextDelta(msgspec.Struct, tag="text_delta", gc=False):
    text: str


class _ThinkingDelta(msgspec.Struct, tag="thinking_delta", gc=False):
    text: str = msgspec.field(name="thinking")


class _ArgumentsDelta(msgspec.Struct, tag="input_json_delta", gc=False):
    text: str = msgspec.field(name="partial_json")


class _BlockDelta(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    type: Literal["content_block_delta"]
    index: int
    delta: _TextDelta | _ThinkingDelta | _ArgumentsDelta


_parse_plain_delta = msgspec.json.Decoder(_BlockDelta).decode


class MessagesDecoder:
    def __init__(self, reply: Reply) -> None:
        self._reply = reply
        self._blocks: dict[int, Block] = {}
        reply.cut_calls_parse = True

    def body(self, body: Json) -> None:
        if not isinstance(body["content"], list):
            raise TypeError("content is not a list")
        self._start(body)
        self._reply.envelope = body
        self._finish()

    def plain_delta(self, text: bytes) -> Piece | None:
        """What an event adds to an open block, if that is all it does."""
        try:
            event = _parse_plain_delta(text)
        except NOT_OF_THE_TYPE:
            return None
        return self._blocks[event.index], event.delta.text

    def event(self, event: Json) -> None:
        kind = event.get("type")
        if kind == "content_block_delta":
            self._delta(self._blocks[event["index"]], event["delta"])
        elif kind == "content_block_start":
            self._blocks[event["index"]] = self._open(event["content_block"])
        elif kind == "message_start":
            self._start(event["message"])
        elif kind == "message_delta":
            envelope = self._reply.envelope
            usage = _latest_usage(envelope.get("usage") or {}, event.get("usage") or {})
            envelope.update(event.get("delta") or {}, usage=usage)
            self._read_envelope()
        elif kind == "message_stop":
            self._finish()
        else:
            raise_if_fault(event)

    def _start(self, message: Json) -> None:
        self._reply.envelope = {key: value for key, value in message.items() if key != "content"}
        for content in message.get("content") or ():
            self._open(content)
        self._read_envelope()

    def _open(self, content: Json) -> Block:
        reply, kind = self._reply, content["type"]
        extras = {k: v for k, v in content.items() if v and k not in _KNOWN_FIELDS}
        if kind == "text":
            block = reply.open("text", extras)
            reply.add(block, content.get("text"))
            for citation in content.get("citations") or ():
                self._cite(citation)
        elif kind == "thinking":
            block = reply.open("thinking", {"signature": content.get("signature") or ""})
            reply.add(block, content.get("thinking"))
        elif kind == "tool_use":
            block = reply.open("call", extras, id=content.get("id") or "", name=content["name"])
            block.args = content.get("input")
        else:
            block = reply.open("thinking" if kind == "redacted_thinking" else "opaque", content)
        return block

    def _delta(self, block: Block, delta: Json) -> None:
        kind = delta["type"]
        if field := _TEXT_FIELDS.get(kind):
            self._reply.add(block, delta[field])
        elif kind == "signature_delta" and block.state:
            block.state["signature"] += delta["signature"]
        elif block.state is not None and kind == "citations_delta":
            block.state.setdefault("citations", []).append(delta["citation"])
            self._cite(delta["citation"])
        elif block.state and block.kind == "opaque":
            block.state.update({key: value for key, value in delta.items() if key != "type"})

    def _cite(self, citation: Json) -> None:
        self._reply.cite(citation.get("url"), citation.get("title"), citation.get("cited_text"))

    def _finish(self) -> None:
        reply = self._reply
        for block in reply.blocks:
            if block.kind == "opaque" and block.state and block.pieces:
                block.state["input"] = parse_json(block.text)
            elif reply.quirks.signs_thinking and block.state == {"signature": ""}:
                block.state = None
        calls = (b for b in reply.blocks if b.kind == "call" and b.name != reply.output_tool)
        if reply.envelope.get("stop_reason") == SCHEMA_BROKEN and any(calls):
            reply.failure = MalformedToolArgsError(
                "the vendor could not hold a tool call to its schema", code=SCHEMA_BROKEN
            )
        reply.finished = True

    def _read_envelope(self) -> None:
        reply = self._reply
        usage = reply.envelope.get("usage") or {}
        reply.stop(reply.envelope.get("stop_reason"))
        reply.usage, reply.long_writes, _ = _step(usage)
        reply.searches = count((usage.get("server_tool_use") or {}).get("web_search_requests")) or 0
        # The counts at the top are the sum of the `message` iterations alone.
        iterations = usage.get("iterations") or ()
        reply.extra_steps = [_step(run) for run in iterations if run.get("type") != "message"]


def _latest_usage(earlier: Json, later: Json) -> Json:
    """Later counts replace earlier ones; they are never added."""
    iterations = later.get("iterations") or ()
    answers = [run for run in iterations if run.get("type") == "message"]
    if len(answers) < len(iterations):
        # The earlier counts may be those of another kind of pass, so none of them is kept.
        return earlier | _summed(answers) | given(**later)
    usage = updated_counts(earlier, later)
    if count(later.get("input_tokens")) == 0:
        # A 0 is believed only for as many tokens as have turned out to be cached.
        newly_cached = _cached(usage) - _cached(earlier)
        usage["input_tokens"] = max((count(usage["input_tokens"]) or 0) - newly_cached, 0)
    return usage


def _summed(runs: list[Json]) -> Json:
    names = ("input_tokens", "output_tokens", *_CACHE_COUNTS)
    by_lifetime = [run.get("cache_creation") or {} for run in runs]
    lifetimes = {name: None for counts in by_lifetime for name in counts}
    return _totals(runs, names) | {"cache_creation": _totals(by_lifetime, lifetimes)}


def _totals(tables: list[Json], names: Iterable[str]) -> Json:
    return {name: total(0, *(table.get(name) for table in tables)) for name in names}


def _cached(counts: Json) -> int:
    return total(*map(counts.get, _CACHE_COUNTS)) or 0


def _step(counts: Json) -> BilledRun:
    usage = with_cache_on_top(
        non_cached=counts.get("input_tokens"),
        read=counts.get("cache_read_input_tokens"),
        write=counts.get("cache_creation_input_tokens"),
        output=counts.get("output_tokens"),
        reasoning=(counts.get("output_tokens_details") or {}).get("thinking_tokens"),
    )
    by_lifetime = counts.get("cache_creation") or {}
    long_writes = None
    if total(*by_lifetime.values()):
        long_writes = count(by_lifetime.get("ephemeral_1h_input_tokens")) or 0
    return BilledRun(usage, long_writes, counts.get("model"))
