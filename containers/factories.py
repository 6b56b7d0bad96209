"""Builds the adapters whose choice depends on the settings, and imports only those chosen."""

import os
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

from warmwire.adapters.catalog.models_dev import ModelsDevCatalog
from warmwire.adapters.codec.vendors import Vendor
from warmwire.adapters.stores.memory import MemoryStore
from warmwire.adapters.tracing import NoTracer, OtelTracer
from warmwire.containers import files
from warmwire.containers.settings import Settings
from warmwire.domain.errors import ConfigError
from warmwire.ports.clock import Clock
from warmwire.ports.events import EventSink
from warmwire.ports.sessions import SessionStore, SharedStore
from warmwire.ports.tracer import Tracer
from warmwire.ports.transport import Transport

T = TypeVar("T")


def closed_with(closer: AsyncExitStack, adapter: T) -> T:
    closer.push_async_callback(adapter.aclose)  # type: ignore[attr-defined]
    return adapter


def recorded(
    transport: Transport, path: str | os.PathLike[str] | None, clock: Clock, closer: AsyncExitStack
) -> Transport:
    """Any recorder lets go of its file when the client closes."""
    if getattr(transport, "_is_recorder", False):
        closed_with(closer, transport)
    if path is None:
        return transport
    from warmwire.adapters.recording.recorder import RecordingTransport

    return closed_with(closer, RecordingTransport(transport, path, clock=clock))


def live_catalog(
    settings: Settings,
    vendors: Mapping[str, Vendor],
    transport: Transport | None,
    clock: Clock,
    events: EventSink,
    records: Mapping[str, Vendor],
    new_transport: Callable[[], Transport],
) -> ModelsDevCatalog:
    """With no `transport` it never waits: each download gets a thread and a `new_transport`."""

    async def fetch() -> bytes:
        from warmwire.adapters.catalog.download import download

        async with AsyncExitStack() as closer:
            used = closed_with(closer, new_transport()) if transport is None else transport
            return await download(settings.catalog_url, used)

    return ModelsDevCatalog(
        download=None if settings.offline else fetch,
        path=files.catalog_path(),
        vendors=vendors,
        records=records,
        clock=clock,
        events=events,
        in_thread=transport is None,
    )


def session_store(settings: Settings, clock: Clock, events: EventSink) -> SessionStore:
    url = settings.session_store
    if url in (None, "memory://"):
        return MemoryStore(clock)
    from warmwire.adapters.stores.background import BackgroundStore

    store = _shared_store(str(url), clock)
    return BackgroundStore(store, settings.session_store_timeout, events)


def _shared_store(url: str, clock: Clock) -> SharedStore:
    if path := url.startswith("sqlite:///") and url.removeprefix("sqlite:///"):
        from warmwire.adapters.stores.sqlite import SqliteStore

        return SqliteStore(Path(path).expanduser().absolute(), clock)
    if not url.startswith(("redis://", "rediss://", "unix://")):
        raise ConfigError("session_store must be memory://, sqlite:///path or redis://host")
    if not find_spec("redis"):
        raise ConfigError("a redis:// session_store needs the extra: install warmwire[redis]")
    from warmwire.adapters.stores.redis import RedisStore

    try:
        return RedisStore(url)
    except ValueError:
        raise ConfigError("session_store must be a Redis URL such as redis://host:6379/0") from None


def tracer(settings: Settings, tracer_provider: Any) -> Tracer:
    installed = settings.tracing and find_spec("opentelemetry") and find_spec("opentelemetry.trace")
    return OtelTracer(tracer_provider) if installed else NoTracer()
