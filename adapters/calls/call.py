"""One call, from its first attempt to its `CallFinished`, however it ends.

A call can end with a result or an error, be left by its reader, be cancelled, or have its client
closed under it. Every one of these ways goes through `Call._finish`, exactly once.
"""

import asyncio
from collections.abc import AsyncGenerator, Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from decimal import Decimal
from typing import Any

from warmwire.adapters.calls.attempt import Batches
from warmwire.adapters.calls.keep_warm import warm_after
from warmwire.adapters.calls.retries import Attempts
from warmwire.adapters.calls.runtime import CLOSED, Runtime
from warmwire.adapters.calls.tally import ENCLOSING, Tally
from warmwire.adapters.codec.output import with_output
from warmwire.domain.cache.report import CacheReport
from warmwire.domain.cache.send import Ending, Status
from warmwire.domain.errors import InvalidOutputError, ProviderError, TruncatedError
from warmwire.domain.events import CallFinished
from warmwire.domain.request import Request
from warmwire.domain.result import Chunk, Done, Result
from warmwire.domain.unread import without_unread
from warmwire.ports.stream import Stream


class _ClosedMidStream(TruncatedError, RuntimeError):
    """The client was closed between two reads of a stream, which is thereby cut short."""


class Call:
    """One `execute` or `stream`. Nothing happens until `chunks` is first read."""

    def __init__(
        self,
        attempts: Callable[[Tally], Attempts],
        request: Request,
        runtime: Runtime,
        stream: bool,
    ) -> None:
        self.result: Result | None = None
        self._new_attempts = attempts
        self._request = request
        self._runtime = runtime
        self._stream = stream
        owner = (runtime.under_way, runtime.tracker.tenant, request.session_id)
        self._tally = Tally(owner=owner)
        self._attempts: Attempts | None = None
        self._attempt: Batches | None = None
        self._span = ExitStack()
        # The chunks of the latest read, and how far the caller has got through them.
        self._batch: Sequence[Chunk] = ()
        self._unread: Iterator[Chunk] = iter(())
        # The task that is waiting inside this call. None while the caller holds a chunk.
        self._reader: asyncio.Task[Any] | None = None
        self._interrupted = False
        self._finished: asyncio.Event | None = None

    @property
    def partial(self) -> Result | None:
        so_far = self._tally.partial()
        return so_far and without_unread(so_far, self._batch, self._unread)

    async def chunks(self) -> AsyncGenerator[Chunk, None]:
        self._runtime.under_way.check_open()
        attempts = self._attempts = self._new_attempts(self._tally)
        record = self._begin(attempts)
        closing: Sequence[Chunk] = ()
        try:
            delivered = False
            while not closing:
                batch = await self._next_batch(attempts, delivered)
                if type(last := batch[-1]) is Done:
                    closing, result = batch, replace(last.result, attempts=self._tally.attempts)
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

    async def interrupt(self) -> None:
        """End the call because its client is closing."""
        if self._reader is None:
            await self._finish(GeneratorExit())
        elif self._tally.open and not self._reader.cancelling():
            self._interrupted = self._reader.cancel()
        if self in self._runtime.under_way.work:
            self._finished = asyncio.Event()
            await self._finished.wait()

    def _begin(self, attempts: Attempts) -> Callable[[Result], None]:
        runtime, request = self._runtime, self._request
        record = self._span.enter_context(runtime.tracer.span(attempts.model.info, request))
        runtime.under_way.work.add(self)
        if request.session_id:
            runtime.under_way.end_pause(runtime.tracker.key_of(request.session_id))
        if enclosing := ENCLOSING.get():
            enclosing.inner.append(self._tally)
            self._tally.enclosed = enclosing.open and enclosing.owner == self._tally.owner
        return record

    async def _next_batch(self, attempts: Attempts, delivered: bool) -> Sequence[Chunk]:
        """The next chunks of the current attempt, or of a later one if it fails."""
        under_way = self._runtime.under_way
        if under_way.closed and delivered:
            message = f"{CLOSED}, and this stream was still open when the client closed"
            raise _ClosedMidStream(message, retryable=False, partial=self.partial)
        self._reader = asyncio.current_task()
        while True:
            try:
                self._attempt = self._attempt or await attempts.start(stream=self._stream)
                return await anext(self._attempt)
            except ProviderError as error:
                self._attempt = None
                under_way.check_open()
                await attempts.recover(error, delivered=delivered)

    def _claims(self, error: BaseException | None) -> bool:
        """Take back the cancellation that `interrupt` made. True if `error` is that alone."""
        if not self._interrupted or (task := asyncio.current_task()) is None:
            return False
        self._interrupted = False
        return task.uncancel() == 0 and isinstance(error, asyncio.CancelledError)

    async def _finish(self, ending: Result | BaseException) -> None:
        tally, runtime = self._tally, self._runtime
        if not tally.open:
            return
        tally.open = False
        status = _status_of(ending, closed=runtime.under_way.closed)
        try:
            if self._attempt:
                await self._attempt.aclose()
            if status == "left" and not tally.counted:
                # It was left between two attempts, so no attempt has told the ledger.
                tally.add(nothing := Ending(status="left", cost=Decimal(0)))
                await runtime.tracker.count(self._request.session_id, nothing)
        finally:
            runtime.under_way.work.discard(self)
            if self._finished:
                self._finished.set()
            error = ending if isinstance(ending, Exception) else None
            self._span.__exit__(type(error) if error else None, error, None)
            self._report(status, ending)

    def _report(self, status: Status, ending: Result | BaseException) -> None:
        tally, runtime = self._tally, self._runtime
        assert self._attempts
        model, encoded = self._attempts.model, tally.encoded
        if isinstance(ending, Result) and encoded:
            warm_after(model, encoded, runtime)
        if tally.enclosed:
            return
        result = ending.partial if isinstance(ending, InvalidOutputError) else ending
        reply = result if isinstance(result, Result) else None
        asked_for = self._attempts.request.model or model.info.default_model
        runtime.events(
            CallFinished(
                provider=(reply and reply.provider) or model.info.id,
                model=(reply and reply.model) or asked_for or "",
                session_id=self._request.session_id,
                tenant=runtime.tracker.tenant,
                outcome=status,
                usage=tally.usage,
                cost=tally.cost,
                cache=reply.cache if reply else CacheReport(reason="the call did not finish"),
                attempts=tally.attempts,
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
