"""The provider that applications hold."""

from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from decimal import Decimal
from typing import Any

from warmwire.adapters.calls.attempt import VendorModel
from warmwire.adapters.calls.call import Call, CallStream
from warmwire.adapters.calls.keep_warm import KeepWarmStatus, warm_block
from warmwire.adapters.calls.registered import RegisteredModel
from warmwire.adapters.calls.retries import Attempts, Model
from warmwire.adapters.calls.runtime import Runtime
from warmwire.adapters.calls.tally import Tally
from warmwire.adapters.codec.request.count import counting_request
from warmwire.adapters.codec.request.encode import Encoded
from warmwire.adapters.codec.request.estimate import estimated_input_tokens
from warmwire.domain.cache.report import Forecast, Prepared
from warmwire.domain.cache.state import Baseline
from warmwire.domain.errors import ConfigError, ProviderError
from warmwire.domain.models import input_budget
from warmwire.domain.request import Request
from warmwire.domain.result import Result
from warmwire.ports.provider import ProviderInfo
from warmwire.ports.stream import Stream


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
        if own := self._registered_method("prepare"):
            as_given: Prepared = await own(self._with_model(request), stream=stream)
            return as_given
        if not isinstance(self._first, VendorModel):
            raise ConfigError(f"{self.info.id} is a registered provider, and has no wire form")
        encoded = await self._first.encode(_checked(request), stream=stream)
        return prepared(encoded, *await self._runtime.tracker.forecast(encoded))

    async def count_tokens(self, request: Request) -> int | None:
        """The vendor's own count of the request's input tokens, or `None` if it offers none."""
        model, tally = self._first, Tally()
        self._runtime.under_way.check_open()
        if not isinstance(model, VendorModel):
            own = self._registered_method("count_tokens")
            return await own(self._with_model(request)) if own else None
        counting = counting_request(await model.encode(_checked(request), stream=False))
        # Another model's count would be no answer, so there is no fallback.
        attempts = Attempts([model], request, self._runtime, tally)
        while counting:
            tally.attempts += 1
            try:
                return await model.count(counting)
            except ProviderError as error:
                self._runtime.under_way.check_open()
                await attempts.recover(error)
        return None

    def keep_warm(
        self, request: Request, *, budget: float | Decimal
    ) -> AbstractAsyncContextManager[KeepWarmStatus]:
        """A block that keeps the last request's cache alive, for at most `budget` dollars."""
        return warm_block(self._first, request, checked_budget(budget), self._runtime)

    def _registered_method(self, name: str) -> Any:
        first = self._first
        return getattr(first.provider, name, None) if isinstance(first, RegisteredModel) else None

    def _with_model(self, request: Request) -> Request:
        return replace(request, model=_checked(request).model or self.info.default_model)

    def _start(self, request: Request, *, stream: bool) -> Stream:
        def models() -> list[Model]:
            return [self._first, *self._fallbacks()]

        return CallStream(Call(models, _checked(request), self._runtime, stream))


def prepared(encoded: Encoded, forecast: Forecast, baseline: Baseline | None) -> Prepared:
    segments: dict[str, bytes] = {}
    for segment in encoded.segments:
        segments[segment.path] = segments.get(segment.path, b"") + segment.data
    return Prepared(
        provider=encoded.target.vendor.id,
        model=encoded.target.model,
        url=encoded.url,
        body=encoded.body,
        segments=segments,
        markers=encoded.markers,
        repairs=encoded.repairs,
        forecast=forecast,
        estimated_input_tokens=estimated_input_tokens(encoded, baseline),
        input_budget=input_budget(encoded.target.facts, encoded.request.max_tokens),
    )


def checked_budget(budget: float | Decimal) -> Decimal:
    dollars = Decimal(str(budget))
    if dollars.is_nan() or dollars < 0:
        raise ValueError(f"budget must be zero or more dollars, not {budget}")
    return dollars


def _checked(request: Request) -> Request:
    if not isinstance(request, Request):
        raise TypeError(f"expected a warmwire.Request, not {type(request).__name__}")
    return request
