from collections.abc import Sequence

from warmwire.adapters.catalog.catalog import Catalog
from warmwire.adapters.providers.managed import ManagedProvider
from warmwire.adapters.providers.recovering import Recovery
from warmwire.adapters.providers.registered import RegisteredProvider
from warmwire.adapters.providers.registry import Registry
from warmwire.adapters.sessions.sessions import Sessions
from warmwire.ports.provider import ProviderRegistry
from warmwire.ports.tracer import Tracer


class Client:
    """What `connect` yields."""

    def __init__(
        self,
        registry: ProviderRegistry,
        catalog: Catalog,
        sessions: Sessions,
        recovery: Recovery,
        tracer: Tracer,
    ) -> None:
        self.registry = registry
        self.catalog = catalog
        self.sessions = sessions
        self._recovery = recovery
        self._tracer = tracer

    def provider(
        self, spec: str | None = None, *, fallback: Sequence[str] | None = None
    ) -> ManagedProvider:
        """`spec` is `vendor` or `vendor/model`. `fallback` replaces the configured list."""
        registry = self.registry
        specs = [fallback] if isinstance(fallback, str) else fallback
        if isinstance(registry, Registry):
            return registry.get(spec, fallback=specs)
        return ManagedProvider(
            RegisteredProvider(registry.get(spec)),
            lambda: [RegisteredProvider(registry.get(other)) for other in specs or ()],
            self._recovery,
            self._tracer,
        )
