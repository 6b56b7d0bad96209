"""Runs the ledger against the session store, around each request, and reports what it finds."""

import asyncio
import itertools
import json
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from cachetools import TTLCache

from warmwire.adapters.codec.request import Encoded
from warmwire.domain.cache import ledger
from warmwire.domain.cache.baselines import look_ahead
from warmwire.domain.cache.comparison import Comparison
from warmwire.domain.cache.foresight import forecast
from warmwire.domain.cache.ledger import NO_STORE
from warmwire.domain.cache.report import CacheReport, Forecast
from warmwire.domain.cache.send import Ending, Send
from warmwire.domain.cache.state import Baseline, Invalidation, Session
from warmwire.domain.cache.verdict import unjudged
from warmwire.domain.events import CacheMiss, cold_cache
from warmwire.domain.text import printable
from warmwire.ports.clock import Clock
from warmwire.ports.events import EventSink
from warmwire.ports.sessions import SessionStore, StoreError

T = TypeVar("T")

NO_SESSION = "the request has no session_id"
_RECENT_BYTES = 32 << 20
_RECENT_SECONDS = 3600
_SEGMENT_OVERHEAD = 400


class SessionState:
    """What a client knows of all its tenants' sessions. A call waits `patience` for the store."""

    def __init__(
        self, store: SessionStore, clock: Clock, events: EventSink, *, debug: bool, patience: float
    ) -> None:
        self.store, self.clock, self.events = store, clock, events
        self.debug, self.patience = debug, patience
        self.running: set[str] = set()
        # Each session's last good request, for excerpts. Prompt text is never put in the store.
        self.recent: TTLCache[str, Send] = TTLCache(
            _RECENT_BYTES, _RECENT_SECONDS, timer=clock.now, getsizeof=_size
        )
        self._worker = os.urandom(6).hex()
        self._numbers = itertools.count()

    @property
    def id_prefix(self) -> str:
        # The process id tells apart workers that were forked from one parent.
        return f"{self._worker}-{os.getpid()}-"

    def sent_now(self, send: Send, *, keep_warm: bool = False) -> Send:
        id = f"{self.id_prefix}{next(self._numbers)}"
        return replace(send, id=id, sent_at=self.clock.now(), keep_warm=keep_warm)


class CacheTracker:
    """One tenant's sessions."""

    def __init__(self, state: SessionState, tenant: str | None) -> None:
        self.state = state
        self._tenant = tenant

    def key_of(self, session_id: str) -> str:
        """The session's name in the store. No choice of ids gives two owners the same one."""
        if self._tenant is None and not session_id.startswith("\0"):
            return session_id
        return "\0" + json.dumps([self._tenant, session_id])

    async def forecast(self, encoded: Encoded) -> tuple[Forecast, Baseline | None]:
        """What the cache should do for this request, and the baseline that says so."""
        session_id = encoded.ask.request.session_id
        if not session_id or encoded.send.mode == "off":
            return Forecast(reason="caching is off" if session_id else NO_SESSION), None
        try:
            session = await self.read_quickly(session_id)
        except StoreError:
            return Forecast(reason=NO_STORE), None
        last = self.state.recent.get(self.key_of(session_id))
        comparison = look_ahead(session, self.state.sent_now(encoded.send), last)
        return forecast(comparison), comparison.baseline

    async def warm_stand_in(self, session_id: str | None, first: str) -> str | None:
        """The fallback for `first` that the session is warm on, if any."""
        if not session_id:
            return None
        now = self.state.clock.now()
        # Unlike a read, an update does not wait for a store that is down.
        return await self.update(session_id, lambda session: session.warm_stand_in(first, now))

    async def baseline(self, session_id: str, target: str) -> Baseline | None:
        return await self.update(session_id, lambda session: session.baselines.get(target))

    async def count(self, session_id: str | None, ending: Ending) -> None:
        if session_id:
            await self.update(session_id, lambda session: ledger.count(session, ending))

    async def read_quickly(self, session_id: str) -> Session:
        """A session's state, without keeping the agent waiting for a slow store."""
        try:
            async with asyncio.timeout(self.state.patience):
                return await self.state.store.read(self.key_of(session_id))
        except TimeoutError:
            raise StoreError(NO_STORE) from None

    async def update(self, session_id: str, change: Callable[[Session], T]) -> T | None:
        """What `change` gave, or `None` in an outage, which the store has reported itself."""
        try:
            return await self.state.store.update(self.key_of(session_id), change)
        except StoreError:
            return None


class TrackedSend:
    """One request in the ledger, from its `begin` to its `end`."""

    def __init__(self, tracker: CacheTracker, encoded: Encoded, keep_warm: bool) -> None:
        self._tracker = tracker
        self._vendor = encoded.ask.target.vendor.id
        self._session_id = encoded.ask.request.session_id or ""
        self._key = tracker.key_of(self._session_id)
        self._send = send = tracker.state.sent_now(encoded.send, keep_warm=keep_warm)
        if tracker.state.debug and not send.refresh:
            lines = (f"warmwire cache {send.target} {part!r}\n" for part in send.segments)
            sys.stderr.write(printable("".join(lines)))
        # A slow store fills this in late, but before it takes the request's end.
        self._comparison: Comparison | None = None

    @property
    def warm_bytes(self) -> int:
        """How much of the request its session is known to have cached already."""
        seen = self._comparison
        is_warm = seen and not (seen.change or seen.expired)
        return seen.baseline.fingerprint.size if is_warm and seen and seen.baseline else 0

    async def begin(self) -> tuple[Invalidation, ...]:
        """Gives the journal entries that explain this request."""
        tracker, session_id = self._tracker, self._session_id
        if not session_id or self._send.refresh:
            return ()
        last = tracker.state.recent.get(self._key)

        def begin(session: Session) -> None:
            # This process knows which of its own calls have ended, even if the store missed it.
            for send_id in session.in_flight.keys() - tracker.state.running:
                if send_id.startswith(tracker.state.id_prefix):
                    del session.in_flight[send_id]
            self._comparison = ledger.begin(session, self._send, last)

        tracker.state.running.add(self._send.id)
        await tracker.update(session_id, begin)
        if cold := cold_cache(self._vendor, session_id, self._comparison):
            tracker.state.events(cold)
        return tuple(self._comparison.declared) if self._comparison else ()

    async def end(self, ending: Ending) -> CacheReport | None:
        """Gives the verdict, if the request was a call that succeeded."""
        tracker, session_id, send = self._tracker, self._session_id, self._send
        if not session_id:
            return unjudged(NO_SESSION, ending.usage)
        tracker.state.running.discard(send.id)
        report = await tracker.update(
            session_id, lambda session: ledger.end(session, send, self._comparison, ending)
        )
        if ending.status != "done" or send.refresh:
            return None
        with suppress(ValueError):  # Too large to keep, so the next miss has no excerpt.
            tracker.state.recent[self._key] = send
        if report and report.status == "miss":
            miss = CacheMiss(provider=self._vendor, session_id=session_id, report=report)
            tracker.state.events(miss)
        return report or unjudged(NO_STORE, ending.usage)


def _size(send: Send) -> int:
    return send.fingerprint.size + _SEGMENT_OVERHEAD * len(send.segments)
