"""Turns a spec such as `anthropic/claude-sonnet-5` into a provider, with its fallbacks."""

from collections.abc import Sequence

from warmwire.adapters.calls.account import Accounts
from warmwire.adapters.calls.attempt import VendorModel
from warmwire.adapters.calls.provider import ManagedProvider, Model
from warmwire.adapters.calls.registered import RegisteredModel
from warmwire.adapters.calls.runtime import Runtime
from warmwire.adapters.codec.target import split_spec
from warmwire.domain.errors import ConfigError
from warmwire.domain.text import suggestion
from warmwire.ports.provider import Provider


class Registry:
    """The live `ProviderRegistry`: the known vendors, and the providers that were registered."""

    def __init__(
        self,
        accounts: Accounts,
        runtime: Runtime,
        default_spec: str,
        default_fallback: Sequence[str],
    ) -> None:
        self._accounts = accounts
        self._runtime = runtime
        self._default_spec = default_spec
        self._default_fallback = tuple(default_fallback)
        self._registered: dict[str, Provider] = {}
        self._models: dict[str, Model] = {}
        self._providers: dict[tuple[str, tuple[str, ...]], ManagedProvider] = {}

    def get(
        self, spec: str | None = None, *, fallback: Sequence[str] | None = None
    ) -> ManagedProvider:
        spec = spec or self._default_spec
        if fallback is None:
            vendor = self._accounts.vendors.get(split_spec(spec)[0])
            own = vendor.fallback if vendor else None
            fallback = self._default_fallback if own is None else own
        others = tuple(other for other in fallback if other != spec)
        if (spec, others) not in self._providers:
            # Fallbacks are looked up for each call, so they may be registered later.
            self._providers[spec, others] = ManagedProvider(
                self._model(spec), lambda: [self._fallback(o) for o in others], self._runtime
            )
        return self._providers[spec, others]

    def register(self, provider: Provider) -> None:
        replaced = provider.info.id
        self._registered[replaced] = provider
        self._models = {s: m for s, m in self._models.items() if m.info.id != replaced}
        self._providers = {s: p for s, p in self._providers.items() if p.info.id != replaced}

    def ids(self) -> list[str]:
        return sorted({*self._accounts.vendors, *self._registered})

    def _fallback(self, spec: str) -> Model:
        """A spec that could never answer is refused now, not in the middle of an outage."""
        model = self._model(spec)
        if isinstance(model, VendorModel) and not model.info.default_model:
            raise ConfigError(
                f"the fallback {spec!r} has no default model; name one: '{spec}/MODEL'"
            )
        return model

    def _model(self, spec: str) -> Model:
        if spec not in self._models:
            vendor, name = split_spec(spec)
            if vendor in self._registered:
                self._models[spec] = RegisteredModel(self._registered[vendor], name)
            elif vendor in self._accounts.vendors:
                record = self._accounts.vendors[vendor]
                self._models[spec] = VendorModel(record, name, self._accounts, self._runtime)
            else:
                raise ConfigError(
                    f"unknown vendor {vendor!r}{suggestion(vendor, self.ids())}; a spec is "
                    f"'vendor' or 'vendor/model', and the vendors are {', '.join(self.ids())}"
                )
        return self._models[spec]
