"""Builds the adapters whose choice depends on the settings."""

import os
from collections.abc import Mapping
from contextlib import AsyncExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

from warmwire.adapters.catalog.models_dev import ModelsDevCatalog
from warmwire.adapters.dialects.dialect import Dialect
from warmwire.adapters.keys.aws import AwsSigner
from warmwire.adapters.keys.credentials import Credentials
from warmwire.adapters.providers.watched import WatchedProvider
from warmwire.adapters.providers.wire import Wire
from warmwire.adapters.recording.recorder import RecordingTransport
from warmwire.adapters.sessions.guarded import GuardedStore
from warmwire.adapters.sessions.memory import MemoryStore
from warmwire.adapters.sessions.watcher import Watcher
from warmwire.adapters.tracing import NoTracer, OtelTracer
from warmwire.adapters.vendors.record import Vendor
from warmwire.containers.files import catalog_path
from warmwire.containers.settings import Settings
from warmwire.containers.vendors import dialect_of, with_full_url
from warmwire.domain.errors import ConfigError
from warmwire.ports.catalog import ModelCatalog
from warmwire.ports.clock import Clock
from warmwire.ports.events import EventSink
from warmwire.ports.keys import KeyStore
from warmwire.ports.sessions import SessionStore
from warmwire.ports.tracer import Tracer
from warmwire.ports.transport import Timeouts, Transport

T = TypeVar("T")


class VendorProviders:
    """Makes providers for built-in and configured vendors. A vendor's models share one wire."""

    def __init__(
        self,
        *,
        settings: Settings,
        vendors: Mapping[str, Vendor],
        dialects: Mapping[str, Dialect],
        transport: Transport,
        keys: KeyStore,
        catalog: ModelCatalog,
        watcher: Watcher,
        clock: Clock,
        events: EventSink,
    ) -> None:
        self._settings = settings
        self._vendors = vendors
        self._dialects = dialects
        self._transport = transport
        self._keys = keys
        self._catalog = catalog
        self._watcher = watcher
        self._clock = clock
        self._events = events
        self._wires: dict[str, Wire] = {}

    def __call__(self, vendor_id: str, model: str | None) -> WatchedProvider:
        if vendor_id not in self._wires:
            self._wires[vendor_id] = self._wire(with_full_url(self._vendors[vendor_id]))
        wire = self._wires[vendor_id]
        return WatchedProvider(wire, model, self._watcher, self._clock, self._events)

    def _wire(self, vendor: Vendor) -> Wire:
        settings = self._settings
        dialect = dialect_of(vendor.id, vendor.dialect, self._dialects)
        signer = AwsSigner(vendor.aws_service, vendor.region or "") if vendor.aws_service else None
        header = (vendor.key_header or dialect.key_header).lower()
        configured = settings.vendors.get(vendor.id)
        return Wire(
            vendor,
            dialect,
            Credentials(vendor, header, self._keys, signer),
            transport=self._transport,
            catalog=self._catalog,
            clock=self._clock,
            events=self._events,
            timeouts=Timeouts(
                header=settings.header_timeout,
                stall=settings.stall_timeout,
                total=settings.total_timeout,
            ),
            default_cache="long" if settings.cache_ttl == "1h" else "short",
            default_is_chosen=bool(configured and configured.default_model),
        )


def closed_with(closer: AsyncExitStack, adapter: T) -> T:
    closer.push_async_callback(adapter.aclose)  # type: ignore[attr-defined]
    return adapter


def recorded(transport: Transport, path: str | os.PathLike[str] | None, clock: Clock) -> Transport:
    return transport if path is None else RecordingTransport(transport, path, clock=clock)


def live_catalog(
    settings: Settings,
    vendors: Mapping[str, Vendor],
    transport: Transport,
    clock: Clock,
    events: EventSink,
) -> ModelsDevCatalog:
    return ModelsDevCatalog(
        url=None if settings.offline else settings.catalog_url,
        path=catalog_path(),
        vendors=vendors,
        transport=transport,
        clock=clock,
        events=events,
    )


def session_store(settings: Settings, clock: Clock, events: EventSink) -> SessionStore:
    url = settings.session_store
    if url in (None, "memory://"):
        return MemoryStore(clock)
    return GuardedStore(_shared_store(str(url), clock), settings.session_store_timeout, events)


def _shared_store(url: str, clock: Clock) -> SessionStore:
    if path := url.startswith("sqlite:///") and url.removeprefix("sqlite:///"):
        from warmwire.adapters.sessions.sqlite import SqliteStore

        return SqliteStore(Path(path).expanduser().absolute(), clock)
    if not url.startswith(("redis://", "rediss://", "unix://")):
        raise ConfigError("session_store must be memory://, sqlite:///path or redis://host")
    if not find_spec("redis"):
        raise ConfigError("a redis:// session_store needs the extra: install warmwire[redis]")
    from warmwire.adapters.sessions.redis import RedisStore

    try:
        return RedisStore(url)
    except ValueError:
        raise ConfigError("session_store must be a Redis URL such as redis://host:6379/0") from None


def tracer(settings: Settings, tracer_provider: Any) -> Tracer:
    installed = settings.tracing and find_spec("opentelemetry") and find_spec("opentelemetry.trace")
    return OtelTracer(tracer_provider) if installed else NoTracer()
