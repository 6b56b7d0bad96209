from contextlib import suppress

from warmwire.adapters.sessions.watcher import Watcher
from warmwire.domain.cache import journal
from warmwire.domain.cache.summary import SessionSummary, summarize
from warmwire.ports.clock import Clock
from warmwire.ports.sessions import StoreError


class Sessions:
    """What an application can tell and ask the layer about a conversation's cache."""

    def __init__(self, watcher: Watcher, clock: Clock) -> None:
        self._watcher = watcher
        self._clock = clock

    async def record_invalidation(self, session_id: str, source: str, detail: str = "") -> None:
        """Declare that requests in the next 60 s change the prefix on purpose."""
        now = self._clock.now()
        # The store has reported its outage, and an agent loop must not stop for it.
        with suppress(StoreError):
            await self._watcher.store.update(
                session_id, lambda session: journal.record(session, source, detail, now)
            )

    async def compacted(self, session_id: str) -> None:
        """Declare that the history was rewritten, however long the next request takes to come."""
        now = self._clock.now()
        with suppress(StoreError):
            await self._watcher.store.update(
                session_id, lambda session: journal.compacted(session, now)
            )

    async def summary(self, session_id: str) -> SessionSummary:
        return summarize(await self._watcher.store.read(session_id))

    async def forget(self, session_id: str) -> None:
        await self._watcher.forget(session_id)
