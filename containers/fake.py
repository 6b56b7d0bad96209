from contextlib import AbstractAsyncContextManager
from typing import Any, Unpack

from dependency_injector.providers import Callable, Singleton

from warmwire.adapters.calls.client import Client
from warmwire.adapters.clock import FakeClock
from warmwire.adapters.events import EventLog
from warmwire.adapters.fakes import FakeCatalog, FakeKeyStore
from warmwire.adapters.simulator import SimulatedVendor
from warmwire.containers.connect import Overrides, open_client
from warmwire.containers.live import Container
from warmwire.containers.settings import IsolatedSettings, Settings, without_ambient_store


class FakeContainer(Container):
    """A `Container` with the real stack over fakes. It opens no socket.

    Like `connect` here, it ignores your environment and settings file unless you pass it a
    `Settings`.
    """

    def __new__(cls, **overrides: Any) -> "FakeContainer":
        # An overridden `Container`, not a copy, so that `Provide[Container.provider]` finds it.
        container: Any = Container()
        vendor = overrides.get("transport")
        container.override_providers(
            settings=Singleton(IsolatedSettings),
            _store_settings=Callable(without_ambient_store, container.settings),
            environment=Callable(dict),
            clock=vendor.clock if isinstance(vendor, SimulatedVendor) else Singleton(FakeClock),
            transport=Singleton(SimulatedVendor, clock=container.clock),
            keys=Singleton(FakeKeyStore),
            catalog=Singleton(FakeCatalog),
            events=Singleton(EventLog),
        )
        container.override_providers(**overrides)
        return container  # type: ignore[no-any-return]


def connect(
    settings: Settings | None = None, **overrides: Unpack[Overrides]
) -> AbstractAsyncContextManager[Client]:
    """`warmwire.connect`, with a fake for each port that is not given."""
    return open_client(FakeContainer, settings, **overrides)
