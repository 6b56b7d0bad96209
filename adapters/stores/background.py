"""Keeps a store that is slow or down from failing or holding up a model call.

Work joins a backlog, which a few workers carry out whatever becomes of the caller. Updates of one
session that have piled up go in one transaction. A caller waits for an update briefly, and not at
all during an outage.

A long backlog or a busy event loop is no outage. The store is judged only by how long it takes
over work that it was given: an outage starts when that is slow or fails, and ends when it is quick.
"""

import asyncio
import math
from collections.abc import Callable
from copy import copy
from typing import Any, TypeVar

from cachetools import LRUCache

from warmwire.adapters.stores import unshare
from warmwire.adapters.stores.backlog import Backlog, Job
from warmwire.domain.cache.state import Session, UnreadableState
from warmwire.domain.events import StoreUnavailable
from warmwire.domain.text import one_line
from warmwire.ports.events import EventSink
from warmwire.ports.sessions import SharedStore, StoreError

T = TypeVar("T")

_GIVE_UP_AFTER = 5.0
_CLOSING_WAIT = 1.0
_LONGEST_BACKLOG = 100_000
_LONGEST_BACKLOG_IN_AN_OUTAGE = 10_000
# Waits are counted in ticks, so that a stretch in which the loop was blocked counts as one tick.
_WORKER_TICK = 0.01
_CALLER_TICK = 0.05
_TICKS_IN_LINE = 5


