"""Turns a spec such as `anthropic/claude-sonnet-5` into a provider, with its fallbacks."""

from collections import ChainMap
from collections.abc import Sequence

from warmwire.adapters.calls.attempt import VendorModel
from warmwire.adapters.calls.provider import ManagedProvider
from warmwire.adapters.calls.registered import RegisteredModel
from warmwire.adapters.calls.retries import Model
from warmwire.adapters.calls.runtime import Runtime
from warmwire.adapters.codec.target import split_spec
from warmwire.domain.errors import ConfigError
from warmwire.domain.text import suggestion
from warmwire.ports.provider import Provider


class Registry:
    """The live `ProviderRegistry`: the known vendors, and the providers that were registered."""

    def __init__(
        self, runtime: Runtime, default_spec: str, default_fallback: Sequence[str]
    ) -> None:
        self._runtime = runtime
        self._default_spec = default_spec
        self._default_fallback = tuple(default_fallback)
        self._registered: ChainMap[str, Provider] = ChainMap()
        # Both are kept for each spec and for whatever was registered under its vendor's id.
        self._models: dict[tuple[str, int], Model] = {}
        self._providers: dict[tuple[Model, tuple[str, ...]], ManagedProvider] = {}

    def for_tenant(self, runtime: Runtime) -> "Registry":
        """A tenant's registry. It sees what is registered here, and keeps its own to itself."""
        view = Registry(runtime, self._default_spec, self._default_fallback)
        view._registered = self._registered.new_child()
        return view

    def get(
        self, spec: str | None = None, *, fallback: Sequence[str] | None = None
    ) -> ManagedProvider:
        spec = spec or self._default_spec
        if fallback is None:
            vendor = self._runtime.accounts.vendors.get(split_spec(spec)[0])
            own = vendor.fallback if vendor else None
            fallback = self._default_fallback if own is None else own
        others = tuple(other for other in fallback if other != spec)
        first = self._model(spec)
        if (first, others) not in self._providers:
            # Fallbacks are looked up for each call, so they may be registered later.
            self._providers[first, others] = ManagedProvider(
                first, lambda: [self._fallback(other) for other in others], self._runtime
            )
        return self._providers[first, others]

    def register(self, provider: Provider) -> None:
        self._registered[provider.info.id] = provider

    def ids(self) -> list[str]:
        return sorted({*self._runtime.accounts.vendors, *self._registered})

    def _fallback(self, spec: str) -> Model:
        """A spec that could never answer is refused now, not in the middle of an outage."""
        model = self._model(spec)
        if isinstance(model, VendorModel) and not model.info.default_model:
            raise ConfigError(
                f"the fallback {spec!r} has no default model; name one: '{spec}/MODEL'"
            )
        return model

    def _model(self, spec: str) -> Model:
        vendor, name = split_spec(spec)
        registered = self._registered.get(vendor)
        if (key := (spec, id(registered))) in self._models:
            return self._models[key]
        if registered is not None:
            self._models[key] = RegisteredModel(registered, name, self._runtime)
        elif record := self._runtime.accounts.vendors.get(vendor):
            self._models[key] = VendorModel(record, name, self._runtime)
        else:
            raise ConfigError(
                f"unknown vendor {vendor!r}{suggestion(vendor, self.ids())}; a spec is "
                f"'vendor' or 'vendor/model', and the vendors are {', '.join(self.ids())}"
            )
        return self._models[key]
