from collections.abc import Callable, Mapping, Sequence

from warmwire.adapters.providers.calls import Calls
from warmwire.adapters.providers.managed import ManagedProvider
from warmwire.adapters.providers.registered import RegisteredProvider
from warmwire.adapters.vendors.record import Vendor
from warmwire.domain.errors import ConfigError
from warmwire.domain.text import suggestion
from warmwire.ports.provider import Provider, StreamingProvider


def split_spec(spec: str) -> tuple[str, str | None]:
    vendor, _, model = spec.strip().partition("/")
    return vendor, model or None


class Registry:
    def __init__(
        self,
        vendors: Mapping[str, Vendor],
        build: Callable[[str, str | None], StreamingProvider],
        calls: Calls,
        *,
        default_spec: str,
        default_fallback: Sequence[str],
    ) -> None:
        """`build` makes the single-attempt provider for a vendor's id and a model."""
        self._vendors = vendors
        self._build = build
        self._calls = calls
        self._default_spec = default_spec
        self._default_fallback = tuple(default_fallback)
        self._registered: dict[str, Provider] = {}
        self._single: dict[str, StreamingProvider] = {}
        self._managed: dict[tuple[str, tuple[str, ...]], ManagedProvider] = {}

    def get(
        self, spec: str | None = None, *, fallback: Sequence[str] | None = None
    ) -> ManagedProvider:
        spec = spec or self._default_spec
        if fallback is None:
            vendor = self._vendors.get(split_spec(spec)[0])
            own = vendor.fallback if vendor else None
            fallback = self._default_fallback if own is None else own
        others = tuple(other for other in fallback if other != spec)
        if (spec, others) not in self._managed:
            # Fallbacks are looked up for each call, so they may be registered later.
            self._managed[spec, others] = ManagedProvider(
                self._single_attempt(spec),
                lambda: [self._fallback(other) for other in others],
                self._calls,
            )
        return self._managed[spec, others]

    def register(self, provider: Provider) -> None:
        replaced = provider.info.id
        self._registered[replaced] = provider
        self._single = {s: p for s, p in self._single.items() if p.info.id != replaced}
        self._managed = {s: p for s, p in self._managed.items() if p.info.id != replaced}

    def ids(self) -> list[str]:
        return sorted({*self._vendors, *self._registered})

    def _fallback(self, spec: str) -> StreamingProvider:
        """A spec that could never answer is refused now, not in the middle of an outage."""
        provider = self._single_attempt(spec)
        if provider.info.id not in self._registered and not provider.info.default_model:
            raise ConfigError(
                f"the fallback {spec!r} has no default model; name one: '{spec}/MODEL'"
            )
        return provider

    def _single_attempt(self, spec: str) -> StreamingProvider:
        if spec not in self._single:
            vendor, model = split_spec(spec)
            if vendor in self._registered:
                self._single[spec] = RegisteredProvider(self._registered[vendor], model)
            elif vendor in self._vendors:
                self._single[spec] = self._build(vendor, model)
            else:
                raise ConfigError(
                    f"unknown vendor {vendor!r}{suggestion(vendor, self.ids())}; a spec is "
                    f"'vendor' or 'vendor/model', and the vendors are {', '.join(self.ids())}"
                )
        return self._single[spec]
