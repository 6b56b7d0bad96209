"""Refreshes a cache entry in the background while the conversation is paused."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from decimal import Decimal

from warmwire.adapters.encoding.encoder import Encoded
from warmwire.adapters.providers.exchange import final_result
from warmwire.adapters.providers.wire import Wire
from warmwire.adapters.sessions.watcher import NO_SESSION, Watcher
from warmwire.domain.cache.refresh import RefreshPlan, Stop, plan_refreshes
from warmwire.domain.cache.state import Session
from warmwire.domain.errors import MalformedToolArgsError, ProviderError
from warmwire.domain.events import KeepWarmStopped, KeptWarm
from warmwire.domain.request import Request
from warmwire.domain.result import Delta, Result
from warmwire.ports.clock import Clock
from warmwire.ports.events import EventSink
from warmwire.ports.sessions import StoreError

# A refresh that is on its way is already paid for, so leaving waits this long to count it.
_LANDING_WAIT = 2.0


@dataclass(slots=True, kw_only=True)
class KeepWarmStatus:
    """How a pause is going. `stopped` is set if refreshing ended before the pause did."""

    refreshes: int = 0
    spent: Decimal = Decimal(0)
    stopped: KeepWarmStopped | None = None


class Warmer:
    def __init__(
        self, wire: Wire, watcher: Watcher, clock: Clock, events: EventSink, budget: Decimal
    ) -> None:
        self._wire = wire
        self._watcher = watcher
        self._clock = clock
        self._events = events
        self._budget = budget
        self._progress = KeepWarmStatus()
        self._sending = self._leaving = False

    @asynccontextmanager
    async def running(self, request: Request, model: str | None) -> AsyncIterator[KeepWarmStatus]:
        task = None
        try:
            if not request.session_id:
                raise Stop("unable", NO_SESSION)
            encoded = await self._wire.encode(request, model, stream=False, refresh=True)
            session = await self._watcher.glance(request.session_id)
            plan = plan_refreshes(session, self._watcher.call(encoded))
            plan.check_spending(Decimal(0), self._budget, plan.baseline)
            task = asyncio.create_task(
                self._refresh_until_stopped(request.session_id, encoded, plan)
            )
        except (Stop, ProviderError, StoreError) as why:
            self._stopped(request.session_id, why)
        try:
            yield self._progress
            self._leaving = True
            if task and self._sending:
                await asyncio.wait([task], timeout=_LANDING_WAIT)
        finally:
            if task:
                task.cancel()
                await asyncio.wait([task])

    async def _refresh_until_stopped(
        self, session_id: str, encoded: Encoded, plan: RefreshPlan
    ) -> None:
        def claim(session: Session) -> Stop | float | None:
            try:
                return plan.claim(session, self._clock.now(), self._progress.spent, self._budget)
            except Stop as stop:
                return stop  # Raised in here, it would count as a failure of the store.

        try:
            while not self._leaving:
                due = await self._watcher.store.update(session_id, claim)
                if isinstance(due, Stop):
                    raise due
                if due:
                    await self._clock.sleep(due - self._clock.now())
                else:
                    self._sending = True
                    plan.check_hit((await self._refresh(session_id, encoded, plan)).usage)
                    self._sending = False
        except Exception as why:
            # Nobody awaits this task, so any failure has to leave as an event.
            self._stopped(session_id, why)

    async def _refresh(self, session_id: str, encoded: Encoded, plan: RefreshPlan) -> Result:
        call = self._watcher.call(encoded)
        result = await refresh_result(self._wire.send(encoded))
        cost = plan.cost if result.cost is None else result.cost
        self._progress.refreshes += 1
        self._progress.spent += cost
        await self._watcher.refreshed(session_id, call, replace(result, cost=cost))
        self._events(
            KeptWarm(provider=result.provider, session_id=session_id, usage=result.usage, cost=cost)
        )
        return result

    def _stopped(self, session_id: str | None, why: Exception) -> None:
        self._progress.stopped = KeepWarmStopped(
            provider=self._wire.vendor.id,
            session_id=session_id,
            cause=why.cause if isinstance(why, Stop) else "error",
            reason=str(why),
            spent=self._progress.spent,
        )
        self._events(self._progress.stopped)


async def refresh_result(items: AsyncGenerator[Delta | Result, None]) -> Result:
    try:
        return await final_result(items)
    except MalformedToolArgsError as cut_call:
        # The tiny token limit cut a call short; the prefix was read all the same.
        if cut_call.partial is None:
            raise
        return cut_call.partial
