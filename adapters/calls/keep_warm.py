"""Refreshes a cache entry in the background while the conversation is paused."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from decimal import Decimal

from warmwire.adapters.calls.attempt import VendorModel
from warmwire.adapters.calls.registered import RegisteredModel
from warmwire.adapters.calls.runtime import Runtime
from warmwire.adapters.calls.tracking import NO_SESSION
from warmwire.adapters.codec.encoding import Encoded
from warmwire.domain.cache.refresh import RefreshPlan, Stop, plan_refreshes
from warmwire.domain.cache.state import Session
from warmwire.domain.errors import ProviderError
from warmwire.domain.events import KeepWarmStopped, KeptWarm
from warmwire.domain.request import Request
from warmwire.domain.result import Done
from warmwire.ports.sessions import StoreError

# A refresh that is on its way is already paid for, so leaving waits this long to count it.
_LANDING_WAIT = 2.0


@dataclass(slots=True, kw_only=True)
class KeepWarmStatus:
    """What a `keep_warm` block has done. `stopped` is set if refreshing ended before the block."""

    refreshes: int = 0
    spent: Decimal = Decimal(0)
    stopped: KeepWarmStopped | None = None


class Warmer:
    """Keeps one request's cache entry alive through one pause."""

    def __init__(
        self,
        model: VendorModel | RegisteredModel,
        request: Request,
        budget: Decimal,
        runtime: Runtime,
    ) -> None:
        self._model = model
        self._request = request
        self._session_id = request.session_id or ""
        self._budget = budget
        self._runtime = runtime
        self._status = KeepWarmStatus()
        self._sending = self._leaving = False

    @asynccontextmanager
    async def running(self) -> AsyncIterator[KeepWarmStatus]:
        task = None
        try:
            task = await self._start()
        except (Stop, ProviderError, StoreError) as why:
            self._stopped(why)
        try:
            yield self._status
            self._leaving = True
            if task and self._sending:
                await asyncio.wait([task], timeout=_LANDING_WAIT)
        finally:
            if task:
                task.cancel()
                await asyncio.wait([task])

    async def _start(self) -> asyncio.Task[None]:
        model, tracker = self._model, self._runtime.tracker
        if not isinstance(model, VendorModel):
            raise Stop("unable", "a registered provider has no known cache")
        if not self._session_id:
            raise Stop("unable", NO_SESSION)
        encoded = await model.encode(self._request, stream=False, refresh=True)
        session = await tracker.read_quickly(self._session_id)
        plan = plan_refreshes(session, tracker.send_of(encoded))
        plan.check_spending(session, self._budget)
        return asyncio.create_task(self._refresh_until_stopped(model, encoded, plan))

    async def _refresh_until_stopped(
        self, model: VendorModel, encoded: Encoded, plan: RefreshPlan
    ) -> None:
        clock = self._runtime.clock

        def claim(session: Session) -> Stop | float | None:
            try:
                return plan.claim(session, clock.now(), self._budget - self._status.spent)
            except Stop as stop:
                return stop  # Raised in here, it would count as a failure of the store.

        try:
            while not self._leaving:
                due = await self._runtime.tracker.store.update(self._session_id, claim)
                if isinstance(due, Stop):
                    raise due
                if due:
                    await clock.sleep(due - clock.now())
                else:
                    await self._refresh(model, encoded, plan)
        except Exception as why:
            # Nobody awaits this task, so any failure has to leave as an event.
            self._stopped(why)

    async def _refresh(self, model: VendorModel, encoded: Encoded, plan: RefreshPlan) -> None:
        self._sending = True
        async with aclosing(model.send(encoded)) as batches:
            (result,) = [c.result async for batch in batches for c in batch if type(c) is Done]
        self._sending = False
        usage, cost = result.usage, plan.cost if result.cost is None else result.cost
        self._status.refreshes += 1
        self._status.spent += cost
        self._runtime.events(
            KeptWarm(provider=result.provider, session_id=self._session_id, usage=usage, cost=cost)
        )
        plan.check_hit(usage)

    def _stopped(self, why: Exception) -> None:
        self._status.stopped = KeepWarmStopped(
            provider=self._model.info.id,
            session_id=self._request.session_id,
            cause=why.cause if isinstance(why, Stop) else "error",
            reason=str(why),
            spent=self._status.spent,
        )
        self._runtime.events(self._status.stopped)
