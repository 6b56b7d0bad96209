"""Fakes and assertions for an application's own tests. None of it needs a key or a network."""

from warmwire.adapters.clock import FakeClock
from warmwire.adapters.events import EventLog
from warmwire.adapters.fakes import FakeCatalog, FakeKeyStore
from warmwire.adapters.simulator import Fault, SimulatedCache, SimulatedModel, SimulatedVendor
from warmwire.containers.fake import FakeContainer, connect
from warmwire.testing._prefix import assert_prefix_stable
from warmwire.testing._provider import FakeProvider

__all__ = [
    "EventLog",
    "FakeCatalog",
    "FakeClock",
    "FakeContainer",
    "FakeKeyStore",
    "FakeProvider",
    "Fault",
    "SimulatedCache",
    "SimulatedModel",
    "SimulatedVendor",
    "assert_prefix_stable",
    "connect",
]
