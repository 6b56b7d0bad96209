"""The same client for code that is not async."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, AsyncExitStack, suppress
from decimal import Decimal
from functools import cache
from typing import Any, Self, TypeVar, Unpack

import warmwire as ww
from warmwire._bridge import Bridge, BridgeClosed
from warmwire.containers.connect import Overrides

__all__ = ["Catalog", "Client", "ManagedProvider", "Registry", "Sessions", "Stream", "connect"]

T = TypeVar("T")


class Stream:
    """The blocking form of `warmwire.Stream`: the chunks of one reply."""

    def __init__(self, stream: ww.Stream, bridge: Bridge) -> None:
        self._stream = stream
        self._bridge = bridge
        self._reader: asyncio.Task[Any] | None = None
        # One thread may close the stream while another reads it.
        self._turn = asyncio.Lock()

    @property
    def result(self) -> ww.Result:
        """The finished reply. Raises `RuntimeError` before the stream's end."""
        return self._stream.result

    @property
    def partial(self) -> ww.Result | None:
        """The reply so far, without tool calls, or `None`. Its message is safe to append."""
        return self._stream.partial

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> ww.Chunk:
        try:
            chunk = self._read(lambda: anext(self._stream, None))
        except CancelledError:
            chunk = None
        if chunk is None:
            raise StopIteration
        return chunk

    def collect(self) -> ww.Result:
        """Read what is left of the stream, and give its result."""
        with suppress(CancelledError):  # Closed from another thread, so `result` says why not.
            self._read(self._stream.collect)
        return self.result

    def close(self) -> None:
        """Stop reading, and free the connection. From another thread, it ends a waiting read."""

        async def close() -> None:
            if self._reader:
                self._reader.cancel()
            async with self._turn:
                await self._stream.aclose()

        with suppress(BridgeClosed):  # Closing the client has closed its streams.
            self._bridge.run(close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def _read(self, step: Callable[[], Awaitable[T]]) -> T:
        async def read() -> T:
            async with self._turn:
                self._reader = asyncio.current_task()
                return await step()

        return self._bridge.run(read)


class ManagedProvider:
    """The blocking form of `warmwire.ManagedProvider`: a model to call."""

    def __init__(self, provider: ww.ManagedProvider, bridge: Bridge) -> None:
        self.info = provider.info
        self._provider = provider
        self._bridge = bridge

    def execute(self, request: ww.Request) -> ww.Result:
        """Send the request, and give the whole reply."""
        return self._bridge.run(lambda: self._provider.execute(request))

    def stream(self, request: ww.Request) -> Stream:
        """The reply as chunks. Nothing is sent until the first is asked for."""
        return Stream(self._provider.stream(request), self._bridge)

    def prepare(self, request: ww.Request, *, stream: bool = False) -> ww.Prepared:
        """What would be sent for this request. Nothing is sent."""
        return self._bridge.run(lambda: self._provider.prepare(request, stream=stream))

    def count_tokens(self, request: ww.Request) -> int | None:
        """The vendor's own count of the request's input tokens, or `None` if it offers none."""
        return self._bridge.run(lambda: self._provider.count_tokens(request))

    def keep_warm(
        self, request: ww.Request, *, budget: float | Decimal
    ) -> AbstractContextManager[ww.KeepWarmStatus]:
        """A block that keeps the last request's cache alive, for at most `budget` dollars."""
        return self._bridge.entered(self._provider.keep_warm(request, budget=budget))


class Sessions:
    """The blocking form of `warmwire.Sessions`: the cache journal and totals."""

    def __init__(self, sessions: ww.Sessions, bridge: Bridge) -> None:
        self.record_invalidation = bridge.blocking(sessions.record_invalidation)
        self.compacted = bridge.blocking(sessions.compacted)
        self.summary = bridge.blocking(sessions.summary)
        self.end = bridge.blocking(sessions.end)
        self.forget = bridge.blocking(sessions.forget)


class Catalog:
    """The blocking form of `warmwire.Catalog`: model facts and token budgets."""

    def __init__(self, catalog: ww.Catalog, bridge: Bridge) -> None:
        self.model = bridge.blocking(catalog.model)
        self.max_output_tokens = bridge.blocking(catalog.max_output_tokens)
        self.input_budget = bridge.blocking(catalog.input_budget)
        self.supports_images = bridge.blocking(catalog.supports_images)


class Registry:
    """The blocking form of the registry. It gives out blocking providers, and takes async ones."""

    def __init__(self, registry: ww.ProviderRegistry, client: "Client") -> None:
        self.get = client.provider
        self.register = registry.register
        self.ids = registry.ids


class Client:
    """The blocking form of `warmwire.Client`. Several threads may share it."""

    def __init__(self, client: ww.Client, closer: AsyncExitStack | None, bridge: Bridge) -> None:
        self.registry = Registry(client.registry, self)
        self.sessions = Sessions(client.sessions, bridge)
        self.catalog = Catalog(client.catalog, bridge)
        self._client = client
        self._closer = closer
        self._bridge = bridge
        self._wrap = cache(lambda provider: ManagedProvider(provider, bridge))

    def provider(
        self, spec: str | None = None, *, fallback: Sequence[str] | None = None
    ) -> ManagedProvider:
        """The provider for `vendor` or `vendor/model`. `fallback` replaces the configured list."""
        return self._wrap(self._client.provider(spec, fallback=fallback))

    def for_tenant(
        self, name: str, *, keys: Mapping[str, str] | ww.KeyStore | None = None
    ) -> "Client":
        """A view of this client for one customer. Closing the view leaves the client open."""
        return Client(self._client.for_tenant(name, keys=keys), None, self._bridge)

    def close(self) -> None:
        """Close the connections and the store, and stop the background thread."""
        if self._closer:
            self._bridge.close(self._closer.aclose)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()


def connect(settings: ww.Settings | None = None, **overrides: Unpack[Overrides]) -> Client:
    """`warmwire.connect` without `await`. Use it in a `with`, or keep it and `close()` it."""
    opening, closer, bridge = ww.connect(settings, **overrides), AsyncExitStack(), Bridge()
    try:
        return Client(bridge.run(lambda: closer.enter_async_context(opening)), closer, bridge)
    except BaseException:
        bridge.close()
        raise
