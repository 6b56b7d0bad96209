"""Calls a provider of either kind, sync or async, from any thread or event loop.

A provider's connections belong to one loop, so each step of a call is handed to that loop.
"""

import asyncio
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator
from contextlib import suppress
from typing import Any, TypeVar

import warmwire as ww
from warmwire import sync
from warmwire._bridge import Bridge, BridgeClosed

T = TypeVar("T")


class OwnersLoop:
    """The loop of an async client, taken to be the one that is running when this is made."""

    def __init__(self) -> None:
        self._loop = _running_loop()

    def run(self, start: Callable[[], Coroutine[Any, Any, T]]) -> T:
        if not (loop := self._elsewhere()):
            raise RuntimeError(
                "a blocking call cannot wait for an async client here; await the async form of "
                "the call, or use a client from warmwire.sync.connect(), which serves both"
            )
        return asyncio.run_coroutine_threadsafe(start(), loop).result()

    async def arun(self, start: Callable[[], Coroutine[Any, Any, T]]) -> T:
        if loop := self._elsewhere():
            return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(start(), loop))
        return await start()

    def _elsewhere(self) -> asyncio.AbstractEventLoop | None:
        loop = self._loop
        return loop if loop and loop.is_running() and loop is not _running_loop() else None


class FrameworkCall:
    """One request, to be read in one of four ways: whole or as chunks, blocking or not."""

    def __init__(
        self,
        provider: ww.StreamingProvider | sync.ManagedProvider,
        owners_loop: OwnersLoop,
        request: ww.Request,
    ) -> None:
        self._loop: Bridge | OwnersLoop = owners_loop
        if isinstance(provider, sync.ManagedProvider):
            self._loop, provider = provider._provider.here()
        self._provider = provider
        self.request = request
        self._stream: ww.Stream | None = None
        # A cancelled read has to unwind before the stream can close.
        self._turn = asyncio.Lock()

    def result(self) -> ww.Result:
        return self._loop.run(self._execute)

    async def aresult(self) -> ww.Result:
        return await self._loop.arun(self._execute)

    def chunks(self) -> Generator[ww.Chunk, None, None]:
        try:
            while chunk := self._loop.run(self._next):
                yield chunk
        finally:
            if self._stream:
                with suppress(BridgeClosed):
                    self._loop.run(self._close)

    async def achunks(self) -> AsyncGenerator[ww.Chunk, None]:
        try:
            while chunk := await self._loop.arun(self._next):
                yield chunk
        finally:
            with suppress(BridgeClosed):
                await self._loop.arun(self._close)

    async def _execute(self) -> ww.Result:
        return await self._provider.execute(self.request)

    async def _next(self) -> ww.Chunk | None:
        async with self._turn:
            self._stream = self._stream or self._provider.stream(self.request)
            return await anext(self._stream, None)

    async def _close(self) -> None:
        async with self._turn:
            if self._stream:
                await self._stream.aclose()


def _running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None
