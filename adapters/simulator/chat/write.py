"""A turn as a Chat Completions reply, whole or as chunks."""

from collections.abc import Iterator

from warmwire.adapters.simulator.errors import openai_error
from warmwire.adapters.simulator.models import Model
from warmwire.adapters.simulator.openai import cache_details
from warmwire.adapters.simulator.prompt import seal
from warmwire.adapters.simulator.script import Piece, ServedTurn
from warmwire.adapters.simulator.shapes import Json, deltas

_STOPS = {"end": "stop", "tool": "tool_calls", "limit": "length", "sequence": "stop"}


def whole(turn: ServedTurn) -> Json:
    calls = [_call(piece, piece.text) for piece in turn.pieces if piece.kind == "call"]
    text = _joined(turn, "text")
    message: Json = {"role": "assistant", "content": text or (None if calls else "")}
    if thinking := _joined(turn, "thinking"):
        message |= _thinking(
            turn.prompt.model, thinking, signature=seal(thinking, turn.prompt.model)
        )
    if calls:
        message["tool_calls"] = calls
    choice = {"index": 0, "message": message, "finish_reason": _STOPS[turn.stop]}
    return {**_envelope(turn, "chat.completion"), "choices": [choice], "usage": _usage(turn)}


def events(turn: ServedTurn) -> Iterator[Json | str]:
    envelope = _envelope(turn, "chat.completion.chunk")
    for delta in _deltas(turn):
        yield {**envelope, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    if turn.refusal:
        yield openai_error(turn.refusal, turn.serial)[1]
    if turn.stop != "broken":
        finish = {"index": 0, "delta": {}, "finish_reason": _STOPS[turn.stop]}
        yield {**envelope, "choices": [finish]}
        if turn.prompt.reports_usage:
            yield {**envelope, "choices": [], "usage": _usage(turn)}
        yield "[DONE]"


def _deltas(turn: ServedTurn) -> Iterator[Json]:
    model, calls = turn.prompt.model, 0
    yield {"role": "assistant", "content": ""}
    for piece in turn.pieces:
        if piece.kind == "text":
            yield from ({"content": text} for text in deltas(piece.text))
        elif piece.kind == "thinking":
            yield from filter(None, (_thinking(model, text) for text in deltas(piece.text)))
        else:
            yield {"tool_calls": [{"index": calls, **_call(piece, "")}]}
            for text in deltas(piece.text):
                yield {"tool_calls": [{"index": calls, "function": {"arguments": text}}]}
            calls += 1
    if model.routed and (thinking := _joined(turn, "thinking")):
        yield _thinking(model, "", signature=seal(thinking, model))


def _thinking(model: Model, text: str, signature: str | None = None) -> Json:
    if model.routed:
        detail = {"type": "reasoning.text", "index": 0, "format": "unknown", "text": text}
        signed = {**detail, "signature": signature} if signature else detail
        return {"reasoning": text, "reasoning_details": [signed]}
    # OpenAI bills for reasoning here but never shows it.
    return {} if model.at_openai else {"reasoning_content": text}


def _joined(turn: ServedTurn, kind: str) -> str:
    return "".join(piece.text for piece in turn.pieces if piece.kind == kind)


def _call(piece: Piece, arguments: str) -> Json:
    function = {"name": piece.name, "arguments": arguments}
    return {"id": piece.id, "type": "function", "function": function}


def _envelope(turn: ServedTurn, kind: str) -> Json:
    return {
        "id": f"chatcmpl-{turn.serial}",
        "object": kind,
        "created": turn.created,
        "model": turn.prompt.model.name,
        **({"service_tier": turn.prompt.tier} if turn.prompt.tier else {}),
    }


def _usage(turn: ServedTurn) -> Json:
    tokens, family = turn.prompt.tokens, turn.prompt.model.family
    details = cache_details(turn.cache)
    if family == "qwen" and "cache_write_tokens" in details:
        details["cache_creation_input_tokens"] = details.pop("cache_write_tokens")
    usage = {
        "prompt_tokens": tokens,
        "completion_tokens": turn.output_tokens,
        "total_tokens": tokens + turn.output_tokens,
        "prompt_tokens_details": details,
        "completion_tokens_details": {"reasoning_tokens": turn.thinking_tokens},
    }
    if family == "deepseek":
        usage["prompt_cache_hit_tokens"] = turn.cache.read
        usage["prompt_cache_miss_tokens"] = tokens - turn.cache.read
    return usage
