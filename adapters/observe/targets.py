"""Finds the model that another client's request is for, without ever waiting."""

import threading
from collections.abc import Coroutine, Mapping
from typing import Any, TypeVar

from cachetools import LRUCache

from warmwire.adapters.codec.dialects import DIALECTS, Dialect
from warmwire.adapters.codec.foreign import vendor_at
from warmwire.adapters.codec.target import Target, target_for
from warmwire.adapters.codec.vendors import Vendor
from warmwire.domain.models import ModelFacts
from warmwire.ports.catalog import ModelCatalog

T = TypeVar("T")

_TARGETS_KEPT = 1000


class ForeignTargets:
    """`catalog` must answer from memory, as it is asked in the middle of the host's call."""

    def __init__(self, vendors: Mapping[str, Vendor], catalog: ModelCatalog) -> None:
        self._vendors = vendors
        self._catalog = catalog
        self._lock = threading.Lock()
        self._known: LRUCache[tuple[str, str], tuple[ModelFacts | None, Target]] = LRUCache(
            _TARGETS_KEPT
        )

    def at(self, url: str, dialect: Dialect, model: str) -> Target:
        with self._lock:
            known = self._known.get((url, model))
        if known and known[0] == self._facts(known[1].vendor, model):
            return known[1]
        vendor = vendor_at(url, dialect, model, self._vendors)
        facts = self._facts(vendor, model)
        target = target_for(vendor, DIALECTS, model, facts)
        with self._lock:
            self._known[url, model] = facts, target
        return target

    def takes_markers(self, target: Target) -> bool:
        """Whether that is known, and not merely likely: a refused marker would fail the call."""
        record = self._vendors.get(target.vendor.id)
        if record is None or target.vendor.cache.markers == "none":
            return False
        # What a vendor takes in its own format says nothing of a gateway that translates to it.
        own = DIALECTS[record.for_model(target.model).dialect]
        return own is target.dialect or own.markers == ("breakpoint",)

    def _facts(self, vendor: Vendor, model: str) -> ModelFacts | None:
        return _at_once(self._catalog.model(vendor.id, model))


def _at_once(work: Coroutine[Any, Any, T]) -> T:
    """The value of a coroutine that waits for nothing, with or without an event loop running."""
    try:
        work.send(None)
    except StopIteration as done:
        value: T = done.value
        return value
    work.close()
    raise RuntimeError("the catalogue tried to wait")
