"""The official SDK, iterating raw chunks: its cheapest way to stream."""

from typing import Any

import httpx2
import openai

from benchmarks.cpu.clients import KEY, POOL, Emit, Setup, chat_format, through_json
from benchmarks.cpu.workloads import MODELS


def sdk(setup: Setup) -> Any:
    http = openai.DefaultAioHttpClient if setup.aiohttp else openai.DefaultAsyncHttpxClient
    return openai.AsyncOpenAI(
        base_url=f"{setup.url}/v1",
        api_key=KEY,
        max_retries=0,
        timeout=600,
        http_client=http(limits=httpx2.Limits(**POOL)),
    )


class Client:
    history = staticmethod(chat_format.history)
    reloaded = staticmethod(through_json)

    def __init__(self, setup: Setup) -> None:
        self._sdk = sdk(setup)

    def connected(self) -> Any:
        return self._sdk

    async def turn(self, history: list[Any], session_id: str, emit: Emit) -> None:
        stream = await self._sdk.chat.completions.create(
            model=MODELS["openai-chat"], messages=history, **chat_format.OPTIONS
        )
        await chat_format.read(stream, emit)
