from collections.abc import Callable
from typing import TypeVar

from cachetools import TTLCache

from warmwire.adapters.stores import KEPT_FOR, apply, key_for
from warmwire.domain.cache.state import Session, load_session
from warmwire.ports.clock import Clock

T = TypeVar("T")

MAX_SESSIONS = 10_000
MAX_BYTES = 64 << 20


class MemoryStore:
    """Bounded by count, bytes and age. The least recently used session goes first."""

    def __init__(self, clock: Clock) -> None:
        # Charging each session at least its share of the bytes bounds their number too.
        self._sessions: TTLCache[str, bytes] = TTLCache(
            MAX_BYTES,
            KEPT_FOR,
            timer=clock.now,
            getsizeof=lambda stored: min(max(len(stored), MAX_BYTES // MAX_SESSIONS), MAX_BYTES),
        )

    async def read(self, session_id: str) -> Session:
        return load_session(self._sessions.get(key_for(session_id)))

    async def update(self, session_id: str, change: Callable[[Session], T]) -> T:
        key = key_for(session_id)
        self._sessions[key], outcome = apply(change, self._sessions.get(key))
        return outcome

    async def delete(self, session_id: str) -> None:
        self._sessions.pop(key_for(session_id), None)

    async def aclose(self) -> None:
        self._sessions.clear()
