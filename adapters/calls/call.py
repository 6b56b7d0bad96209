"""One call, from its first attempt to its `CallFinished`, however it ends.

A call can end with a result or an error, be left by its reader, be cancelled, or have its client
closed under it. Every one of these ways goes through `Call._finish`, exactly once.
"""

import asyncio
from collections.abc import AsyncGenerator, Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from warmwire.adapters.calls.attempt import Batches, VendorAttempt
from warmwire.adapters.calls.keep_warm import warm_after
from warmwire.adapters.calls.nested import current_nesting
from warmwire.adapters.calls.retries import Attempt, RetryOwner
from warmwire.adapters.calls.runtime import CLOSED
from warmwire.adapters.calls.tally import Tally
from warmwire.adapters.calls.targets import Candidate, ModelName
from warmwire.adapters.calls.tenant import Tenant
from warmwire.adapters.codec.schema import with_output
from warmwire.domain.bill import FREE, cost_fields
from warmwire.domain.cache.report import CacheReport
from warmwire.domain.cache.send import Ending, Status
from warmwire.domain.errors import InvalidOutputError, ProviderError
from warmwire.domain.events import CallFinished
from warmwire.domain.history.messages import Assistant
from warmwire.domain.request import Request
from warmwire.domain.result import Chunk, Done, Result
from warmwire.domain.unread import without_unread
from warmwire.domain.usage import Usage
from warmwire.ports.stream import Stream


