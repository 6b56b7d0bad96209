"""The same client for code that is not async."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, suppress
from decimal import Decimal
from pathlib import Path
from typing import Any, Self, TypeVar, Unpack

import warmwire as ww
from warmwire._bridge import Bridge, BridgeClosed, PerProcess
from warmwire.adapters.calls.keep_warm import KeepWarmStatus
from warmwire.adapters.calls.runtime import CLOSED
from warmwire.containers.connect import Overrides

__all__ = ["Catalog", "Client", "ManagedProvider", "Sessions", "Stream", "connect"]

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

    def __init__(self, provider: PerProcess[ww.ManagedProvider]) -> None:
        self.info = provider.here()[1].info
        self._provider = provider

    def execute(self, request: ww.Request) -> ww.Result:
        """Send the request, and give the whole reply."""
        return self._provider.run(lambda provider: provider.execute(request))

    def stream(self, request: ww.Request) -> Stream:
        """The reply as chunks. Nothing is sent until the first is asked for."""
        bridge, provider = self._provider.here()
        return Stream(provider.stream(request), bridge)

    def prepare(self, request: ww.Request, *, stream: bool = False) -> ww.Prepared:
        """What would be sent for this request. Nothing is sent."""
        return self._provider.run(lambda provider: provider.prepare(request, stream=stream))

    def count_tokens(self, request: ww.Request) -> int | None:
        """The vendor's own count of the request's input tokens, or `None` if it offers none."""
        return self._provider.run(lambda provider: provider.count_tokens(request))

    def compact(
        self,
        request: ww.Request,
        *,
        above: int = 0,
        keep: int = 20_000,
        instructions: str | None = None,
    ) -> ww.Summary | None:
        """A `Summary` to append, or `None` while the prompt is under `above` tokens."""
        return self._provider.run(
            lambda provider: provider.compact(
                request, above=above, keep=keep, instructions=instructions
            )
        )

    def keep_warm(
        self, request: ww.Request, *, budget: float | Decimal
    ) -> AbstractContextManager[KeepWarmStatus]:
        """A block that keeps the last request's cache alive, for at most `budget` dollars."""
        bridge, provider = self._provider.here()
        return bridge.entered(provider.keep_warm(request, budget=budget))


class Sessions:
    """The blocking form of `warmwire.Sessions`: the cache journal and totals."""

    def __init__(self, sessions: PerProcess[ww.Sessions]) -> None:
        self.record_invalidation = sessions.blocking(ww.Sessions.record_invalidation)
        self.compacted = sessions.blocking(ww.Sessions.compacted)
        self.summary = sessions.blocking(ww.Sessions.summary)
        self.end = sessions.blocking(ww.Sessions.end)
        self.forget = sessions.blocking(ww.Sessions.forget)


class Catalog:
    """The blocking form of `warmwire.Catalog`: model facts and token budgets."""

    def __init__(self, catalog: PerProcess[ww.Catalog]) -> None:
        self.model = catalog.blocking(ww.Catalog.model)
        self.max_output_tokens = catalog.blocking(ww.Catalog.max_output_tokens)
        self.input_budget = catalog.blocking(ww.Catalog.input_budget)
        self.supports_images = catalog.blocking(ww.Catalog.supports_images)


class BlockingRegistry:
    """The blocking form of the registry. It gives out blocking providers, and takes async ones."""

    def __init__(self, client: "Client") -> None:
        self.get = client.provider
        self.register = client._register
        self.ids = client._ids


class Client:
    """The blocking form of `warmwire.Client`. Several threads may share it.

    A forked child opens connections of its own at its first call, with an empty memory store.
    """

    def __init__(self, opened: PerProcess[ww.Client], close: Callable[[], None]) -> None:
        self._registered: dict[str, ww.Provider] = {}
        self._providers: dict[ww.ManagedProvider, ManagedProvider] = {}
        self._client = opened.derived(self._with_registered)
        self._close = close
        self.registry = BlockingRegistry(self)
        self.sessions = Sessions(opened.derived(lambda client: client.sessions))
        self.catalog = Catalog(opened.derived(lambda client: client.catalog))

    def provider(
        self, spec: str | None = None, *, fallback: Sequence[str] | None = None
    ) -> ManagedProvider:
        """The provider for `vendor` or `vendor/model`. `fallback` replaces the configured list."""
        specs = fallback if isinstance(fallback, str | None) else tuple(fallback)
        provider = self._client.derived(lambda client: client.provider(spec, fallback=specs))
        return self._providers.setdefault(provider.here()[1], ManagedProvider(provider))

    def for_tenant(
        self, name: str, *, keys: Mapping[str, str] | ww.KeyStore | None = None
    ) -> "Client":
        """A view of this client for one customer. Closing the view leaves the client open."""
        given = dict(keys) if isinstance(keys, Mapping) else keys
        view = self._client.derived(lambda client: client.for_tenant(name, keys=given))
        return Client(view, close=lambda: None)

    def close(self) -> None:
        """Close the connections and the store, and stop the background thread."""
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def _register(self, provider: ww.Provider) -> None:
        self._client.here()[1].registry.register(provider)
        self._registered[provider.info.id] = provider

    def _ids(self) -> list[str]:
        return self._client.here()[1].registry.ids()

    def _with_registered(self, client: ww.Client) -> ww.Client:
        for provider in self._registered.values():
            client.registry.register(provider)
        return client


def connect(settings: ww.Settings | None = None, **overrides: Unpack[Overrides]) -> Client:
    """`warmwire.connect` without `await`. Use it in a `with`, or keep it and `close()` it.

    The client and its providers, sessions and streams have the same methods, which block. They run
    on a loop in a background thread, as does your event sink, so they work in a notebook and from
    several threads. A forked child opens its own connections and memory store, and records to
    `NAME.PID.json`; an httpx client of yours cannot follow it there.
    """
    chosen = ww.Settings() if settings is None else settings
    first_process, closed = os.getpid(), False

    def open_here() -> tuple[Bridge, ww.Client]:
        if closed:
            raise BridgeClosed(CLOSED)
        ports = overrides if os.getpid() == first_process else _for_a_fork(overrides)
        opening, bridge = ww.connect(chosen, **ports), Bridge()
        return bridge, bridge.open(opening)

    def close() -> None:
        nonlocal closed
        closed = True
        if bridge := opened.bridge_if_made():
            bridge.close()

    opened = PerProcess(open_here)
    return Client(opened, close)


def _for_a_fork(overrides: Overrides) -> Overrides:
    """A recording has one writer, so a child's is a file beside it, named for the process."""
    if isinstance(overrides.get("transport"), ww.RecordingTransport):
        raise ww.ConfigError("a RecordingTransport cannot be shared with a fork; use record=")
    if record := overrides.get("record"):
        path = Path(record)
        return overrides | {"record": path.with_stem(f"{path.stem}.{os.getpid()}")}
    return overrides
