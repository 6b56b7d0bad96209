"""A client's standing with each vendor: its credentials, and what is known of its models."""

from collections.abc import Callable, Collection, Mapping

from cachetools import LRUCache

from warmwire.adapters.calls.credentials import Credentials
from warmwire.adapters.codec.dialects.dialect import Dialect
from warmwire.adapters.codec.target import Target, model_for, target_for
from warmwire.adapters.codec.vendors.record import Vendor
from warmwire.domain.events import DefaultModelUsed
from warmwire.domain.request import Request
from warmwire.ports.catalog import ModelCatalog
from warmwire.ports.events import EventSink
from warmwire.ports.keys import KeyStore, Signer

_MODELS_PINNED = 1000


class Accounts:
    """Finds the target and the credentials for a request, and keeps both for the next one."""

    def __init__(
        self,
        *,
        vendors: Mapping[str, Vendor],
        dialects: Mapping[str, Dialect],
        catalog: ModelCatalog,
        keys: KeyStore,
        signer_for: Callable[[Vendor], Signer | None],
        events: EventSink,
        chosen_defaults: Collection[str],
    ) -> None:
        """`chosen_defaults` names the vendors whose default model the user set."""
        self.vendors = vendors
        self._dialects = dialects
        self._catalog = catalog
        self._keys = keys
        self._signer_for = signer_for
        self._events = events
        # A default that the user set needs no warning, and any other needs only one.
        self._known_defaults = set(chosen_defaults)
        self._targets: LRUCache[tuple[str, str], Target] = LRUCache(_MODELS_PINNED)
        self._credentials: dict[str, Credentials] = {}

    async def target(self, vendor: Vendor, model: str | None, request: Request) -> Target:
        """Facts are pinned once known, so that a catalogue update never moves a prefix."""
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
                target = target_for(vendor, self._dialects, name, facts)
                self._targets[vendor.id, name] = target
        return target

    def credentials(self, target: Target) -> Credentials:
        vendor = target.vendor
        if vendor.id not in self._credentials:
            header = (vendor.key_header or target.dialect.key_header).lower()
            signer = self._signer_for(vendor)
            self._credentials[vendor.id] = Credentials(vendor, header, self._keys, signer)
        return self._credentials[vendor.id]
