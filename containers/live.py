"""The live container: synchronous singletons that open lazily and close together."""

import os
from collections.abc import Awaitable
from contextlib import AsyncExitStack
from importlib.util import find_spec
from typing import Any

from dependency_injector import containers
from dependency_injector.providers import Callable, List, Object, Provider, Singleton

from warmwire.adapters.calls.catalog import Catalog
from warmwire.adapters.calls.client import Client
from warmwire.adapters.calls.credentials import Keyring
from warmwire.adapters.calls.lessons import LessonBook
from warmwire.adapters.calls.outages import Outages
from warmwire.adapters.calls.registry import Registry
from warmwire.adapters.calls.runtime import Runtime
from warmwire.adapters.calls.shared_writes import SharedWrites
from warmwire.adapters.calls.targets import PinnedTargets
from warmwire.adapters.calls.tenant import Tenant
from warmwire.adapters.calls.tracking import SessionState
from warmwire.adapters.clock import SystemClock
from warmwire.adapters.codec.dialects import DIALECTS
from warmwire.adapters.codec.request import Memo
from warmwire.adapters.codec.vendors import VendorDirectory
from warmwire.adapters.events import LogEvents, without_raising
from warmwire.containers import credentials, factories
from warmwire.containers.factories import closed_with
from warmwire.containers.loading import load
from warmwire.containers.settings import Settings
from warmwire.containers.vendors import (
    chosen_defaults,
    declared_models,
    resolve_vendors,
    written_records,
)
from warmwire.domain.errors import ConfigError
from warmwire.domain.lazy import overlaid
from warmwire.domain.request import CacheMode
from warmwire.domain.retry import RetryPolicy
from warmwire.ports.catalog import ModelCatalog
from warmwire.ports.clock import Clock
from warmwire.ports.events import EventSink
from warmwire.ports.keys import KeyStore
from warmwire.ports.provider import ProviderRegistry, StreamingProvider
from warmwire.ports.transport import Timeouts, Transport


def _live_transport(settings: Settings) -> Transport:
    """Imports only the HTTP library that is used, as each takes a tenth of a second to load."""
    if settings.http == "httpx":
        make = load("warmwire.adapters.transport.live").HttpxTransport
    elif find_spec("aiohttp"):
        make = load("warmwire.adapters.transport.on_aiohttp").aiohttp_transport
    else:
        raise ConfigError('http="aiohttp" needs the extra: install warmwire[aiohttp]')
    transport: Transport = make()
    return transport


class Container(containers.DeclarativeContainer):
    """The dependency-injector container that wires a live client together.

    Override before resolving anything, and end with `await container.aclose()`.

    Attributes:
        client: The `Client`. `provider` is its default provider, and `registry` its registry.
        default_provider: The name of `provider` when this container is nested in another.
        settings: As in `connect`, like `transport`, `clock`, `keys`, `catalog`, `events` and
            `record`.
        environment: The mapping that vendors' variables are read from.
        vendors: The vendors' records by id, with the settings laid over them.
        tracer_provider: OpenTelemetry's; by default the global one.
        extra_vendors: Your own `Vendor` records, as `extra_dialects` holds your own dialects.
    """

    # What an application may override or add to.
    settings: Provider[Settings] = Singleton(Settings)
    environment: Provider[Any] = Callable(lambda: os.environ)
    extra_vendors = List()
    extra_dialects = List()
    tracer_provider: Provider[Any] = Object(None)
    record: Provider[Any] = Object(None)
    clock: Provider[Clock] = Singleton(SystemClock)
    events: Provider[EventSink] = Singleton(
        LogEvents, with_excerpts=Callable(lambda s: s.debug_cache and s.log_excerpts, settings)
    )

    _closer: Provider[AsyncExitStack] = Singleton(lambda: AsyncExitStack())
    _sink = Singleton(without_raising, events)
    _dialects = Singleton(
        lambda extra: overlaid(DIALECTS, {d.name: d for d in extra}), extra_dialects
    )
    _records = Singleton(written_records, extra_vendors)
    vendors: Provider[VendorDirectory] = Singleton(
        resolve_vendors, _records, _dialects, settings, environment
    )

    _new_transport = Callable(_live_transport, settings)
    transport: Provider[Transport] = Singleton(closed_with, _closer, _new_transport)
    _signers = Singleton(credentials.live_signers, settings, environment, clock)
    keys: Provider[KeyStore] = Singleton(
        credentials.live_key_store, settings, vendors, environment, _signers
    )
    _catalog_transport = Callable(lambda transport: transport, transport)
    _catalog_parts = (settings, vendors, _catalog_transport, clock, _sink, _records)
    catalog: Provider[ModelCatalog] = Singleton(
        closed_with,
        _closer,
        Callable(factories.live_catalog, *_catalog_parts, _new_transport.provider),
    )

    _store_settings = Callable(lambda settings: settings, settings)
    _store = Singleton(
        closed_with, _closer, Callable(factories.session_store, _store_settings, clock, _sink)
    )
    _sessions = Singleton(
        SessionState,
        _store,
        clock,
        _sink,
        debug=settings.provided.debug_cache,
        patience=settings.provided.session_store_timeout,
    )
    _facts = Singleton(Catalog, catalog, _records, Callable(declared_models, settings), vendors)
    _default_cache: Provider[CacheMode] = Callable(
        lambda s: "long" if s.cache_ttl == "1h" else "short", settings
    )
    _targets = Singleton(
        PinnedTargets,
        vendors=vendors,
        dialects=_dialects,
        catalog=_facts,
        events=_sink,
        clock=clock,
        chosen_defaults=Callable(chosen_defaults, settings),
    )
    # Made after the transport and the store, so that it is closed before them.
    _runtime = Singleton(
        closed_with,
        _closer,
        Callable(
            Runtime,
            transport=Callable(factories.recorded, transport, record, clock, _closer),
            targets=_targets,
            sessions=_sessions,
            lessons=Callable(LessonBook, clock),
            outages=Callable(Outages, clock, _sink),
            clock=clock,
            events=_sink,
            tracer=Callable(factories.tracer, settings, tracer_provider),
            retries=Callable(
                RetryPolicy,
                max_attempts=settings.provided.max_attempts,
                max_retry_wait=settings.provided.max_retry_wait,
            ),
            timeouts=Callable(
                Timeouts,
                header=settings.provided.header_timeout,
                stall=settings.provided.stall_timeout,
                total=settings.provided.total_timeout,
            ),
            memo=Callable(Memo, clock.provided.now),
            keep_warm=settings.provided.keep_warm,
            tier=settings.provided.tier,
            cache_diagnostics=settings.provided.cache_diagnostics,
            writes=Callable(SharedWrites, clock),
            default_cache=_default_cache,
        ),
    )
    _operator = Singleton(Tenant, _runtime, Callable(Keyring, keys, signer_for=_signers))

    registry: Provider[ProviderRegistry] = Singleton(
        Registry, _operator, settings.provided.model, settings.provided.fallback
    )
    default_provider: Provider[StreamingProvider] = Callable(lambda r: r.get(), registry)
    # On a nested container, dependency-injector's own attribute hides this shorter name.
    provider: Provider[StreamingProvider] = default_provider
    client: Provider[Client] = Singleton(Client, registry, _facts, _operator)
    aclose: Provider[Awaitable[None]] = Callable(AsyncExitStack.aclose, _closer)
