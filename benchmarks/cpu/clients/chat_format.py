"""Chat Completions messages and chunks, which the openai SDK and LiteLLM share."""

import json
from collections.abc import AsyncIterable
from typing import Any

from benchmarks.cpu import workloads
from benchmarks.cpu.clients import Emit

_FUNCTION = {
    "name": workloads.TOOL_NAME,
    "description": workloads.TOOL_DESCRIPTION,
    "parameters": workloads.TOOL_SCHEMA,
}
OPTIONS = {
    "tools": [{"type": "function", "function": _FUNCTION}],
    "max_completion_tokens": workloads.MAX_TOKENS,
    "stream": True,
    "stream_options": {"include_usage": True},
}


def history(workload: workloads.Workload) -> list[Any]:
    messages: list[Any] = [
        {"role": "system", "content": workloads.SYSTEM},
        {"role": "user", "content": workload.prompt},
    ]
    for step in workload.history():
        function = {"name": workloads.TOOL_NAME, "arguments": json.dumps(step.args)}
        call = {"id": step.call_id, "type": "function", "function": function}
        messages += [
            {"role": "assistant", "content": step.text, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": step.call_id, "content": step.result},
        ]
    return messages


async def read(stream: AsyncIterable[Any], emit: Emit) -> None:
    async for chunk in stream:
        for choice in chunk.choices:
            delta = choice.delta
            if delta.content:
                emit(delta.content)
            elif delta.tool_calls:
                emit(delta.tool_calls[0].function.arguments)
