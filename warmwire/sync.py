"""The same client for code that is not async. Calls run on a loop in a background thread."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, AbstractContextManager, contextmanager
from decimal import Decimal
from typing import ParamSpec, Self, TypeVar, Unpack

import warmwire as ww
from warmwire.containers.connect import Overrides

__all__ = ["Client", "Provider", "Stream", "connect"]

T = TypeVar("T")
P = ParamSpec("P")


class _Bridge:
    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._serve, name="warmwire", daemon=True)
        self._closed = False
        self._thread.start()

    def run(self, start: Callable[[], Awaitable[T]]) -> T:
        if self._closed:
            raise RuntimeError("the client is closed; use it inside its `with connect()` block")
        if threading.current_thread() is self._thread:
            raise RuntimeError("the sync client cannot be called from one of its own event sinks")
        unwound = threading.Event()

        async def work() -> T:
            try:
                return await start()
            finally:
                unwound.set()

        future = asyncio.run_coroutine_threadsafe(work(), self._loop)
        try:
            return future.result()
        finally:
            # After Ctrl-C, the call lets go of its connection before anything else is tried.
            if future.cancel():
                unwound.wait(timeout=2)

    def blocking(self, method: Callable[P, Awaitable[T]]) -> Callable[P, T]:
        return lambda *args, **kwargs: self.run(lambda: method(*args, **kwargs))

    @contextmanager
    def entered(self, manager: AbstractAsyncContextManager[T]) -> Iterator[T]:
        value = self.run(manager.__aenter__)
        try:
            yield value
        finally:
            self.run(lambda: manager.__aexit__(None, None, None))

    def close(self) -> None:
        self._closed = True
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()

    def _serve(self) -> None:
        # The runner's exit cancels what is left and finalises streams that were dropped.
        with asyncio.Runner(loop_factory=lambda: self._loop):
            self._loop.run_forever()


class Stream:
    def __init__(self, stream: ww.Stream, bridge: _Bridge) -> None:
        self._stream = stream
        self._bridge = bridge

    @property
    def result(self) -> ww.Result:
        return self._stream.result

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> ww.Chunk:
        chunk = self._bridge.run(lambda: anext(self._stream, None))
        if chunk is None:
            raise StopIteration
        return chunk

    def collect(self) -> ww.Result:
        return self._bridge.run(self._stream.collect)

    def close(self) -> None:
        self._bridge.run(self._stream.aclose)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()


class Provider:
    def __init__(self, provider: ww.ManagedProvider, bridge: _Bridge) -> None:
        self.info = provider.info
        self._provider = provider
        self._bridge = bridge

    def execute(self, request: ww.Request) -> ww.Result:
        return self._bridge.run(lambda: self._provider.execute(request))

    def stream(self, request: ww.Request) -> Stream:
        return Stream(self._provider.stream(request), self._bridge)

    def prepare(self, request: ww.Request, *, stream: bool = False) -> ww.Prepared:
        return self._bridge.run(lambda: self._provider.prepare(request, stream=stream))

    def keep_warm(
        self, request: ww.Request, *, budget: float | Decimal
    ) -> AbstractContextManager[ww.KeepWarm]:
        return self._bridge.entered(self._provider.keep_warm(request, budget=budget))


class _Sessions:
    def __init__(self, sessions: ww.Sessions, bridge: _Bridge) -> None:
        self.record_invalidation = bridge.blocking(sessions.record_invalidation)
        self.compacted = bridge.blocking(sessions.compacted)
        self.summary = bridge.blocking(sessions.summary)
        self.forget = bridge.blocking(sessions.forget)


class _Catalog:
    def __init__(self, catalog: ww.Catalog, bridge: _Bridge) -> None:
        self.model = bridge.blocking(catalog.model)
        self.max_output_tokens = bridge.blocking(catalog.max_output_tokens)
        self.input_budget = bridge.blocking(catalog.input_budget)
        self.supports_images = bridge.blocking(catalog.supports_images)


class Client:
    def __init__(self, client: ww.Client, bridge: _Bridge) -> None:
        self.registry = client.registry
        self.sessions = _Sessions(client.sessions, bridge)
        self.catalog = _Catalog(client.catalog, bridge)
        self._client = client
        self._bridge = bridge

    def provider(
        self, spec: str | None = None, *, fallback: Sequence[str] | None = None
    ) -> Provider:
        return Provider(self._client.provider(spec, fallback=fallback), self._bridge)


@contextmanager
def connect(
    settings: ww.Settings | None = None, **overrides: Unpack[Overrides]
) -> Iterator[Client]:
    """`warmwire.connect`, for a plain `with`. It also works where a loop is already running."""
    bridge = _Bridge()
    try:
        with bridge.entered(ww.connect(settings, **overrides)) as client:
            yield Client(client, bridge)
    finally:
        bridge.close()
