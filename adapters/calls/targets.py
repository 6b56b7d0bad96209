"""The models that a call can be tried on, and what holds for each of them now."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from cachetools import LRUCache

from warmwire.adapters.codec.dialects import Dialect
from warmwire.adapters.codec.target import Target, model_for, priced_at, target_for
from warmwire.adapters.codec.vendors import Vendor, VendorDirectory
from warmwire.domain.events import DefaultModelUsed
from warmwire.domain.request import Request
from warmwire.ports.catalog import ModelCatalog
from warmwire.ports.clock import Clock
from warmwire.ports.events import EventSink
from warmwire.ports.provider import Provider, ProviderInfo

_MODELS_PINNED = 1000

# A vendor's id and a model's name.
ModelName = tuple[str, str | None]


@dataclass(frozen=True, slots=True, eq=False)
class Candidate:
    """What a spec names: a vendor or a registered provider, and perhaps one of its models."""

    source: Vendor | Provider
    model: str | None
    # Whether it is only the `fallback` setting, and was not named for this provider.
    is_general: bool = False

    @property
    def info(self) -> ProviderInfo:
        given = self.source if isinstance(self.source, Vendor) else self.source.info
        default = self.model or given.default_model
        return ProviderInfo(id=given.id, name=given.name or given.id, default_model=default)

    def name_for(self, request: Request | None = None) -> ModelName:
        info = self.info
        return info.id, (request and request.model) or info.default_model


class PinnedTargets:
    """Finds a request's target. Facts are kept once known, so that no update moves a prefix."""

    def __init__(
        self,
        *,
        vendors: VendorDirectory,
        dialects: Mapping[str, Dialect],
        catalog: ModelCatalog,
        clock: Clock,
        events: EventSink,
        chosen_defaults: Collection[str],
    ) -> None:
        """`chosen_defaults` names the vendors whose default model the user set."""
        self.vendors = vendors
        self.dialects = dialects
        self._catalog = catalog
        self._clock = clock
        self._events = events
        # A default that the user set needs no warning, and any other needs only one.
        self._known_defaults = set(chosen_defaults)
        self._targets: LRUCache[ModelName, Target] = LRUCache(_MODELS_PINNED)

    async def find(self, vendor: Vendor, model: str | None, request: Request) -> Target:
        name = model_for(vendor, request.model, model)
        chosen = request.model or model or request.quiet_model_fallback
        if not chosen and vendor.id not in self._known_defaults:
            self._known_defaults.add(vendor.id)
            self._events(DefaultModelUsed(provider=vendor.id, model=name))
        target = self._targets.get((vendor.id, name))
        # Without a limit, the facts are only what the settings declared so far.
        known = target.facts if target else None
        if target is None or not (known and (known.context_window or known.output_limit)):
            facts = await self._catalog.model(vendor.id, name)
            if target is None or (facts and facts != target.facts):
                target = target_for(vendor, self.dialects, name, facts)
                self._targets[vendor.id, name] = target
        return priced_at(target, self._clock.now())