class BackgroundStore:
    """A shared store behind a backlog. `patience` is how long a caller waits for an update."""

    def __init__(self, store: SharedStore, patience: float, events: EventSink) -> None:
        self._store = store
        self._patience = patience
        self._events = events
        self._backlog = Backlog()
        self._workers: set[asyncio.Task[None]] = set()
        self._missed: LRUCache[str, bool] = LRUCache(_LONGEST_BACKLOG_IN_AN_OUTAGE)
        self._answers = 0
        self._down = self._met_unreadable = self._closed = False

    async def read(self, session_id: str) -> Session:
        session: Session = await self._see_through(session_id, Job("read"))
        return session

    async def update(self, session_id: str, change: Callable[[Session], T]) -> T:
        outcome: asyncio.Future[T] = self._submit(session_id, Job("update", change))
        try:
            if await _wait(outcome, self._patience, _CALLER_TICK, unless=lambda: self._down):
                return outcome.result()
            raise _unavailable(f"no answer within {self._patience:g} s")
        finally:
            outcome.cancel()

    async def delete(self, session_id: str) -> None:
        await self._see_through(session_id, Job("delete"))

    async def aclose(self) -> None:
        """Finish the backlog, for as long as the store keeps answering."""
        try:
            while busy := [worker for worker in self._workers if not worker.done()]:
                if not await self._wait_in_line(busy[0], _CLOSING_WAIT):
                    break
        finally:
            self._closed = True
            stopping = [worker for worker in self._workers if worker.cancel()]
            await asyncio.gather(*stopping, return_exceptions=True)
            while taken := self._backlog.take():
                self._fail(*taken, _unavailable("the client is closed"))
                self._backlog.finish(taken[0])
            await self._store.aclose()

    def _submit(self, session_id: str, job: Job) -> asyncio.Future[Any]:
        if self._closed:
            raise _unavailable("the client is closed")
        longest = _LONGEST_BACKLOG_IN_AN_OUTAGE if self._down else _LONGEST_BACKLOG
        if self._backlog.size >= longest:
            self._fail(session_id, [job], self._outage("too much work is waiting for it"))
            return job.outcome
        self._backlog.add(session_id, job)
        self._workers = {worker for worker in self._workers if not worker.done()}
        if len(self._workers) < self._store.width:
            self._workers.add(asyncio.create_task(self._work()))
        return job.outcome

    async def _see_through(self, session_id: str, job: Job) -> Any:
        outcome = self._submit(session_id, job)
        try:
            if await self._wait_in_line(outcome, _GIVE_UP_AFTER):
                return outcome.result()
            raise self._outage(f"no answer within {_GIVE_UP_AFTER:g} s")
        finally:
            outcome.cancel()

    async def _wait_in_line(self, future: asyncio.Future[Any], silence: float) -> bool:
        """Whether `future` is done before the store goes `silence` seconds with no answer."""

        def moved_on() -> bool:
            return self._answers > seen

        while True:
            seen = self._answers
            if (
                await _wait(future, silence, silence / _TICKS_IN_LINE, unless=moved_on)
                or not moved_on()
            ):
                return future.done()

    async def _work(self) -> None:
        while taken := self._backlog.take():
            session_id, jobs = taken
            try:
                outcomes = await self._watch(asyncio.create_task(self._run(session_id, jobs)))
            except asyncio.CancelledError:
                self._fail(session_id, jobs, _unavailable("the client is closed"))
                raise
            except Exception as error:
                self._fail(session_id, jobs, self._reported(error))
            else:
                for job, outcome in zip(jobs, outcomes, strict=True):
                    if not job.outcome.done():
                        job.outcome.set_result(outcome)
            finally:
                self._backlog.finish(session_id)

    async def _watch(self, work: asyncio.Task[T]) -> T:
        """What `work` gives. How long it takes starts or ends an outage."""
        brief = min(self._patience, _GIVE_UP_AFTER)
        try:
            if not (quick := await _wait(work, brief, _WORKER_TICK)):
                self._outage(f"no answer within {brief:g} s")
                if not await _wait(work, _GIVE_UP_AFTER - brief, _WORKER_TICK):
                    raise _unavailable(f"no answer within {_GIVE_UP_AFTER:g} s")
            outcome = work.result()
            self._answers += 1
            if quick:
                self._down = False
            return outcome
        finally:
            if work.cancel():
                await asyncio.gather(work, return_exceptions=True)

    async def _run(self, session_id: str, jobs: list[Job]) -> list[Any]:
        if jobs[0].kind == "read":
            session = await self._store.read(session_id)
            return [unshare(copy(session)) for _ in jobs]
        if jobs[0].kind == "delete":
            await self._store.delete(session_id)
            return [None for _ in jobs]
        missed = self._missed.pop(session_id, False)

        def change_all(session: Session) -> list[Any]:
            if missed:
                # Judging against state that missed an update would raise false alarms.
                session.baselines.clear()
            return [job.change(unshare(session)) for job in jobs if job.change]

        return await self._store.update(session_id, change_all)

    def _fail(self, session_id: str, jobs: list[Job], error: StoreError) -> None:
        for job in jobs:
            if job.kind == "update":
                self._missed[session_id] = True
            if not job.outcome.done():
                job.outcome.set_exception(StoreError(*error.args))
                job.outcome.exception()  # Its caller may have just left, and that is no fault.

    def _reported(self, error: Exception) -> StoreError:
        if isinstance(error, StoreError):
            return error
        if not isinstance(error, UnreadableState):
            return self._outage(one_line(f"{type(error).__name__}: {error}", 200))
        if not self._met_unreadable:
            self._met_unreadable = True
            self._events(StoreUnavailable(reason=f"for one session only: {error}"))
        return StoreError(str(error))

    def _outage(self, reason: str) -> StoreError:
        if not self._down:
            self._down = True
            self._events(StoreUnavailable(reason=reason))
        return _unavailable(reason)


def _unavailable(reason: str) -> StoreError:
    return StoreError(f"the session store is unavailable: {reason}")


async def _wait(
    future: asyncio.Future[Any], seconds: float, tick: float, unless: Callable[[], bool] = bool
) -> bool:
    """Whether `future` is done within `seconds`. The wait ends early once `unless()` holds."""
    ticks = math.ceil(seconds / tick)
    for _ in range(ticks):
        if future.done() or unless():
            break
        await asyncio.wait([future], timeout=seconds / ticks)
    return future.done()
