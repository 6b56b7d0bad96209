"""Refreshes a cache entry in the background while the conversation is paused.

One `Warmer` serves both ways of asking for that: a `keep_warm` block, and `keep_warm=True`.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from contextvars import Context
from dataclasses import dataclass
from decimal import Decimal
from functools import partial

from warmwire.adapters.calls.attempt import VendorAttempt
from warmwire.adapters.calls.targets import Candidate
from warmwire.adapters.calls.tenant import Tenant
from warmwire.adapters.calls.tracking import NO_SESSION
from warmwire.adapters.codec.request import Encoded
from warmwire.adapters.codec.vendors import Vendor
from warmwire.domain.bill import FREE, Bill
from warmwire.domain.cache.advice import AUTOMATIC_SHARE
from warmwire.domain.cache.refresh import RefreshPlan, Stop, plan_refreshes
from warmwire.domain.cache.send import Ending, Send
from warmwire.domain.cache.state import Session
from warmwire.domain.errors import ProviderError
from warmwire.domain.events import KeepWarmStopped, KeptWarm
from warmwire.domain.request import Request
from warmwire.ports.sessions import StoreError

# A refresh that is on its way is already paid for, so leaving waits this long to count it.
_LANDING_WAIT = 2.0
# What a waiting task and its plan take, beside the request.
_OVERHEAD_BYTES = 8192


@dataclass(slots=True, kw_only=True)
class KeepWarmStatus:
    """What a `keep_warm` block has done. `stopped` is set if refreshing ended before the block."""

    refreshes: int = 0
    spent: Decimal = Decimal(0)
    spent_is_partial: bool = False
    stopped: KeepWarmStopped | None = None


@asynccontextmanager
async def warm_block(
    tenant: Tenant, candidate: Candidate, request: Request, budget: Decimal
) -> AsyncIterator[KeepWarmStatus]:
    warmer = Warmer(tenant, candidate, request, budget)
    try:
        tenant.runtime.under_way.check_open()
        warmer.start(await warmer.plan())
    except (Stop, ProviderError, StoreError) as why:
        warmer.report(why)
    try:
        yield warmer.status
        warmer.stop()
        await warmer.wait(_LANDING_WAIT)
    finally:
        await warmer.interrupt()


def warm_after(tenant: Tenant, candidate: Candidate, sent: Encoded) -> None:
    """Begin the pause that follows a good call, if its request or the settings ask for that."""
    request, under_way = sent.ask.request, tenant.runtime.under_way
    wanted = tenant.runtime.keeps_warm(request) and sent.ask.cache != "off"
    if not (wanted and request.session_id) or under_way.closed:
        return
    warmer = Warmer(tenant, candidate, request, size=len(sent.body) + _OVERHEAD_BYTES)
    warmer.start(sent.send)
    for dropped in under_way.begin_pause(tenant.sessions.key_of(request.session_id), warmer):
        assert isinstance(dropped, Warmer)
        dropped.report(Stop("unable", "too many sessions are being kept warm to hold this one"))


class Warmer:
    """Keeps one request's cache entry alive through one pause; with no `budget`, automatically."""

    def __init__(
        self,
        tenant: Tenant,
        candidate: Candidate,
        request: Request,
        budget: Decimal | None = None,
        size: int = 0,
    ) -> None:
        self.status = KeepWarmStatus()
        self.size = size
        self._candidate = candidate
        self._request = request
        self._session_id = request.session_id or ""
        self._key = tenant.sessions.key_of(self._session_id)
        self._tenant, self._runtime = tenant, tenant.runtime
        self._automatic = budget is None
        self._budget = Decimal("Infinity") if budget is None else budget
        self._task: asyncio.Task[None] | None = None
        self._refresh: Encoded | None = None
        self._sending = self._stopped = False

    async def plan(self, sent: Send | None = None) -> RefreshPlan:
        """Given what was `sent`, the refresh itself is encoded only if the pause lasts."""
        send = sent or (await self._encoded()).send
        session = await self._tenant.sessions.read_quickly(self._session_id)
        if self._automatic and session.in_flight:
            raise Stop("request", "a real request arrived")
        if self._automatic and send.rules.lifetime_is_ceiling:
            raise Stop("unable", "this model's cache may expire at any time within its lifetime")
        plan = plan_refreshes(session, send, AUTOMATIC_SHARE if self._automatic else Decimal(1))
        plan.check_spending(session, self._budget)
        return plan

    def start(self, given: RefreshPlan | Send) -> None:
        """Begin refreshing, by a plan or after a request for which one is still to be made."""
        # A refresh belongs to no call, so it takes none of the caller's context along.
        self._task = asyncio.create_task(self._run(given), context=Context())
        self._runtime.under_way.work.add(self)
        self._task.add_done_callback(lambda _: self._forget())

    def stop(self) -> None:
        """Send no more refreshes. One that is on its way may land, as it is already paid for."""
        self._stopped = True
        if self._task and not self._sending:
            self._task.cancel()

    async def wait(self, timeout: float | None = None) -> None:
        if self._task:
            await asyncio.wait([self._task], timeout=timeout)

    async def interrupt(self) -> None:
        self._stopped = True
        if self._task:
            self._task.cancel()
        await self.wait()

    def report(self, why: Exception) -> None:
        cause = why.cause if isinstance(why, Stop) else "error"
        reason = f"{why.kind}: {why.summary}" if isinstance(why, ProviderError) else str(why)
        self.status.stopped = KeepWarmStopped(
            provider=self._candidate.info.id,
            session_id=self._request.session_id,
            cause=cause,
            reason=reason,
            spent=self.status.spent,
            spent_is_partial=self.status.spent_is_partial,
        )
        if not (self._automatic and self._is_old_news(cause, reason)):
            self._runtime.events(self.status.stopped)

    def _is_old_news(self, cause: str, reason: str) -> bool:
        """An automatic pause follows every call, so what would repeat each time is said once."""
        if cause != "unable":
            return cause in ("request", "ended")
        reported, news = self._runtime.under_way.reported, (self._candidate.info.id, reason[:32])
        known = news in reported
        reported.add(news)
        return known

    def _forget(self) -> None:
        self._runtime.under_way.work.discard(self)
        self._runtime.under_way.end_pause(self._key, only=self)

    async def _run(self, given: RefreshPlan | Send) -> None:
        clock, store = self._runtime.clock, self._runtime.sessions.store
        try:
            plan = await self.plan(given) if isinstance(given, Send) else given
            del given  # A pause may be long, and a Send holds a copy of the whole request.
            while not self._stopped:
                due = await store.update(self._key, partial(self._claim, plan))
                if isinstance(due, Stop):
                    raise due
                await (clock.sleep(due - clock.now()) if due else self._send(plan))
        except Exception as why:
            # Nobody awaits this task, so any failure has to leave as an event.
            self.report(why)

    def _claim(self, plan: RefreshPlan, session: Session) -> Stop | float | None:
        try:
            return plan.claim(session, self._runtime.clock.now(), self._budget)
        except Stop as stop:
            return stop  # Raised in here, it would count as a failure of the store.

    async def _encoded(self) -> Encoded:
        if not isinstance(self._candidate.source, Vendor):
            raise Stop("unable", "a registered provider has no known cache")
        if not self._session_id:
            raise Stop("unable", NO_SESSION)
        # An automatic pause holds only the request, which is what its size accounts for.
        encoded = self._refresh or await self._tenant.encode(
            self._candidate, self._request, refresh=True
        )
        self._refresh = None if self._automatic else encoded
        return encoded

    async def _send(self, plan: RefreshPlan) -> None:
        attempt = VendorAttempt(self._tenant, await self._encoded())
        plan.check_unchanged(attempt.encoded.send)
        self._sending = True
        try:
            async with aclosing(attempt.batches()) as batches:
                async for _ in batches:
                    pass
        finally:
            self._sending = False
            if attempt.ending:
                self._count(attempt.ending, plan)
        plan.check_hit(attempt.tally.usage)

    def _count(self, ending: Ending, plan: RefreshPlan) -> None:
        """Report what a refresh cost, also if it was cut short, just as the ledger counted it."""
        status, bill = self.status, ending.bill
        if ending.status == "done":
            status.refreshes += 1
        elif bill == FREE:
            return
        spent = Bill.of(status.spent, partial=status.spent_is_partial) + bill
        status.spent, status.spent_is_partial = spent.known, not spent.is_whole
        # A cost that is not known must still use up the budget.
        self._budget -= bill.known if bill.is_whole else max(bill.known, plan.cost)
        self._runtime.events(
            KeptWarm(
                provider=self._candidate.info.id,
                session_id=self._session_id,
                usage=ending.usage,
                cost=bill.known,
                cost_is_partial=not bill.is_whole,
                tenant=self._tenant.name,
            )
        )
