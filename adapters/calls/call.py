"""One call, from its first attempt to its `CallFinished`, however it ends.

A call can end with a result or an error, be left by its reader, be cancelled, pass its deadline, or
have its client closed under it. Every one of these ways goes through `Call._finish`, exactly once.
"""

import asyncio
from collections.abc import AsyncGenerator, Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace

from warmwire.adapters.calls.attempt import Batches, VendorAttempt
from warmwire.adapters.calls.keep_warm import warm_after
from warmwire.adapters.calls.nested import current_nesting
from warmwire.adapters.calls.reader import WaitingReader
from warmwire.adapters.calls.retries import Attempt, RetryOwner
from warmwire.adapters.calls.runtime import CLOSED
from warmwire.adapters.calls.tally import Tally
from warmwire.adapters.calls.targets import Candidate, ModelName
from warmwire.adapters.calls.tenant import Tenant
from warmwire.adapters.codec.schema import with_output
from warmwire.domain.bill import FREE, cost_fields
from warmwire.domain.cache.report import CacheReport
from warmwire.domain.cache.send import Ending, Status
from warmwire.domain.errors import InvalidOutputError, ProviderError, TotalTimeoutError
from warmwire.domain.events import CallFinished
from warmwire.domain.history.messages import Assistant
from warmwire.domain.request import Request
from warmwire.domain.result import Chunk, Done, Restarted, Result
from warmwire.domain.unread import without_unread
from warmwire.domain.usage import Usage
from warmwire.ports.clock import time_limit
from warmwire.ports.stream import Stream


