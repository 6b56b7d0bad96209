from warmwire.adapters.codec.dialects.fields import Json, given
from warmwire.adapters.codec.faults import raise_if_fault
from warmwire.adapters.codec.limits import parse_json
from warmwire.adapters.codec.reply import Block, Reply
from warmwire.domain.result import StopReason
from warmwire.domain.usage import count, total, with_cache_on_top

_STOPS: dict[str | None, StopReason] = {
    "end_turn": "stop",
    "stop_sequence": "stop",
    "tool_use": "stop",
    "max_tokens": "max_tokens",
    "model_context_window_exceeded": "max_tokens",
    "refusal": "refusal",
}
_TEXT_FIELDS = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "input_json_delta": "partial_json",
}
_KNOWN_FIELDS = ("type", "text", "id", "name", "input")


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
            # Later counts replace earlier ones; they are never added.
            usage = (envelope.get("usage") or {}) | given(**event.get("usage") or {})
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
        elif block.state and block.kind == "opaque":
            block.state.update({key: value for key, value in delta.items() if key != "type"})

    def _finish(self) -> None:
        reply = self._reply
        for block in reply.blocks:
            if block.kind == "opaque" and block.state and block.pieces:
                block.state["input"] = parse_json(block.text)
            elif reply.quirks.signs_thinking and block.state == {"signature": ""}:
                block.state = None
        reply.finished = True

    def _read_envelope(self) -> None:
        reply = self._reply
        usage = reply.envelope.get("usage") or {}
        reply.stop_reason = _STOPS.get(reply.envelope.get("stop_reason"), "unknown")
        reply.usage = with_cache_on_top(
            non_cached=usage.get("input_tokens"),
            read=usage.get("cache_read_input_tokens"),
            write=usage.get("cache_creation_input_tokens"),
            output=usage.get("output_tokens"),
            reasoning=(usage.get("output_tokens_details") or {}).get("thinking_tokens"),
        )
        by_lifetime = usage.get("cache_creation") or {}
        if total(*by_lifetime.values()):
            reply.long_writes = count(by_lifetime.get("ephemeral_1h_input_tokens")) or 0
