from collections.abc import Sequence

from warmwire.adapters.catalog.catalog import Catalog
from warmwire.adapters.providers.calls import Calls
from warmwire.adapters.providers.managed import ManagedProvider
from warmwire.adapters.providers.registered import RegisteredProvider
from warmwire.adapters.providers.registry import Registry
from warmwire.adapters.sessions.sessions import Sessions
from warmwire.ports.provider import ProviderRegistry


class Client:
    """What `connect` yields."""

    def __init__(
        self,
        registry: ProviderRegistry,
        catalog: Catalog,
        sessions: Sessions,
        calls: Calls,
    ) -> None:
        self.registry = registry
        self.catalog = catalog
        self.sessions = sessions
        self._calls = calls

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
            self._calls,
        )
