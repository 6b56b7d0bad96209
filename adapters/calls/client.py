from collections.abc import Sequence

from warmwire.adapters.calls.catalog import Catalog
from warmwire.adapters.calls.provider import ManagedProvider
from warmwire.adapters.calls.registered import RegisteredModel
from warmwire.adapters.calls.registry import Registry
from warmwire.adapters.calls.runtime import Runtime
from warmwire.domain.cache import journal
from warmwire.domain.cache.summary import SessionSummary, summarize
from warmwire.ports.provider import ProviderRegistry


class Client:
    """An application's handle on warmwire: its providers, model facts and sessions."""

    def __init__(self, registry: ProviderRegistry, catalog: Catalog, runtime: Runtime) -> None:
        self.registry = registry
        self.catalog = catalog
        self.sessions = Sessions(runtime)
        self._runtime = runtime

    def provider(
        self, spec: str | None = None, *, fallback: Sequence[str] | None = None
    ) -> ManagedProvider:
        """The provider for `vendor` or `vendor/model`. `fallback` replaces the configured list."""
        registry = self.registry
        specs = [fallback] if isinstance(fallback, str) else fallback
        if isinstance(registry, Registry):
            return registry.get(spec, fallback=specs)
        return ManagedProvider(
            RegisteredModel(registry.get(spec)),
            lambda: [RegisteredModel(registry.get(other)) for other in specs or ()],
            self._runtime,
        )


class Sessions:
    """What an application can tell and ask warmwire about a conversation's cache."""

    def __init__(self, runtime: Runtime) -> None:
        self._tracker = runtime.tracker
        self._clock = runtime.clock

    async def record_invalidation(self, session_id: str, source: str, detail: str = "") -> None:
        """Declare that requests in the next 60 s change the prefix on purpose."""
        now = self._clock.now()
        await self._tracker.update(session_id, lambda s: journal.record(s, source, detail, now))

    async def compacted(self, session_id: str) -> None:
        """Declare that the history was rewritten, however long the next request takes to come."""
        now = self._clock.now()
        await self._tracker.update(session_id, lambda session: journal.compacted(session, now))

    async def summary(self, session_id: str) -> SessionSummary:
        """The conversation's totals so far. Raises `StoreError` if the store is down."""
        return summarize(await self._tracker.store.read(session_id))

    async def forget(self, session_id: str) -> None:
        """Drop all that is known of the conversation, its totals included."""
        self._tracker.recent.pop(session_id, None)
        await self._tracker.store.delete(session_id)
