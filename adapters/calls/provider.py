"""The provider that applications hold, and the one place where a call is retried or falls back."""

import random
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, aclosing
from dataclasses import replace
from decimal import Decimal

from warmwire.adapters.calls.attempt import VendorModel
from warmwire.adapters.calls.keep_warm import KeepWarmStatus, Warmer
from warmwire.adapters.calls.registered import RegisteredModel
from warmwire.adapters.calls.runtime import Runtime
from warmwire.adapters.codec.output import with_output
from warmwire.domain.cache.report import Prepared
from warmwire.domain.errors import ConfigError, ProviderError
from warmwire.domain.events import FallingBack, Retrying
from warmwire.domain.request import Request
from warmwire.domain.result import Chunk, Done, Result
from warmwire.domain.retry import calls_for_fallback
from warmwire.ports.provider import ProviderInfo
from warmwire.ports.stream import Stream

# What a call can be tried on.
Model = VendorModel | RegisteredModel


class ManagedProvider:
    """A model to call, with retries, fallback, typed output and tracing around each call."""

    def __init__(
        self, first: Model, fallbacks: Callable[[], Sequence[Model]], runtime: Runtime
    ) -> None:
        self._first = first
        self._fallbacks = fallbacks
        self._runtime = runtime

    @property
    def info(self) -> ProviderInfo:
        """The vendor and model that every call starts with."""
        return self._first.info

    async def execute(self, request: Request) -> Result:
        """Send the request, and give the whole reply. A failure at any point can be retried."""
        return await self._start(request, stream=False).collect()

    def stream(self, request: Request) -> Stream:
        """The reply as chunks. Once one has been given, a failure is raised, not retried."""
        return self._start(request, stream=True)

    async def prepare(self, request: Request, *, stream: bool = False) -> Prepared:
        """What `execute`, or with `stream=True` what `stream`, would send. Nothing is sent."""
        if not isinstance(self._first, VendorModel):
            raise ConfigError(f"{self.info.id} is a registered provider, and has no wire form")
        encoded = await self._first.encode(request, stream=stream)
        segments: dict[str, bytes] = {}
        for segment in encoded.segments:
            segments[segment.path] = segments.get(segment.path, b"") + segment.data
        return Prepared(
            provider=self.info.id,
            model=encoded.target.model,
            url=encoded.url,
            body=encoded.body,
            segments=segments,
            markers=encoded.markers,
            repairs=encoded.repairs,
            forecast=await self._runtime.tracker.forecast(encoded),
        )

    def keep_warm(
        self, request: Request, *, budget: float | Decimal
    ) -> AbstractAsyncContextManager[KeepWarmStatus]:
        """A block that keeps the last request's cache alive, for at most `budget` dollars."""
        dollars = Decimal(str(budget))
        if dollars.is_nan() or dollars < 0:
            raise ValueError(f"budget must be zero or more dollars, not {budget}")
        return Warmer(self._first, request, dollars, self._runtime).running()

    def _start(self, request: Request, *, stream: bool) -> Stream:
        if not isinstance(request, Request):
            raise TypeError(f"expected a warmwire.Request, not {type(request).__name__}")
        chunks = self._call(request, stream)
        self._runtime.open_streams[started := Stream(chunks)] = chunks
        return started

    async def _call(self, request: Request, stream: bool) -> AsyncGenerator[Chunk, None]:
        attempts, done = _Attempts(self._first, self._fallbacks(), request, self._runtime), None
        with self._runtime.tracer.span(self.info, request) as record:
            while done is None:
                delivered = False
                try:
                    attempt = await attempts.model.attempt(attempts.request, stream=stream)
                    async with aclosing(attempt):
                        async for batch in attempt:
                            for chunk in batch:
                                if type(chunk) is Done:
                                    done = replace(chunk.result, attempts=attempts.count)
                                elif stream:
                                    delivered = True
                                    yield chunk
                except ProviderError as error:
                    await attempts.recover(error, delivered=delivered)
            record(done)
            done = with_output(done, request.output_schema)
        yield Done(done)


class _Attempts:
    """The attempts of one call: which model is being tried, and what to do when it fails."""

    def __init__(
        self, first: Model, fallbacks: Sequence[Model], request: Request, runtime: Runtime
    ) -> None:
        # One model, however often and under whatever spec it is listed, gets one set of attempts.
        by_name = {(first.info.id, request.model or first.info.default_model): first}
        for other in fallbacks:
            by_name.setdefault((other.info.id, other.info.default_model), other)
        self.model, *self._untried = by_name.values()
        self.request, self.count = request, 1
        self._asked, self._first_vendor = request, first.info.id
        self._runtime = runtime
        self._given_up: list[ProviderError] = []
        self._failures: list[ProviderError] = []

    async def recover(self, error: ProviderError, *, delivered: bool) -> None:
        """Get ready for the next attempt, or raise `error` if there is none to make."""
        vendor = self.model.info.id
        error.provider, error.attempts = vendor, self.count
        error.earlier = tuple(other for other in self._given_up if other is not error)
        if delivered:
            raise error
        self._failures.append(error)
        self.count += 1
        delay = self._runtime.retries.delay(self._failures, random.random())
        if delay is None:
            self._fall_back(error)
            return
        attempt, kind, reason = len(self._failures), error.kind, error.message
        self._runtime.events(
            Retrying(provider=vendor, attempt=attempt, delay=delay, kind=kind, reason=reason)
        )
        if delay:
            await self._runtime.clock.sleep(delay)

    def _fall_back(self, error: ProviderError) -> None:
        # Once the first choice is out, whatever ails a fallback, the next may work.
        if not (self._untried and (self._given_up or calls_for_fallback(error))):
            raise error
        failed, self.model = self.model.info.id, self._untried.pop(0)
        self._given_up.append(error)
        self._failures = []
        self.request = replace(self._asked, model=None)
        if self.model.info.id != self._first_vendor:
            self.request = replace(self.request, extra_body=None, extra_headers=None)
        self._runtime.events(
            FallingBack(
                provider=failed, to=self.model.info.id, kind=error.kind, reason=error.message
            )
        )
