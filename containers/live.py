"""The live container: synchronous singletons that open lazily and close together."""

import os
from collections.abc import Awaitable
from contextlib import AsyncExitStack
from typing import Any

from dependency_injector import containers
from dependency_injector.providers import Callable, List, Object, Provider, Singleton

from warmwire.adapters.catalog.catalog import Catalog
from warmwire.adapters.clock import SystemClock
from warmwire.adapters.dialects.builtin import DIALECTS
from warmwire.adapters.events import LogEvents, guarded
from warmwire.adapters.providers.calls import Calls
from warmwire.adapters.providers.recovering import Recovery
from warmwire.adapters.providers.registry import Registry
from warmwire.adapters.sessions.sessions import Sessions
from warmwire.adapters.sessions.watcher import Watcher
from warmwire.adapters.transport.live import HttpxTransport
from warmwire.adapters.vendors.builtin import VENDORS
from warmwire.containers import factories
from warmwire.containers.client import Client
from warmwire.containers.factories import closed_with
from warmwire.containers.keys import live_key_store
from warmwire.containers.settings import Settings
from warmwire.containers.vendors import declared_models, resolve_vendors
from warmwire.domain.retry import RetryPolicy
from warmwire.ports.catalog import ModelCatalog
from warmwire.ports.clock import Clock
from warmwire.ports.events import EventSink
from warmwire.ports.keys import KeyStore
from warmwire.ports.provider import ProviderRegistry, StreamingProvider
from warmwire.ports.transport import Transport


class Container(containers.DeclarativeContainer):
    """Override before resolving anything, and end with `await container.aclose()`."""

    # What an application may override or add to.
    settings: Provider[Settings] = Singleton(Settings)
    environment: Provider[Any] = Callable(lambda: os.environ)
    extra_vendors = List()
    extra_dialects = List()
    tracer_provider: Provider[Any] = Object(None)
    record: Provider[Any] = Object(None)
    clock: Provider[Clock] = Singleton(SystemClock)
    events: Provider[EventSink] = Singleton(LogEvents, with_excerpts=settings.provided.debug_cache)

    _closer: Provider[AsyncExitStack] = Singleton(lambda: AsyncExitStack())
    _sink = Singleton(guarded, events)
    _dialects = Singleton(lambda extra: DIALECTS | {d.name: d for d in extra}, extra_dialects)
    _records = Callable(lambda extra: (*VENDORS, *extra), extra_vendors)
    _vendors = Singleton(resolve_vendors, _records, _dialects, settings, environment)

    transport: Provider[Transport] = Singleton(closed_with, _closer, Callable(HttpxTransport))
    keys: Provider[KeyStore] = Singleton(live_key_store, settings, _vendors, environment)
    catalog: Provider[ModelCatalog] = Singleton(
        closed_with,
        _closer,
        Callable(factories.live_catalog, settings, _vendors, transport, clock, _sink),
    )

    _store = Singleton(
        closed_with, _closer, Callable(factories.session_store, settings, clock, _sink)
    )
    _watcher = Singleton(
        Watcher,
        _store,
        clock,
        _sink,
        debug=settings.provided.debug_cache,
        patience=settings.provided.session_store_timeout,
    )
    _facts = Singleton(Catalog, catalog, _records, Callable(declared_models, settings))
    _tracer = Singleton(factories.tracer, settings, tracer_provider)
    _policy = Callable(
        RetryPolicy,
        max_attempts=settings.provided.max_attempts,
        max_retry_wait=settings.provided.max_retry_wait,
    )
    # Resolved after the transport and the store, so that it is closed before them.
    _calls = Singleton(
        closed_with, _closer, Callable(Calls, Callable(Recovery, _policy, clock, _sink), _tracer)
    )
    _vendor_providers = Singleton(
        factories.VendorProviders,
        settings=settings,
        vendors=_vendors,
        dialects=_dialects,
        transport=Callable(factories.recorded, transport, record, clock),
        keys=keys,
        catalog=_facts,
        watcher=_watcher,
        clock=clock,
        events=_sink,
    )

    registry: Provider[ProviderRegistry] = Singleton(
        Registry,
        _vendors,
        _vendor_providers,
        _calls,
        default_spec=settings.provided.model,
        default_fallback=settings.provided.fallback,
    )
    provider: Provider[StreamingProvider] = Callable(lambda registry: registry.get(), registry)
    client: Provider[Client] = Singleton(
        Client, registry, _facts, Callable(Sessions, _watcher, clock), _calls
    )
    aclose: Provider[Awaitable[None]] = Callable(AsyncExitStack.aclose, _closer)
