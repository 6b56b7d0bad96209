"""A turn as a Messages reply, whole or as events."""

from collections.abc import Iterator

import msgspec

from warmwire.adapters.simulator.errors import anthropic_error
from warmwire.adapters.simulator.messages.signatures import ConversationHash, sign
from warmwire.adapters.simulator.prompt import HOUR
from warmwire.adapters.simulator.script import Piece, ServedTurn
from warmwire.adapters.simulator.shapes import Json, deltas

_STOPS = {"end": "end_turn", "tool": "tool_use", "limit": "max_tokens", "sequence": "stop_sequence"}
_DELTAS = {
    "text": ("text_delta", "text", {"text": ""}),
    "thinking": ("thinking_delta", "thinking", {"thinking": "", "signature": ""}),
    "call": ("input_json_delta", "partial_json", {"input": {}}),
}


def whole(turn: ServedTurn) -> Json:
    return {
        "id": f"msg_{turn.serial}",
        "type": "message",
        "role": "assistant",
        "model": turn.prompt.model.name,
        "content": [_block(piece, turn) for piece in turn.pieces],
        "stop_reason": _STOPS.get(turn.stop),
        "stop_sequence": turn.stop_sequence,
        "diagnostics": _diagnostics(turn),
        "usage": _usage(turn),
    }


def events(turn: ServedTurn) -> Iterator[Json]:
    message = whole(turn)
    usage = message["usage"]
    early_usage = {**usage, "output_tokens": 1, "output_tokens_details": None}
    opening: Json = {
        **message,
        "content": [],
        "stop_reason": None,
        "stop_sequence": None,
        "usage": early_usage,
    }
    yield {"type": "message_start", "message": opening}
    yield {"type": "ping"}
    for index, (piece, block) in enumerate(zip(turn.pieces, message["content"], strict=True)):
        kind, field, blank = _DELTAS[piece.kind]
        yield {"type": "content_block_start", "index": index, "content_block": block | blank}
        changes = [{"type": kind, field: text} for text in deltas(piece.text)]
        if piece.kind == "thinking":
            changes.append({"type": "signature_delta", "signature": block["signature"]})
        for delta in changes:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        if turn.stop != "broken":
            yield {"type": "content_block_stop", "index": index}
    if turn.refusal:
        yield anthropic_error(turn.refusal, turn.serial)[1]
    if turn.stop != "broken":
        stop = {"stop_reason": message["stop_reason"], "stop_sequence": turn.stop_sequence}
        yield {"type": "message_delta", "delta": stop, "usage": usage}
        yield {"type": "message_stop"}


def _block(piece: Piece, turn: ServedTurn) -> Json:
    if piece.kind == "text":
        return {"type": "text", "text": piece.text}
    if piece.kind == "thinking":
        signature = sign(piece.text, ConversationHash(turn.prompt.blocks).name, turn.prompt.model)
        return {"type": "thinking", "thinking": piece.text, "signature": signature}
    try:
        arguments = msgspec.json.decode(piece.text)
    except msgspec.DecodeError:
        arguments = {} if turn.stop == "limit" else piece.text
    return {"type": "tool_use", "id": piece.id, "name": piece.name, "input": arguments}


def _diagnostics(turn: ServedTurn) -> Json | None:
    diagnosis = turn.diagnosis
    if diagnosis is None or (diagnosis.found and not diagnosis.reason):
        return None
    reason: Json = {"type": diagnosis.reason or "previous_message_not_found"}
    if reason["type"].endswith("_changed"):
        reason["cache_missed_input_tokens"] = max(diagnosis.earlier_tokens - turn.cache.read, 0)
    return {"cache_miss_reason": reason}


def _usage(turn: ServedTurn) -> Json:
    by_lifetime = turn.cache.written
    written, long = (by_lifetime.total(), by_lifetime[HOUR]) if by_lifetime else (0, 0)
    return {
        "input_tokens": turn.prompt.tokens - turn.cache.read - written,
        "cache_creation_input_tokens": written,
        "cache_read_input_tokens": turn.cache.read,
        "cache_creation": {
            "ephemeral_5m_input_tokens": written - long,
            "ephemeral_1h_input_tokens": long,
        },
        "output_tokens": turn.output_tokens,
        "output_tokens_details": {"thinking_tokens": turn.thinking_tokens},
        "service_tier": turn.prompt.tier,
    }
