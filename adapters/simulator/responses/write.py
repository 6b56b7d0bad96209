"""A turn as a Responses reply, whole or as events."""

from collections.abc import Iterator

from warmwire.adapters.simulator.errors import openai_error
from warmwire.adapters.simulator.openai import cache_details
from warmwire.adapters.simulator.prompt import HOUR, seal
from warmwire.adapters.simulator.script import Piece, ServedTurn
from warmwire.adapters.simulator.shapes import Json, deltas


def whole(turn: ServedTurn) -> Json:
    cut = turn.stop == "limit" and turn.prompt.limit != 0
    output = [_item(piece, index, turn) for index, piece in enumerate(turn.pieces)]
    if cut and output and "status" in output[-1]:
        output[-1]["status"] = "incomplete"
    return {
        "id": f"resp_{turn.serial}",
        "object": "response",
        "created_at": turn.created,
        "model": turn.prompt.model.name,
        "status": "incomplete" if cut else "completed",
        "error": None,
        "incomplete_details": {"reason": "max_output_tokens"} if cut else None,
        "output": output,
        "parallel_tool_calls": not turn.prompt.one_call_at_a_time,
        "service_tier": turn.prompt.tier,
        "prompt_cache_diagnostics": _diagnostics(turn),
        "tool_choice": "auto",
        "tools": [],
        "usage": _usage(turn),
    }


def events(turn: ServedTurn) -> Iterator[Json]:
    for number, event in enumerate(_events(turn)):
        yield {**event, "sequence_number": number}


def _events(turn: ServedTurn) -> Iterator[Json]:
    response = whole(turn)
    unfinished: Json = {**response, "incomplete_details": None, "output": [], "usage": None}
    # As on the real API, only the last event can be trusted for these.
    unfinished |= {"service_tier": "auto", "prompt_cache_diagnostics": None}
    for kind in ("response.created", "response.in_progress"):
        yield {"type": kind, "response": {**unfinished, "status": "in_progress"}}
    for index, (piece, item) in enumerate(zip(turn.pieces, response["output"], strict=True)):
        for kind, fields in _item_events(piece, item):
            if turn.stop != "broken" or not kind.endswith(".done"):
                yield {"type": f"response.{kind}", "output_index": index, **fields}
    if turn.refusal:
        error = openai_error(turn.refusal, turn.serial)[1]["error"]
        yield {"type": "error", "error": error}
        summary = {"code": error["code"], "message": error["message"]}
        failed = {**unfinished, "status": "failed", "error": summary}
        yield {"type": "response.failed", "response": failed}
    if turn.stop != "broken":
        yield {"type": f"response.{response['status']}", "response": response}


def _item_events(piece: Piece, item: Json) -> Iterator[tuple[str, Json]]:
    at: Json = {"item_id": item["id"]}
    blank: Json
    if piece.kind == "text":
        stream, wrapper, part = "output_text", "content_part", item["content"][0]
        blank, at = {"content": [], "status": "in_progress"}, at | {"content_index": 0}
    elif piece.kind == "thinking":
        stream, wrapper = "reasoning_summary_text", "reasoning_summary_part"
        part = next(iter(item["summary"]), None)
        # As on the real API, only the finished item's encrypted content can be replayed.
        blank = {"summary": [], "encrypted_content": item["encrypted_content"][:8]}
        at |= {"summary_index": 0}
    else:
        stream, wrapper, part = "function_call_arguments", "", None
        blank = {"arguments": "", "status": "in_progress"}

    yield "output_item.added", {"item": item | blank}
    if part:
        yield f"{wrapper}.added", {**at, "part": {**part, "text": ""}}
    if piece.kind == "text":
        at["logprobs"] = []
    for text in deltas(piece.text):
        yield f"{stream}.delta", {**at, "delta": text}
    if part:
        yield f"{stream}.done", {**at, "text": piece.text}
        yield f"{wrapper}.done", {**at, "part": part}
    elif piece.kind == "call":
        yield f"{stream}.done", {**at, "name": piece.name, "arguments": piece.text}
    yield "output_item.done", {"item": item}


def _item(piece: Piece, index: int, turn: ServedTurn) -> Json:
    suffix = f"{turn.serial}_{index}"
    if piece.kind == "thinking":
        return {
            "id": f"rs_{suffix}",
            "type": "reasoning",
            "summary": [{"type": "summary_text", "text": piece.text}] if piece.text else [],
            "encrypted_content": seal(f"rs_{suffix}", turn.prompt.model),
        }
    if piece.kind == "call":
        namespaced = piece.name in turn.prompt.namespaced_tools
        return {
            "id": f"fc_{suffix}",
            "type": "function_call",
            "status": "completed",
            "call_id": piece.id,
            "name": piece.name,
            "arguments": piece.text,
            **({"namespace": piece.name} if namespaced else {}),
        }
    return {
        "id": f"msg_{suffix}",
        "type": "message",
        "status": "completed",
        "role": "assistant",
        "content": [{"type": "output_text", "text": piece.text, "annotations": []}],
    }


def _diagnostics(turn: ServedTurn) -> Json | None:
    if (diagnosis := turn.diagnosis) is None:
        return None
    if diagnosis.reason is None:
        return {"type": "cache_hit" if diagnosis.found else "comparison_response_not_found"}
    missed = max(diagnosis.earlier_tokens - turn.cache.read, 0)
    return {"type": "cache_miss", "reason": diagnosis.reason, "cache_missed_tokens": missed}


def _usage(turn: ServedTurn) -> Json:
    details = cache_details(turn.cache)
    if written := turn.cache.written:
        details["cache_write_tokens_details"] = {
            "ttl_30m_tokens": written.total() - written[12 * HOUR],
            "ttl_12h_tokens": written[12 * HOUR],
        }
    input_tokens = turn.prompt.tokens
    return {
        "input_tokens": input_tokens,
        "input_tokens_details": details,
        "output_tokens": turn.output_tokens,
        "output_tokens_details": {"reasoning_tokens": turn.thinking_tokens},
        "total_tokens": input_tokens + turn.output_tokens,
    }
