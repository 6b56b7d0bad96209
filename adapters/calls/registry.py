"""Turns a spec such as `anthropic/claude-sonnet-5` into a provider, with its fallbacks."""

from collections.abc import Sequence
from dataclasses import replace

from warmwire.adapters.calls.provider import ManagedProvider
from warmwire.adapters.calls.targets import Candidate
from warmwire.adapters.calls.tenant import Tenant
from warmwire.adapters.codec.target import split_spec
from warmwire.adapters.codec.vendors import Vendor
from warmwire.domain.errors import ConfigError
from warmwire.domain.text import suggestion
from warmwire.ports.provider import Provider


class Registry:
    """The live `ProviderRegistry`: the known vendors, and the providers that were registered."""

    def __init__(self, tenant: Tenant, default_spec: str, default_fallback: Sequence[str]) -> None:
        self._tenant = tenant
        self._vendors = tenant.runtime.targets.vendors
        self._default_spec = default_spec
        self._default_fallback = tuple(default_fallback)
        # Both are kept for each spec and for whatever was registered under its vendor's id.
        self._candidates: dict[tuple[str, int], Candidate] = {}
        self._providers: dict[tuple[Candidate, tuple[str, ...], bool], ManagedProvider] = {}

    def for_tenant(self, tenant: Tenant) -> "Registry":
        return Registry(tenant, self._default_spec, self._default_fallback)

    def get(
        self, spec: str | None = None, *, fallback: Sequence[str] | None = None
    ) -> ManagedProvider:
        spec = spec or self._default_spec
        general = False
        if fallback is None:
            vendor_id = split_spec(spec)[0]
            # A registered provider is not the listed vendor whose id it happens to have.
            is_registered = vendor_id in self._tenant.registered
            vendor = (self._vendors.known if is_registered else self._vendors).get(vendor_id)
            own = vendor.fallback if vendor else None
            general, fallback = own is None, self._default_fallback if own is None else own
        others = tuple(other for other in fallback if other != spec)
        first = self._candidate(spec)
        if (first, others, general) not in self._providers:
            # Fallbacks are looked up for each call, so they may be registered later.
            self._providers[first, others, general] = ManagedProvider(
                self._tenant, first, lambda: [self._fallback(other, general) for other in others]
            )
        return self._providers[first, others, general]

    def register(self, provider: Provider) -> None:
        self._tenant.registered[provider.info.id] = provider

    def ids(self) -> list[str]:
        return sorted({*self._vendors, *self._tenant.registered})

    def _fallback(self, spec: str, is_general: bool) -> Candidate:
        """A spec that could never answer is refused now, not in the middle of an outage."""
        model = self._candidate(spec)
        if isinstance(model.source, Vendor) and not model.info.default_model:
            raise ConfigError(
                f"the fallback {spec!r} has no default model; name one: '{spec}/MODEL'"
            )
        return replace(model, is_general=is_general)

    def _candidate(self, spec: str) -> Candidate:
        vendor, name = split_spec(spec)
        if vendor not in self._tenant.registered:
            vendor = self._record(vendor).id
        registered = self._tenant.registered.get(vendor)
        if (key := (spec, id(registered))) not in self._candidates:
            source = self._record(vendor).with_full_url() if registered is None else registered
            self._candidates[key] = Candidate(source, name)
        return self._candidates[key]

    def _record(self, vendor: str) -> Vendor:
        if vendor not in self._vendors:
            raise ConfigError(
                f"unknown vendor {vendor!r}{suggestion(vendor.lower(), self.ids())}; a spec is "
                "'vendor' or 'vendor/model', and `warmwire providers` lists the vendors"
            )
        return self._vendors[vendor]
