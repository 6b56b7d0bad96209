"""Finds the model that another client's request is for."""

import threading
from collections.abc import Callable, Mapping

from cachetools import LRUCache

from warmwire.adapters.codec.dialects import DIALECTS, Dialect
from warmwire.adapters.codec.foreign import vendor_at
from warmwire.adapters.codec.target import Target, target_for
from warmwire.adapters.codec.vendors import Vendor
from warmwire.domain.models import ModelFacts

_TARGETS_KEPT = 1000


class ForeignTargets:
    """Keeps each target for as long as `facts_of`, given a vendor and a model, says the same."""

    def __init__(
        self, vendors: Mapping[str, Vendor], facts_of: Callable[[str, str], ModelFacts | None]
    ) -> None:
        self._vendors = vendors
        self._facts_of = facts_of
        self._lock = threading.Lock()
        self._known: LRUCache[tuple[str, str], tuple[ModelFacts | None, Target]] = LRUCache(
            _TARGETS_KEPT
        )

    def at(self, url: str, dialect: Dialect, model: str) -> Target:
        url = url.partition("?")[0]
        with self._lock:
            known = self._known.get((url, model))
        if known and known[0] == self._facts_of(known[1].vendor.id, model):
            return known[1]
        vendor = vendor_at(url, dialect, model, self._vendors)
        facts = self._facts_of(vendor.id, model)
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
