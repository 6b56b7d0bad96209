"""The default store, which keeps sessions as objects in this process."""

from collections.abc import Callable
from copy import copy
from typing import TypeVar

from cachetools import TTLCache

from warmwire.adapters.stores import KEPT_FOR, key_for, unshare
from warmwire.domain.cache.fingerprint import Fingerprint
from warmwire.domain.cache.state import Session, dump_session, load_session
from warmwire.ports.clock import Clock

T = TypeVar("T")

MAX_SESSIONS = 10_000
MAX_BYTES = 64 << 20
MAX_PACKED_BYTES = 64 << 20

# About how many bytes CPython takes for each.
_NUMBER = 44
_NAMED_NUMBER = 160
_RECORD = 700
_CACHE_ENTRY = 400


class _Sessions(TTLCache[str, Session]):
    """The sessions in use. Of one that has to make room, the totals are kept `packed`."""

    def __init__(self, clock: Clock) -> None:
        super().__init__(MAX_BYTES, KEPT_FOR, timer=clock.now, getsizeof=_charge_for)
        self.packed: TTLCache[str, bytes] = TTLCache(
            MAX_PACKED_BYTES, KEPT_FOR, timer=clock.now, getsizeof=_charge_for_packed
        )

    def popitem(self) -> tuple[str, Session]:
        key, session = super().popitem()
        self.packed[key] = dump_session(Session(totals=session.totals))
        return key, session


class MemoryStore:
    """A store bounded by bytes and age. The least recently used session loses its hashes first,
    and its totals only much later.

    An update edits a copy, which then takes the session's place. So whatever an earlier read or
    update gave out stays as it was, and a change that raises leaves no trace.
    """

    def __init__(self, clock: Clock) -> None:
        self._sessions = _Sessions(clock)

    async def read(self, session_id: str) -> Session:
        return self._copy_of(key_for(session_id))

    async def update(self, session_id: str, change: Callable[[Session], T]) -> T:
        key = key_for(session_id)
        session = self._copy_of(key)
        outcome = change(session)
        self._sessions.packed.pop(key, None)
        self._sessions[key] = session
        return outcome

    async def delete(self, session_id: str) -> None:
        self._sessions.pop(key_for(session_id), None)
        self._sessions.packed.pop(key_for(session_id), None)

    async def aclose(self) -> None:
        self._sessions.clear()
        self._sessions.packed.clear()

    def _copy_of(self, key: str) -> Session:
        session = self._sessions.get(key)
        if session is None:
            return load_session(self._sessions.packed.get(key))
        return unshare(copy(session))


def _charge_for_packed(state: bytes) -> int:
    return min(_CACHE_ENTRY + len(state), MAX_PACKED_BYTES)


def _charge_for(session: Session) -> int:
    size = (
        _RECORD * (1 + len(session.journal) + len(session.baselines))
        + _NAMED_NUMBER * len(session.in_flight)
        + sum(_size_of(baseline.fingerprint) for baseline in session.baselines.values())
    )
    # Charging each session at least its share of the bytes bounds their number too.
    return min(max(size, MAX_BYTES // MAX_SESSIONS), MAX_BYTES)


def _size_of(fingerprint: Fingerprint) -> int:
    named = len(fingerprint.tools) + len(fingerprint.system) + len(fingerprint.settings)
    numbers = len(fingerprint.messages) + len(fingerprint.assistant_positions)
    return _NAMED_NUMBER * named + _NUMBER * numbers
