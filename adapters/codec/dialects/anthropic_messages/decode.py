"""Reads replies in Anthropic's Messages format."""

from collections.abc import Callable, Iterable
from typing import Any, Generic, Literal, TypeVar

import msgspec

from warmwire.adapters.codec.dialects.reply import BilledRun, Block, Kind, Piece, Reply
from warmwire.adapters.codec.dialects.shared.counts import find_counts, long_writes_in, usage_of
from warmwire.adapters.codec.dialects.shared.endings import SCHEMA_BROKEN
from warmwire.adapters.codec.dialects.shared.fields import Json, given
from warmwire.adapters.codec.dialects.shared.fragments import Fragments
from warmwire.adapters.codec.errors import raise_if_fault
from warmwire.adapters.codec.limits import NOT_OF_THE_TYPE, parse_json
from warmwire.domain.errors import MalformedToolArgsError
from warmwire.domain.usage import count, total, updated_counts

# The kind of block that each delta extends, and the field that it adds.
_DELTAS: dict[str, tuple[Kind, str]] = {
    "text_delta": ("text", "text"),
    "citations_delta": ("text", "citation"),
    "thinking_delta": ("thinking", "thinking"),
    "signature_delta": ("thinking", "signature"),
}
_KNOWN_FIELDS = ("type", "text", "id", "name", "input")
_CACHE_COUNTS = ("cache_read_input_tokens", "cache_creation_input_tokens")


class _TextDelta(msgspec.Struct, gc=False):
    type: Literal["text_delta"]
    text: str


class _ThinkingDelta(msgspec.Struct, gc=False):
    type: Literal["thinking_delta"]
    text: str = msgspec.field(name="thinking")


class _ArgumentsDelta(msgspec.Struct, gc=False):
    type: Literal["input_json_delta"]
    text: str = msgspec.field(name="partial_json")


_D = TypeVar("_D")


class _BlockDelta(msgspec.Struct, Generic[_D], forbid_unknown_fields=True, gc=False):
    type: Literal["content_block_delta"]
    index: int
    delta: _D


_parse_arguments = msgspec.json.Decoder(_BlockDelta[_ArgumentsDelta]).decode
# The parser of the plain delta that each kind of block takes.
_PARSERS: dict[Kind, Callable[[bytes], _BlockDelta[Any]]] = {
    "text": msgspec.json.Decoder(_BlockDelta[_TextDelta]).decode,
    "thinking": msgspec.json.Decoder(_BlockDelta[_ThinkingDelta]).decode,
    "call": _parse_arguments,
    "opaque": _parse_arguments,
}


class MessagesDecoder:
    def __init__(self, reply: Reply) -> None:
        self._reply = reply
        self._fragments = Fragments(reply)
        # The latest text, thinking or vendor's own block at each index.
        self._blocks: dict[object, Block] = {}
        # The block that the last event was about, which the next most likely extends.
        self._index: object = None
        self._current: Block | None = None
        self._parse = _PARSERS["text"]
        # Blocks whose deltas came before their start.
        self._early: dict[object, Block] = {}
        reply.cut_calls_parse = True

    def body(self, body: Json) -> None:
        if not isinstance(body["content"], list):
            raise TypeError("content is not a list")
        self._start(body | given(usage=find_counts(body) or None))
        self._reply.envelope["content"] = body["content"]
        self._finish()

    def plain_delta(self, text: bytes) -> Piece | None:
        """What an event adds to an open block, if that is all it does."""
        try:
            event = self._parse(text)
        except NOT_OF_THE_TYPE:
            return None
        block = self._current
        return (block, event.delta.text) if block and event.index == self._index else None

    def event(self, event: Json) -> None:
        kind = event.get("type")
        if kind == "content_block_delta":
            self._expect(event.get("index"), self._delta(event.get("index"), event["delta"]))
        elif kind == "content_block_start":
            self._expect(event.get("index"), self._open(event.get("index"), event["content_block"]))
        elif kind == "message_start":
            self._start(event["message"] | given(usage=find_counts(event) or None))
        elif kind == "message_delta":
            self._update(event.get("delta") or {}, find_counts(event))
            if self._reply.envelope.get("stop_reason") and not self._reply.finished:
                # Some gateways now close the connection, with no `message_stop`.
                self._reply.ends_at_close = True
                self._finish()
        elif kind == "message_stop":
            self._reply.ends_at_close = False
            if counts := find_counts(event):
                self._update({}, counts)
            self._finish()
        else:
            raise_if_fault(event)

    def _expect(self, index: object, block: Block | None) -> None:
        self._index, self._current = index, block
        self._parse = _PARSERS[block.kind if block else "text"]

    def _start(self, message: Json) -> None:
        self._reply.envelope = {key: value for key, value in message.items() if key != "content"}
        for content in message.get("content") or ():
            self._open(object(), content).label = None
        self._read_envelope()

    def _update(self, fields: Json, counts: Json) -> None:
        envelope = self._reply.envelope
        envelope.update(fields, usage=_latest_usage(envelope.get("usage") or {}, counts))
        self._read_envelope()

    def _open(self, index: object, content: Json) -> Block:
        kind, early = content["type"], self._early.pop(index, None)
        extras = {k: v for k, v in content.items() if v and k not in _KNOWN_FIELDS}
        if kind == "tool_use":
            self._blocks.pop(index, None)
            block = self._fragments.add(index, None, content.get("id"), content.get("name"))
            block.state, block.args = extras, content.get("input")
            return block
        if kind in ("text", "thinking"):
            block = early if early and early.kind == kind else self._reply.open(kind)
            state = extras if kind == "text" else {"signature": content.get("signature") or ""}
            block.state = state | {k: v for k, v in (block.state or {}).items() if v}
            self._reply.add(block, None if block.pieces else content.get(kind))
            for citation in content.get("citations") or ():
                self._cite(citation)
        elif kind != "redacted_thinking" and early and early.kind == "call" and not early.name:
            block = early
            block.kind, block.state, block.label = "opaque", content, None
        else:
            block = self._reply.open(
                "thinking" if kind == "redacted_thinking" else "opaque", content
            )
        self._blocks[index] = block
        return block

    def _delta(self, index: object, delta: Json) -> Block | None:
        block = self._blocks.get(index)
        is_vendors = block is not None and block.kind == "opaque"
        if delta["type"] == "input_json_delta":
            if block and is_vendors:
                self._reply.add(block, delta["partial_json"])
            elif not (block := self._fragments.add(index, delta["partial_json"])).name:
                self._early[index] = block
        elif delta["type"] in _DELTAS:
            kind, field = _DELTAS[delta["type"]]
            if block is None or block.kind != kind:
                block = self._early[index] = self._open(index, {"type": kind})
            self._extend(block, field, delta[field])
        elif block and block.state and is_vendors:
            block.state.update({key: value for key, value in delta.items() if key != "type"})
        return block

    def _extend(self, block: Block, field: str, value: Any) -> None:
        if field == "signature":
            state = block.state = block.state or {}
            state[field] = state.get(field, "") + value
        elif field == "citation":
            state = block.state = block.state or {}
            state.setdefault("citations", []).append(value)
            self._cite(value)
        else:
            self._reply.add(block, value)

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
    return BilledRun(
        usage_of(counts, cache_apart=True),
        long_writes_in(counts),
        str(counts.get("model") or "") or None,
    )
