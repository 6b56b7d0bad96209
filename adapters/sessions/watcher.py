"""Runs the cache rules around each call, against the store."""

import asyncio
import itertools
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypeVar

from cachetools import TTLCache

from warmwire.adapters.encoding.encoder import Encoded
from warmwire.domain.cache import ledger
from warmwire.domain.cache.fingerprint import Fingerprint, Segment, excerpt, fingerprint
from warmwire.domain.cache.report import CacheReport, Forecast
from warmwire.domain.cache.state import Session
from warmwire.domain.cache.verdict import Outlook, forecast, unjudged
from warmwire.domain.events import CacheMiss, ColdCache
from warmwire.domain.result import Result
from warmwire.domain.text import printable
from warmwire.ports.clock import Clock
from warmwire.ports.events import EventSink
from warmwire.ports.sessions import SessionStore, StoreError

T = TypeVar("T")

NO_SESSION = "the request has no session_id"
_NO_STORE = "the session store was unavailable"
_RECENT_BYTES = 32 << 20
_RECENT_SECONDS = 3600
_SEGMENT_OVERHEAD = 400

_Sent = tuple[Fingerprint, Sequence[Segment]]


@dataclass(slots=True)
class Watch:
    """One call under watch. A slow store fills in the outlook late, but before the call ends."""

    session_id: str
    call: ledger.Call
    outlook: Outlook | None = None
    answered: bool = False


class Watcher:
    def __init__(
        self,
        store: SessionStore,
        clock: Clock,
        events: EventSink,
        *,
        debug: bool = False,
        patience: float | None = None,
    ) -> None:
        self.store = store
        self._patience = patience
        self._clock = clock
        self._events = events
        self._debug = debug
        self._worker = os.urandom(6).hex()
        self._numbers = itertools.count()
        self._running: set[str] = set()
        # Prompt text, for excerpts. It stays in this process and is never stored.
        self._recent: TTLCache[str, _Sent] = TTLCache(
            _RECENT_BYTES, _RECENT_SECONDS, timer=clock.now, getsizeof=_size
        )

    def call(self, encoded: Encoded) -> ledger.Call:
        target, prices = encoded.target, encoded.target.prices
        return ledger.Call(
            id=f"{self._prefix}{next(self._numbers)}",
            target=str(target),
            sent_at=self._clock.now(),
            segments=encoded.segments,
            fingerprint=fingerprint(encoded.segments),
            mode=encoded.cache,
            marked=bool(encoded.markers),
            rules=target.vendor.cache,
            # With no price for a read, nobody knows what a hit saves or a miss loses.
            prices=prices if prices and prices.cache_read is not None else None,
            refresh_tokens=encoded.refresh_tokens,
        )

    def show_segments(self, encoded: Encoded) -> None:
        if self._debug:
            lines = (f"warmwire cache {encoded.target} {part!r}\n" for part in encoded.segments)
            sys.stderr.write(printable("".join(lines)))

    async def forecast(self, encoded: Encoded) -> Forecast:
        session_id = encoded.request.session_id
        if not session_id or encoded.cache == "off":
            return Forecast(reason="caching is off" if session_id else NO_SESSION)
        try:
            session = await self.glance(session_id)
        except StoreError:
            return Forecast(reason=_NO_STORE)
        call = self.call(encoded)
        return forecast(self._with_excerpt(session_id, call, ledger.look_ahead(session, call)))

    async def glance(self, session_id: str) -> Session:
        """A read that does not keep the agent waiting for a slow store."""
        try:
            async with asyncio.timeout(self._patience):
                return await self.store.read(session_id)
        except TimeoutError:
            raise StoreError(_NO_STORE) from None

    async def begin(self, watch: Watch, provider: str) -> None:
        session_id, call = watch.session_id, watch.call

        def start(session: Session) -> Outlook:
            # This process knows which of its own calls have ended, even if the store missed it.
            for call_id in session.in_flight.keys() - self._running:
                if call_id.startswith(self._prefix):
                    del session.in_flight[call_id]
            watch.outlook = ledger.begin(session, call)
            return watch.outlook

        self._running.add(call.id)
        if (outlook := await self._update(session_id, start)) is None:
            return
        watch.outlook = self._with_excerpt(session_id, call, outlook)
        if outlook.expired and (baseline := outlook.baseline) and baseline.tokens:
            self._events(
                ColdCache(
                    provider=provider,
                    session_id=session_id,
                    gap=outlook.gap,
                    lifetime=baseline.lifetime or 0,
                    tokens=baseline.tokens,
                )
            )

    async def finish(self, watch: Watch, result: Result) -> CacheReport:
        session_id, call = watch.session_id, watch.call
        self._running.discard(call.id)
        report = await self._update(
            session_id, lambda s: ledger.finish(s, call, watch.outlook, result)
        )
        with suppress(ValueError):  # Too large to keep, so the next miss has no excerpt.
            self._recent[session_id] = (call.fingerprint, call.segments)
        if report and report.status == "miss":
            self._events(CacheMiss(provider=result.provider, session_id=session_id, report=report))
        return report or unjudged(_NO_STORE, result.usage)

    async def abandon(self, watch: Watch, partial: Result | None) -> None:
        call, answered = watch.call, watch.answered or partial is not None
        if call.id in self._running:
            self._running.discard(call.id)
            await self._update(
                watch.session_id,
                lambda session: ledger.abandon(
                    session, call, watch.outlook, partial, answered=answered
                ),
            )

    async def refreshed(self, session_id: str, call: ledger.Call, result: Result) -> None:
        await self._update(session_id, lambda session: ledger.refreshed(session, call, result))

    async def forget(self, session_id: str) -> None:
        self._recent.pop(session_id, None)
        await self.store.delete(session_id)

    @property
    def _prefix(self) -> str:
        # The process id tells apart workers that were forked from one parent.
        return f"{self._worker}-{os.getpid()}-"

    async def _update(self, session_id: str, change: Callable[[Session], T]) -> T | None:
        try:
            return await self.store.update(session_id, change)
        except StoreError:
            return None

    def _with_excerpt(self, session_id: str, call: ledger.Call, outlook: Outlook) -> Outlook:
        if not (outlook.baseline and outlook.change and outlook.change.kind == "changed"):
            return outlook
        sent, segments = self._recent.get(session_id, (None, ()))
        if sent != outlook.baseline.fingerprint:
            return outlook
        return replace(outlook, excerpt=excerpt(outlook.change, segments, call.segments))


def _size(sent: _Sent) -> int:
    return sum([len(segment.data) for segment in sent[1]]) + _SEGMENT_OVERHEAD * len(sent[1])
