"""Keeps a store that is slow or down from failing or holding up a model call.

Work runs in the background, in order for each session. A caller waits for an update briefly, and
not at all during an outage, which ends with the first piece of work that is quick again.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from cachetools import LRUCache

from warmwire.domain.cache.state import Session, UnreadableState
from warmwire.domain.events import StoreUnavailable
from warmwire.domain.text import one_line
from warmwire.ports.events import EventSink
from warmwire.ports.sessions import SessionStore, StoreError

T = TypeVar("T")

_GIVE_UP_AFTER = 5.0
_CLOSING_WAIT = 1.0
_LONGEST_BACKLOG = 10_000


class BackgroundStore:
    def __init__(self, store: SessionStore, patience: float, events: EventSink) -> None:
        self._store = store
        self._patience = patience
        self._events = events
        self._down = self._met_unreadable = False
        self._missed: LRUCache[str, bool] = LRUCache(_LONGEST_BACKLOG)
        self._backlog: set[asyncio.Task[Any]] = set()
        self._latest: dict[str, asyncio.Task[Any]] = {}

    async def read(self, session_id: str) -> Session:
        return await asyncio.shield(self._start(session_id, lambda: self._store.read(session_id)))

    async def update(self, session_id: str, change: Callable[[Session], T]) -> T:
        task = self._start(session_id, lambda: self._update(session_id, change))
        if not self._down:
            await asyncio.wait([task], timeout=self._patience)
        if not task.done():
            raise self._outage(f"no answer within {self._patience:g} s")
        return task.result()

    async def delete(self, session_id: str) -> None:
        await asyncio.shield(self._start(session_id, lambda: self._store.delete(session_id)))

    async def aclose(self) -> None:
        if self._backlog:
            _, late = await asyncio.wait(self._backlog, timeout=_CLOSING_WAIT)
            for task in late:
                task.cancel()
            await asyncio.gather(*late, return_exceptions=True)
        await self._store.aclose()

    async def _update(self, session_id: str, change: Callable[[Session], T]) -> T:
        def after_a_gap(session: Session) -> T:
            # Judging against state that missed an update would raise false alarms.
            session.baselines.clear()
            return change(session)

        missed = session_id in self._missed
        self._missed[session_id] = True
        outcome = await self._store.update(session_id, after_a_gap if missed else change)
        self._missed.pop(session_id, None)
        return outcome

    def _start(self, session_id: str, work: Callable[[], Awaitable[T]]) -> asyncio.Task[T]:
        if len(self._backlog) >= _LONGEST_BACKLOG:
            raise self._outage("too much work is waiting for it")

        def forget(task: asyncio.Task[T]) -> None:
            self._backlog.discard(task)
            if self._latest.get(session_id) is task:
                del self._latest[session_id]
            if not task.cancelled():
                task.exception()  # Already reported as an outage, if nobody waited for it.

        task = asyncio.create_task(self._run(work, self._latest.get(session_id)))
        task.add_done_callback(forget)
        self._backlog.add(task)
        self._latest[session_id] = task
        return task

    async def _run(self, work: Callable[[], Awaitable[T]], after: asyncio.Task[Any] | None) -> T:
        started = time.monotonic()
        try:
            async with asyncio.timeout(_GIVE_UP_AFTER):
                if after:
                    await asyncio.wait([after])
                outcome = await work()
        except UnreadableState as error:
            if not self._met_unreadable:
                self._met_unreadable = True
                self._events(StoreUnavailable(reason=f"for one session only: {error}"))
            raise StoreError(str(error)) from None
        except TimeoutError:
            raise self._outage(f"no answer within {_GIVE_UP_AFTER:g} s") from None
        except Exception as error:
            raise self._outage(one_line(f"{type(error).__name__}: {error}", 200)) from None
        if time.monotonic() - started < self._patience:
            self._down = False
        return outcome

    def _outage(self, reason: str) -> StoreError:
        if not self._down:
            self._down = True
            self._events(StoreUnavailable(reason=reason))
        return StoreError(f"the session store is unavailable: {reason}")
