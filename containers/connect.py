import os
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Any, TypedDict, Unpack

from warmwire.adapters.calls.client import Client
from warmwire.containers.live import Container
from warmwire.containers.settings import Settings, without_ambient_store
from warmwire.ports.catalog import ModelCatalog
from warmwire.ports.clock import Clock
from warmwire.ports.events import EventSink
from warmwire.ports.keys import KeyStore
from warmwire.ports.transport import Transport


class Overrides(TypedDict, total=False):
    transport: Transport | None
    clock: Clock | None
    keys: KeyStore | None
    catalog: ModelCatalog | None
    events: EventSink | None
    record: str | os.PathLike[str] | None


def connect(
    settings: Settings | None = None,
    *,
    transport: Transport | None = None,
    clock: Clock | None = None,
    keys: KeyStore | None = None,
    catalog: ModelCatalog | None = None,
    events: EventSink | None = None,
    record: str | os.PathLike[str] | None = None,
) -> AbstractAsyncContextManager[Client]:
    """Open a client, with `async with`. Keep one for each process, and share it between tasks.

    Each keyword replaces one port, but `record` names a file to save traffic in, and `events` is a
    callable that takes each `Event` in place of the `warmwire` logger. Closing the client closes
    only what it opened. Calls that are still running are counted, and raise `RuntimeError`.
    """
    return open_client(
        Container,
        settings,
        transport=transport,
        clock=clock,
        keys=keys,
        catalog=catalog,
        events=events,
        record=record,
    )


@asynccontextmanager
async def open_client(
    make_container: Callable[..., Container],
    settings: Settings | None,
    **overrides: Unpack[Overrides],
) -> AsyncIterator[Client]:
    if unknown := overrides.keys() - Overrides.__optional_keys__:
        raise TypeError(f"connect() got an unexpected keyword argument {min(unknown)!r}")
    if not isinstance(settings, Settings | None):
        raise TypeError(f"settings must be a warmwire.Settings, not {type(settings).__name__}")
    ports: dict[str, Any] = {"settings": settings, **overrides}
    ports = {name: port for name, port in ports.items() if port is not None}
    is_simulated = getattr(ports.get("transport"), "_is_simulated", False)
    container = make_container(**(_for_replay(ports["transport"]) if is_simulated else {}) | ports)
    if is_simulated:
        container._store_settings.override(without_ambient_store(container.settings()))
    try:
        yield container.client()
    finally:
        await container.aclose()


def _for_replay(transport: Transport) -> dict[str, Any]:
    """A replay's ports: the same facts give the same bytes, and it needs no key."""
    from warmwire.adapters.fakes import FakeKeyStore
    from warmwire.adapters.recording.replay import ReplayTransport

    if not isinstance(transport, ReplayTransport):
        return {}
    return {"keys": FakeKeyStore(), "catalog": transport.catalog, "clock": transport.clock}