class Call:
    """One `execute` or `stream`. Nothing happens until `chunks` is first read."""

    def __init__(
        self,
        tenant: Tenant,
        candidates: Callable[[], Sequence[Candidate]],
        request: Request,
        *,
        stream: bool,
        summarising: bool = False,
    ) -> None:
        self.result: Result | None = None
        self.error: BaseException | None = None
        self.reports = True
        self._tenant, self._runtime = tenant, tenant.runtime
        self._candidates = candidates
        self._request = request
        self._stream, self._summarising = stream, summarising
        self._open = True
        self._retries: RetryOwner | None = None
        # The latest attempt, its chunks if it is still going on, and the tally of those before it.
        self._attempt: Attempt | None = None
        self._batches: Batches | None = None
        self._earlier = Tally()
        self._span = ExitStack()
        self._record: Callable[[CallFinished, Result | None], None] = lambda event, reply: None
        self._began_at = 0.0
        self._first_token: float | None = None
        self._duration: float | None = None
        # The chunks of the latest read, and how far the caller has got through them.
        self._batch: Sequence[Chunk] = ()
        self._unread: Iterator[Chunk] = iter(())
        self._reader = WaitingReader()
        # Why the call was stopped from outside, if it was.
        self._stopped_by: Exception | None = None
        self._timer: asyncio.Task[None] | None = None
        self._finished: asyncio.Event | None = None

    @property
    def tally(self) -> Tally:
        return self._earlier + self._attempt.tally if self._attempt else self._earlier

    @property
    def last_usage(self) -> Usage | None:
        return self._attempt.ending.usage if self._attempt and self._attempt.ending else None

    @property
    def given_up(self) -> set[ModelName]:
        return self._retries.lineup.given_up if self._retries else set()

    @property
    def partial(self) -> Result | None:
        so_far = self._attempt.partial() if self._attempt else None
        return so_far and self._of_the_call(without_unread(so_far, self._batch, self._unread))

    async def chunks(self) -> AsyncGenerator[Chunk, None]:
        self._runtime.under_way.check_open()
        retries = self._begin()
        closing: Sequence[Chunk] = ()
        try:
            delivered = False
            while not closing:
                batch = await self._next_batch(retries, delivered)
                if type(last := batch[-1]) is Done:
                    retries.succeeded()
                    closing, result = batch, self._of_the_call(last.result)
                elif self._stream:
                    delivered, self._reader.task = type(last) is not Restarted, None
                    self._batch, self._unread = batch, iter(batch)
                    for chunk in self._unread:
                        yield chunk
            result = with_output(result, self._request.output_schema)
        except InvalidOutputError as invalid:
            await self._finish(invalid)
            for chunk in closing[:-1]:
                yield chunk
            raise
        except BaseException as error:
            if self._reader.claims(error) and self._stopped_by:
                await self._finish(self._stopped_by)
                raise self._stopped_by from None
            await self._finish(error)
            raise
        self._reader.claims(None)
        await self._finish(result)
        for chunk in closing[:-1]:
            yield chunk
        self.result = result
        yield Done(result)

    async def leave(self) -> bool:
        """End the call unless a task is waiting inside it, and say whether it is over."""
        if self._reader.task is None:
            await self._finish(GeneratorExit())
        return not self._open

    async def interrupt(self) -> None:
        """End the call because its client is closing."""
        await self._stop(RuntimeError(f"{CLOSED}; this call was still open when the client closed"))
        if self in self._runtime.under_way.work:
            self._finished = asyncio.Event()
            await self._finished.wait()

    def _begin(self) -> RetryOwner:
        request, runtime, candidates = self._request, self._runtime, self._candidates()
        if nesting := current_nesting():
            self._tenant = nesting.admit(self, self._tenant, request.session_id)
        retries = self._retries = RetryOwner(
            self._tenant, candidates, request, stream=self._stream, summarising=self._summarising
        )
        self._record = self._span.enter_context(runtime.tracer.span(candidates[0].info, request))
        self._began_at = runtime.clock.now()
        runtime.under_way.work.add(self)
        if request.session_id:
            runtime.under_way.end_pause(self._tenant.sessions.key_of(request.session_id))
        if request.timeout:
            self._timer = asyncio.create_task(self._keep_deadline(retries, request.timeout))
        return retries

    async def _next_batch(self, retries: RetryOwner, delivered: bool) -> Sequence[Chunk]:
        """The next chunks of the current attempt, or of a later one if it fails."""
        if not self._open or (self._runtime.under_way.closed and delivered):
            raise self._stopped_by or RuntimeError(CLOSED)
        self._reader.begins_to_wait()
        while True:
            try:
                if self._batches:
                    return await anext(self._batches)
                self._earlier, self._attempt = self.tally, None
                self._attempt = await retries.next_attempt()
                self._batches = self._attempt.batches()
                batch = await anext(self._batches)
                retries.accepted()
                if self._stream and self._first_token is None:
                    self._first_token = self._elapsed()
                return batch
            except ProviderError as error:
                self._batches = None
                error.partial = self._partial_of(error)
                await retries.recover(error, self._attempt, self.tally.requests, delivered)
                if delivered:
                    self._earlier, self._attempt = self.tally, None
                    return [Restarted()]

    def _elapsed(self) -> float:
        # A wall clock can be set back.
        return max(self._runtime.clock.now() - self._began_at, 0.0)

    def _of_the_call(self, reply: Result) -> Result:
        """`reply` with the cost, the number and the times of all the attempts so far."""
        return replace(
            reply,
            **cost_fields(self._earlier.bill + reply.bill),
            attempts=self.tally.requests,
            time_to_first_token=self._first_token,
            duration=self._elapsed() if self._duration is None else self._duration,
        )

    def _partial_of(self, error: ProviderError) -> Result | None:
        """What had arrived before `error`. With nothing but a bill, that is an empty reply."""
        if error.partial:
            return self._of_the_call(error.partial)
        if not (bill := self.tally.bill).known:
            return None
        return Result(Assistant(()), stop_reason="unknown", **cost_fields(bill))

    async def _keep_deadline(self, retries: RetryOwner, seconds: float) -> None:
        await time_limit(self._runtime.clock, seconds)
        self._timer = None
        message = f"the call took over {seconds:g} s, which is its request's timeout"
        error = TotalTimeoutError(message, retryable=False)
        if attempt := self._attempt:
            attempt.stopped_as = "failed"
            if self._batches and not attempt.partial():
                retries.ran_out_of_time(error, attempt)
        await self._stop(error)

    async def _stop(self, reason: Exception) -> None:
        """End the call from outside. Its reader gets `reason`, now or at its next read."""
        self._stopped_by = self._stopped_by or reason
        if self._reader.task is None:
            await self._finish(self._stopped_by)
        elif self._open:
            self._reader.interrupt()

    async def _finish(self, ending: Result | BaseException) -> None:
        runtime, retries = self._runtime, self._retries
        if not (self._open and retries):
            return
        self._open = False
        self._duration = ending.duration if isinstance(ending, Result) else self._elapsed()
        if self._timer:
            self._timer.cancel()
        retries.lineup.release()
        self.error = ending if isinstance(ending, Exception) else None
        status = _status_of(ending, closed=runtime.under_way.closed)
        if ending is self._stopped_by and isinstance(ending, ProviderError):
            retries.attribute(ending, self.tally.requests)
            ending.partial = self.partial or self._partial_of(ending)
        try:
            if self._batches:
                await self._batches.aclose()
            if status == "left" and not self.tally.counted:
                # It was left between two attempts, so no attempt has told the ledger.
                self._earlier += Tally.of(nothing := Ending(status="left", bill=FREE))
                await self._tenant.sessions.count(self._request.session_id, nothing)
        finally:
            runtime.under_way.work.discard(self)
            if self._finished:
                self._finished.set()
            self._report(retries, status, ending)

    def _report(self, retries: RetryOwner, status: Status, ending: Result | BaseException) -> None:
        tally, (vendor, asked_for) = self.tally, retries.lineup.name
        result = ending.partial if isinstance(ending, InvalidOutputError) else ending
        reply = result if isinstance(result, Result) else None
        request_id = getattr(result, "request_id", None)
        if request_id is None and isinstance(self._attempt, VendorAttempt):
            request_id = self._attempt.request_id
        event = CallFinished(
            provider=(reply and reply.provider) or vendor,
            model=(reply and reply.model) or asked_for or "",
            session_id=self._request.session_id,
            tenant=self._tenant.name,
            outcome=status,
            usage=tally.usage,
            **cost_fields(tally.bill),
            cache=reply.cache if reply else CacheReport(reason="the call did not finish"),
            attempts=tally.requests,
            request_id=request_id,
            time_to_first_token=self._first_token,
            duration=self._duration,
        )
        self._record(event, reply)
        self._span.__exit__(type(self.error) if self.error else None, self.error, None)
        if isinstance(ending, Result) and isinstance(self._attempt, VendorAttempt):
            warm_after(self._tenant, retries.lineup.candidate, self._attempt.encoded)
        if self.reports:
            self._runtime.events(event)


class CallStream(Stream):
    """The stream of a call, which knows its own result and needs no wrapping to find it."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self._chunks = call.chunks()

    @property
    def partial(self) -> Result | None:
        return self._call.partial

    def _result_if_any(self) -> Result | None:
        return self._call.result


def _status_of(ending: Result | BaseException, *, closed: bool) -> Status:
    if isinstance(ending, Result):
        return "done"
    was_left = not isinstance(ending, Exception) or (closed and isinstance(ending, RuntimeError))
    return "left" if was_left else "failed"
