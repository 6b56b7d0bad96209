"""Builds the adapters whose choice depends on the settings."""

import os
from collections.abc import Mapping
from contextlib import AsyncExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

from warmwire.adapters.auth.key_store import FoundKey, LayeredKeyStore
from warmwire.adapters.catalog.models_dev import ModelsDevCatalog
from warmwire.adapters.codec.vendors.record import Vendor
from warmwire.adapters.recording.recorder import RecordingTransport
from warmwire.adapters.stores.background import BackgroundStore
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
    transport: Transport,
    path: str | os.PathLike[str] | None,
    clock: Clock,
    closer: AsyncExitStack | None = None,
) -> Transport:
    return transport if path is None else RecordingTransport(transport, path, clock=clock)


def live_key_store(
    settings: Settings, vendors: Mapping[str, Vendor], environment: Mapping[str, str]
) -> LayeredKeyStore:
    """Looks for a key in each of these places, in order."""

    def from_settings(vendor: str) -> FoundKey | None:
        key = settings.vendors[vendor].api_key if vendor in settings.vendors else None
        return FoundKey(key.get_secret_value(), "settings") if key else None

    def from_environment(vendor: str) -> FoundKey | None:
        names = vendors[vendor].key_variables if vendor in vendors else ()
        found = (FoundKey(environment[n], n) for n in names if environment.get(n, "").strip())
        return next(found, None)

    def from_file(vendor: str) -> FoundKey | None:
        key = _text_at(files.read_settings_file(), "vendors", vendor, "api_key")
        return FoundKey(key, str(files.settings_path())) if key else None

    def from_freecode(vendor: str) -> FoundKey | None:
        if vendor not in vendors or not vendors[vendor].key_variables:
            return None
        key = _text_at(files.read_freecode_file(), "providers", vendor, "apiKey")
        return FoundKey(key, str(files.freecode_path())) if key else None

    return LayeredKeyStore([from_settings, from_environment, from_file, from_freecode])


def _text_at(table: Any, *steps: str) -> str | None:
    for step in steps:
        table = table.get(step) if isinstance(table, dict) else None
    return table if isinstance(table, str) else None


def live_catalog(
    settings: Settings,
    vendors: Mapping[str, Vendor],
    transport: Transport,
    clock: Clock,
    events: EventSink,
) -> ModelsDevCatalog:
    return ModelsDevCatalog(
        url=None if settings.offline else settings.catalog_url,
        path=files.catalog_path(),
        vendors=vendors,
        transport=transport,
        clock=clock,
        events=events,
    )


def session_store(settings: Settings, clock: Clock, events: EventSink) -> SessionStore:
    url = settings.session_store
    if url in (None, "memory://"):
        return MemoryStore(clock)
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
