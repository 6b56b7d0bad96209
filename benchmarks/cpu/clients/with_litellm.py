"""LiteLLM as a library, on its default HTTP stack, which is aiohttp."""

from contextlib import nullcontext
from typing import Any

import litellm

from benchmarks.cpu.clients import KEY, Emit, Setup, chat_format, through_json
from benchmarks.cpu.workloads import MODELS


class Client:
    history = staticmethod(chat_format.history)
    reloaded = staticmethod(through_json)

    def __init__(self, setup: Setup) -> None:
        vendor = setup.dialect.partition("-")[0]
        self._model = f"{vendor}/{MODELS[setup.dialect]}"
        self._url = f"{setup.url}/v1" if vendor == "openai" else setup.url

    def connected(self) -> nullcontext[None]:
        return nullcontext()

    async def turn(self, history: list[Any], session_id: str, emit: Emit) -> None:
        stream = await litellm.acompletion(
            model=self._model,
            api_base=self._url,
            api_key=KEY,
            max_retries=0,
            messages=history,
            **chat_format.OPTIONS,
        )
        await chat_format.read(stream, emit)
