"""Wires the tap: the settings, vendors and catalogue of a live client, without its transport."""

from collections.abc import Callable

from warmwire.adapters.calls.catalog import Catalog
from warmwire.adapters.catalog.download import download
from warmwire.adapters.catalog.models_dev import ModelsDevCatalog
from warmwire.adapters.codec.vendors import VENDORS
from warmwire.adapters.observe.hooks.watch import Watcher
from warmwire.adapters.observe.targets import ForeignTargets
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
    source = ModelsDevCatalog(
        download=None if chosen.offline else lambda: _download_catalog(chosen),
        path=files.catalog_path(),
        vendors=vendors,
        records=VENDORS,
        clock=clock,
        events=sink,
        in_thread=True,
    )
    targets = ForeignTargets(vendors, Catalog(source, VENDORS, declared_models(chosen), vendors))
    return Watcher(targets, clock, sink, "long" if chosen.cache_ttl == "1h" else "short")


async def _download_catalog(settings: Settings) -> bytes:
    container = Container(settings=settings)
    try:
        return await download(settings.catalog_url, container.transport())
    finally:
        await container.aclose()
