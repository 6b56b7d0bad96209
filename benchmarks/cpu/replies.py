"""A workload's reply as server-sent events, in each dialect."""

import json
from dataclasses import dataclass
from typing import Any

from benchmarks.cpu.workloads import MODELS, TOOL_NAME, Dialect, Workload

_CACHED = 4096


@dataclass(frozen=True)
class Events:
    opening: list[str]
    deltas: list[str]
    closing: list[str]


def events_of(workload: Workload, dialect: Dialect) -> Events:
    return _messages(workload) if dialect == "anthropic-messages" else _chat(workload)


def _data(payload: dict[str, Any]) -> str:
    return f"data: {json.dumps(payload, separators=(',', ':'))}\n\n"


def _messages(workload: Workload) -> Events:
    def event(kind: str, **fields: Any) -> str:
        return f"event: {kind}\n{_data({'type': kind, **fields})}"

    block: dict[str, Any]
    if workload.tool_call:
        block = {"type": "tool_use", "id": "toolu_1", "name": TOOL_NAME, "input": {}}
        kind, field, stop = "input_json_delta", "partial_json", "tool_use"
    else:
        block = {"type": "text", "text": ""}
        kind, field, stop = "text_delta", "text", "end_turn"
    message: dict[str, Any] = {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": MODELS["anthropic-messages"],
        "content": [],
        "stop_reason": None,
        "stop_sequence": None,
        "usage": {
            "input_tokens": 4,
            "cache_creation_input_tokens": 0,
            "cache_read_input_tokens": _CACHED,
            "output_tokens": 1,
        },
    }
    return Events(
        [
            event("message_start", message=message),
            event("content_block_start", index=0, content_block=block),
        ],
        [
            event("content_block_delta", index=0, delta={"type": kind, field: piece})
            for piece in workload.pieces()
        ],
        [
            event("content_block_stop", index=0),
            event(
                "message_delta",
                delta={"stop_reason": stop, "stop_sequence": None},
                usage={"output_tokens": workload.deltas},
            ),
            event("message_stop"),
        ],
    )


def _chat(workload: Workload) -> Events:
    envelope = {
        "id": "chatcmpl-1",
        "object": "chat.completion.chunk",
        "created": 1_700_000_000,
        "model": MODELS["openai-chat"],
    }

    def event(finish_reason: str | None = None, **delta: Any) -> str:
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        return _data({**envelope, "choices": [choice]})

    if workload.tool_call:
        function = {"name": TOOL_NAME, "arguments": ""}
        call = {"index": 0, "id": "call_1", "type": "function", "function": function}
        opening, stop = event(role="assistant", tool_calls=[call]), "tool_calls"
        deltas = [
            event(tool_calls=[{"index": 0, "function": {"arguments": piece}}])
            for piece in workload.pieces()
        ]
    else:
        opening, stop = event(role="assistant", content=""), "stop"
        deltas = [event(content=piece) for piece in workload.pieces()]
    usage = {
        "prompt_tokens": _CACHED + 4,
        "prompt_tokens_details": {"cached_tokens": _CACHED},
        "completion_tokens": workload.deltas,
        "total_tokens": _CACHED + 4 + workload.deltas,
    }
    closing = [event(stop), _data({**envelope, "choices": [], "usage": usage}), "data: [DONE]\n\n"]
    return Events([opening], deltas, closing)
