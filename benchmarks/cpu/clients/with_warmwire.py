"""warmwire through its public API, with cache verdicts on."""

import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import warmwire as ww
from benchmarks.cpu import workloads
from benchmarks.cpu.clients import KEY, Emit, Setup

_TOOLS = [ww.Tool(workloads.TOOL_NAME, workloads.TOOL_DESCRIPTION, workloads.TOOL_SCHEMA)]
_DELTAS = (ww.TextDelta, ww.ToolCallDelta)


class Client:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[None]:
        setup = self._setup
        vendor = setup.dialect.partition("-")[0]
        record = {"dialect": setup.dialect, "base_url": f"{setup.url}/v1", "api_key": KEY}
        http = "aiohttp" if setup.aiohttp else "httpx"
        settings = ww.Settings(vendors={vendor: record}, http=http, offline=True, max_attempts=1)
        async with ww.connect(settings) as client:
            self._provider = client.provider(f"{vendor}/{workloads.MODELS[setup.dialect]}")
            yield

    def history(self, workload: workloads.Workload) -> list[ww.Message]:
        messages: list[ww.Message] = [ww.User(workload.prompt)]
        for step in workload.history():
            call = ww.ToolCall(step.call_id, workloads.TOOL_NAME, step.args)
            messages += [ww.Assistant([step.text, call]), ww.ToolResult(step.call_id, step.result)]
        return messages

    def reloaded(self, history: list[ww.Message]) -> list[ww.Message]:
        return list(ww.load_messages(ww.dump_messages(history)))

    async def turn(self, history: list[ww.Message], session_id: str, emit: Emit) -> None:
        request = ww.Request(
            history,
            system=workloads.SYSTEM,
            tools=_TOOLS,
            max_tokens=workloads.MAX_TOKENS,
            session_id=session_id,
        )
        async with self._provider.stream(request) as stream:
            async for chunk in stream:
                if isinstance(chunk, _DELTAS):
                    emit(chunk.text)
        assert stream.result.cache.status in ("first", "hit"), stream.result.cache
        assert ("aiohttp" in sys.modules) == self._setup.aiohttp
