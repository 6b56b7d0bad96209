from collections.abc import Mapping, Sequence

from warmwire.adapters.calls.catalog import Catalog
from warmwire.adapters.calls.credentials import GivenKeys
from warmwire.adapters.calls.provider import ManagedProvider
from warmwire.adapters.calls.registry import Registry
from warmwire.adapters.calls.targets import Candidate
from warmwire.adapters.calls.tenant import Tenant
from warmwire.domain.cache import journal
from warmwire.domain.cache.state import Session
from warmwire.domain.cache.summary import SessionSummary, summarize
from warmwire.ports.keys import KeyStore
from warmwire.ports.provider import ProviderRegistry


class Client:
    """An application's handle on warmwire: its providers, model facts and sessions.

    Attributes:
        registry: A `ProviderRegistry`, where you can add a provider of your own.
        catalog: A `Catalog`.
        sessions: The `Sessions`.
    """

    def __init__(self, registry: ProviderRegistry, catalog: Catalog, tenant: Tenant) -> None:
        self.registry = registry
        self.catalog = catalog
        self.sessions = Sessions(tenant)
        self._tenant = tenant

    def provider(
        self, spec: str | None = None, *, fallback: Sequence[str] | None = None
    ) -> ManagedProvider:
        """The provider for `vendor` or `vendor/model`; by default, for the setting `model`.

        `fallback` replaces the configured list. The same arguments give the same object.
        """
        registry = self.registry
        specs = [fallback] if isinstance(fallback, str) else fallback
        if isinstance(registry, Registry):
            return registry.get(spec, fallback=specs)
        return ManagedProvider(
            self._tenant,
            Candidate(registry.get(spec), None),
            lambda: [Candidate(registry.get(other), None) for other in specs or ()],
        )

    def for_tenant(
        self, name: str, *, keys: Mapping[str, str] | KeyStore | None = None
    ) -> "Client":
        """A view of this client for one customer. It is cheap to make, and needs no closing.

        A tenant has its own sessions, mends and registered providers, and its name is on its
        `CallFinished` and `KeptWarm` events. `keys` maps vendors to keys, or is a `KeyStore`. With
        it, no key or cloud credential of the client's is ever used, and a vendor that it lacks
        raises `AuthError`. Only a registered provider's own credentials are beyond its reach.
        """
        if not (isinstance(name, str) and name):
            raise ValueError("a tenant's name must be a string that is not empty")
        if self._tenant.name is not None:
            raise ValueError("this is already a tenant's view; call for_tenant on the client")
        store = GivenKeys(keys) if isinstance(keys, Mapping) else keys
        if not (store is None or hasattr(store, "key")):
            raise TypeError("keys must be a mapping of vendor to key, or a KeyStore")
        registry = self.registry
        tenant = self._tenant.customer(name, store)
        if isinstance(registry, Registry):
            registry = registry.for_tenant(tenant)
        return Client(registry, self.catalog, tenant)


class Sessions:
    """What an application can tell and ask warmwire about a conversation's cache."""

    def __init__(self, tenant: Tenant) -> None:
        self._tracker = tenant.sessions
        self._clock = tenant.runtime.clock
        self._under_way = tenant.runtime.under_way
        self._memo = tenant.memo

    async def record_invalidation(self, session_id: str, source: str, detail: str = "") -> None:
        """Declare that requests in the next 60 s change the prefix on purpose.

        If such a call fails, its own change stays excused. The journal keeps the last 16
        declarations.
        """
        now = self._clock.now()
        await self._tracker.update(session_id, lambda s: journal.record(s, source, detail, now))

    async def compacted(self, session_id: str) -> None:
        """Declare that the history was rewritten, however long the next request takes to come."""
        now = self._clock.now()
        await self._tracker.update(session_id, lambda session: journal.compacted(session, now))

    async def summary(self, session_id: str, *others: str) -> SessionSummary:
        """The totals of a conversation, or of several, such as an agent's and its sub-agents'.

        Raises `StoreError` if the store is down.
        """
        whole, tracker = Session(), self._tracker
        for name in dict.fromkeys((session_id, *others)):
            session = await tracker.state.store.read(tracker.key_of(name))
            whole.totals += session.totals
            whole.journal += session.journal
        return summarize(whole)

    async def end(self, session_id: str) -> None:
        """Say that the conversation is over: keep-warm stops, in any worker, and totals stay."""

        def end(session: Session) -> None:
            session.ended = True

        self._under_way.end_pause(self._tracker.key_of(session_id))
        self._memo.forget(session_id)
        await self._tracker.update(session_id, end)

    async def forget(self, session_id: str) -> None:
        """Drop all that is known of the conversation, its totals included."""
        key = self._tracker.key_of(session_id)
        self._under_way.end_pause(key)
        self._memo.forget(session_id)
        self._tracker.state.recent.pop(key, None)
        await self._tracker.state.store.delete(key)