class Call:
    """One `execute` or `stream`. Nothing happens until `chunks` is first read."""

    def __init__(
        self,
        tenant: Tenant,
        candidates: Callable[[], Sequence[Candidate]],
        request: Request,
        stream: bool,
    ) -> None:
        self.result: Result | None = None
        self.error: BaseException | None = None
        self.reports = True
        self._tenant, self._runtime = tenant, tenant.runtime
        self._candidates = candidates
        self._request = request
        self._stream = stream
        self._open = True
        self._retries: RetryOwner | None = None
        # The latest attempt, its chunks if it is still going on, and the tally of those before it.
        self._attempt: Attempt | None = None
        self._batches: Batches | None = None
        self._earlier = Tally()
        self._span = ExitStack()
        # The chunks of the latest read, and how far the caller has got through them.
        self._batch: Sequence[Chunk] = ()
        self._unread: Iterator[Chunk] = iter(())
        # The task that is waiting inside this call. None while the caller holds a chunk.
        self._reader: asyncio.Task[Any] | None = None
        self._earlier_cancellations = 0
        self._interrupted = False
        self._finished: asyncio.Event | None = None

    @property
    def tally(self) -> Tally:
        return self._earlier + self._attempt.tally if self._attempt else self._earlier

    @property
    def last_usage(self) -> Usage | None:
        return self._attempt.ending.usage if self._attempt and self._attempt.ending else None

    @property
    def given_up(self) -> set[ModelName]:
        return self._retries.given_up if self._retries else set()

    @property
    def partial(self) -> Result | None:
        so_far = self._attempt.partial() if self._attempt else None
        return so_far and self._of_the_call(without_unread(so_far, self._batch, self._unread))

    async def chunks(self) -> AsyncGenerator[Chunk, None]:
        self._runtime.under_way.check_open()
        retries, record = self._begin()
        closing: Sequence[Chunk] = ()
        try:
            delivered = False
            while not closing:
                batch = await self._next_batch(retries, delivered)
                if type(last := batch[-1]) is Done:
                    closing, result = batch, self._of_the_call(last.result)
                elif self._stream:
                    delivered, self._batch, self._reader = True, batch, None
                    self._unread = iter(batch)
                    for chunk in self._unread:
                        yield chunk
            record(result)
            result = with_output(result, self._request.output_schema)
        except InvalidOutputError as invalid:
            await self._finish(invalid)
            for chunk in closing[:-1]:
                yield chunk
            raise
        except BaseException as error:
            closed_under_it = self._claims(error)
            await self._finish(error)
            if closed_under_it:
                raise RuntimeError(CLOSED) from None
            raise
        self._claims(None)
        await self._finish(result)
        for chunk in closing[:-1]:
            yield chunk
        self.result = result
        yield Done(result)

    async def leave(self) -> bool:
        """End the call unless a task is waiting inside it, and say whether it is over."""
        if self._reader is None:
            await self._finish(GeneratorExit())
        return not self._open

    async def interrupt(self) -> None:
        """End the call because its client is closing."""
        reader = None if await self.leave() else self._reader
        # A reader that has been cancelled since it began to wait is on its way out already.
        if reader and reader.cancelling() <= self._earlier_cancellations:
            self._interrupted = reader.cancel()
        if self in self._runtime.under_way.work:
            self._finished = asyncio.Event()
            await self._finished.wait()

    def _begin(self) -> tuple[RetryOwner, Callable[[Result], None]]:
        request, runtime, candidates = self._request, self._runtime, self._candidates()
        if nesting := current_nesting():
            self._tenant = nesting.admit(self, self._tenant, request.session_id)
        retries = self._retries = RetryOwner(self._tenant, candidates, request, stream=self._stream)
        record = self._span.enter_context(runtime.tracer.span(retries.candidate.info, request))
        runtime.under_way.work.add(self)
        if request.session_id:
            runtime.under_way.end_pause(self._tenant.sessions.key_of(request.session_id))
        return retries, record

    async def _next_batch(self, retries: RetryOwner, delivered: bool) -> Sequence[Chunk]:
        """The next chunks of the current attempt, or of a later one if it fails."""
        if not self._open or (self._runtime.under_way.closed and delivered):
            raise RuntimeError(f"{CLOSED}, and this stream was still open when the client closed")
        reader = self._reader = asyncio.current_task()
        self._earlier_cancellations = reader.cancelling() if reader else 0
        while True:
            try:
                if self._batches is None:
                    self._earlier, self._attempt = self.tally, None
                    self._attempt = await retries.next_attempt()
                    self._batches = self._attempt.batches()
                return await anext(self._batches)
            except ProviderError as error:
                self._batches = None
                error.partial = self._partial_of(error)
                await retries.recover(error, self._attempt, self.tally.requests, delivered)

    def _of_the_call(self, reply: Result) -> Result:
        """`reply` with the cost and the number of all the attempts so far."""
        bill = self._earlier.bill + reply.bill
        return replace(reply, attempts=self.tally.requests, **cost_fields(bill))

    def _partial_of(self, error: ProviderError) -> Result | None:
        """What had arrived before `error`. With nothing but a bill, that is an empty reply."""
        if error.partial:
            return self._of_the_call(error.partial)
        if not (bill := self.tally.bill).known:
            return None
        return Result(Assistant(()), stop_reason="unknown", **cost_fields(bill))

    def _claims(self, error: BaseException | None) -> bool:
        """Take back the cancellation that `interrupt` made. True if `error` is that alone."""
        if not self._interrupted or (task := asyncio.current_task()) is None:
            return False
        self._interrupted = False
        only_ours = task.uncancel() <= self._earlier_cancellations
        return only_ours and isinstance(error, asyncio.CancelledError)

    async def _finish(self, ending: Result | BaseException) -> None:
        runtime = self._runtime
        if not self._open:
            return
        self._open = False
        self.error = ending if isinstance(ending, Exception) else None
        status = _status_of(ending, closed=runtime.under_way.closed)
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
            self._span.__exit__(type(self.error) if self.error else None, self.error, None)
            self._report(status, ending)

    def _report(self, status: Status, ending: Result | BaseException) -> None:
        tally, retries, attempt = self.tally, self._retries, self._attempt
        assert retries
        if isinstance(ending, Result) and isinstance(attempt, VendorAttempt):
            warm_after(self._tenant, retries.candidate, attempt.encoded)
        if not self.reports:
            return
        result = ending.partial if isinstance(ending, InvalidOutputError) else ending
        reply = result if isinstance(result, Result) else None
        vendor, asked_for = retries.name
        self._runtime.events(
            CallFinished(
                provider=(reply and reply.provider) or vendor,
                model=(reply and reply.model) or asked_for or "",
                session_id=self._request.session_id,
                tenant=self._tenant.name,
                outcome=status,
                usage=tally.usage,
                **cost_fields(tally.bill),
                cache=reply.cache if reply else CacheReport(reason="the call did not finish"),
                attempts=tally.requests,
            )
        )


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
