"""The official SDK, iterating raw events: its cheapest way to stream."""

from typing import Any

import anthropic
import httpx2

from benchmarks.cpu import workloads
from benchmarks.cpu.clients import KEY, POOL, Emit, Setup, through_json

_TOOL = {
    "name": workloads.TOOL_NAME,
    "description": workloads.TOOL_DESCRIPTION,
    "input_schema": workloads.TOOL_SCHEMA,
}


def sdk(setup: Setup) -> Any:
    http = anthropic.DefaultAioHttpClient if setup.aiohttp else anthropic.DefaultAsyncHttpxClient
    return anthropic.AsyncAnthropic(
        base_url=setup.url,
        api_key=KEY,
        max_retries=0,
        timeout=600,
        http_client=http(limits=httpx2.Limits(**POOL)),
    )


class Client:
    reloaded = staticmethod(through_json)

    def __init__(self, setup: Setup) -> None:
        self._sdk = sdk(setup)

    def connected(self) -> Any:
        return self._sdk

    def history(self, workload: workloads.Workload) -> list[Any]:
        messages: list[Any] = [{"role": "user", "content": workload.prompt}]
        for step in workload.history():
            text = {"type": "text", "text": step.text}
            call = {
                "type": "tool_use",
                "id": step.call_id,
                "name": _TOOL["name"],
                "input": step.args,
            }
            result = {"type": "tool_result", "tool_use_id": step.call_id, "content": step.result}
            messages += [
                {"role": "assistant", "content": [text, call]},
                {"role": "user", "content": [result]},
            ]
        return messages

    async def turn(self, history: list[Any], session_id: str, emit: Emit) -> None:
        stream = await self._sdk.messages.create(
            model=workloads.MODELS["anthropic-messages"],
            system=workloads.SYSTEM,
            messages=history,
            tools=[_TOOL],
            max_tokens=workloads.MAX_TOKENS,
            stream=True,
        )
        async for event in stream:
            if event.type == "content_block_delta":
                delta = event.delta
                emit(delta.text if delta.type == "text_delta" else delta.partial_json)
