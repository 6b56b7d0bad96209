"""Wires the tap: the settings, vendors and catalogue of a live client, without its transport."""

import asyncio
from collections.abc import Callable
from typing import Any

from warmwire.adapters.calls.catalog import Catalog
from warmwire.adapters.calls.foreign_targets import ForeignTargets
from warmwire.adapters.calls.watch import Watcher
from warmwire.adapters.catalog.saved import SavedCatalog
from warmwire.adapters.codec.vendors import VENDORS
from warmwire.containers import files
from warmwire.containers.live import Container
from warmwire.containers.settings import Settings
from warmwire.containers.vendors import declared_models
from warmwire.ports.events import EventSink


def watcher(
    settings: Settings | None, events: EventSink | None, guarded: Callable[[EventSink], EventSink]
) -> Watcher:
    """`guarded` keeps a sink's failures, and its time, away from the tap's own work."""
    if not isinstance(settings, Settings | None):
        raise TypeError(f"settings must be a warmwire.Settings, not {type(settings).__name__}")
    chosen = Settings() if settings is None else settings
    live = Container(settings=chosen)
    sink = guarded(live.events() if events is None else events)
    vendors, clock = live.vendors(), live.clock()
    saved = SavedCatalog(
        path=files.catalog_path(),
        vendors=vendors,
        clock=clock,
        refresh=None if chosen.offline else lambda: asyncio.run(_refresh_catalog(chosen, sink)),
    )
    targets = ForeignTargets(vendors, Catalog(saved, VENDORS, declared_models(chosen), vendors))
    return Watcher(targets, clock, sink, "long" if chosen.cache_ttl == "1h" else "short")


async def _refresh_catalog(settings: Settings, events: EventSink) -> None:
    container = Container(settings=settings, events=events)
    try:
        catalog: Any = container.catalog()
        # A listing waits for the download, which the live catalogue saves on disk.
        await catalog.names(VENDORS[0].id)
    finally:
        await container.aclose()
