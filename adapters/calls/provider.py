"""The provider that applications hold."""

from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from decimal import Decimal

from warmwire.adapters.calls.attempt import VendorAttempt
from warmwire.adapters.calls.call import Call, CallStream
from warmwire.adapters.calls.compaction import compact, guessed_sizing
from warmwire.adapters.calls.keep_warm import KeepWarmStatus, warm_block
from warmwire.adapters.calls.lineup import Lineup
from warmwire.adapters.calls.retries import RetryOwner
from warmwire.adapters.calls.summarising import as_cached, sizing_of
from warmwire.adapters.calls.targets import Candidate
from warmwire.adapters.calls.tenant import Tenant
from warmwire.adapters.codec.request import (
    Encoded,
    counting_request,
    estimated_input_tokens,
)
from warmwire.adapters.codec.vendors import Vendor
from warmwire.domain.cache.report import Forecast, Prepared
from warmwire.domain.cache.state import Baseline
from warmwire.domain.errors import ConfigError, ProviderError
from warmwire.domain.history.messages import Summary
from warmwire.domain.models import input_budget
from warmwire.domain.request import Request
from warmwire.domain.result import Result
from warmwire.ports.provider import ProviderInfo
from warmwire.ports.stream import Stream


class ManagedProvider:
    """A model to call, with retries, fallback, typed output and tracing around each call."""

    def __init__(
        self, tenant: Tenant, first: Candidate, fallbacks: Callable[[], Sequence[Candidate]]
    ) -> None:
        self._tenant = tenant
        self._first = first
        self._fallbacks = fallbacks

    @property
    def info(self) -> ProviderInfo:
        """The vendor and model that every call starts with."""
        return self._first.info

    async def execute(self, request: Request) -> Result:
        """Send the request, and give the whole reply."""
        return await self._start(request, stream=False).collect()

    def stream(self, request: Request) -> Stream:
        """The reply as chunks. After the first, a failure is raised unless it may `restart`."""
        return self._start(request, stream=True)

    async def prepare(self, request: Request, *, stream: bool = False) -> Prepared:
        """What `execute`, or with `stream=True` what `stream`, would send. Nothing is sent."""
        first, tenant = self._first, self._tenant
        if isinstance(first.source, Vendor):
            encoded = await tenant.encode(first, _checked(request), stream=stream)
            return prepared(encoded, *await tenant.sessions.forecast(encoded))
        if not (own := getattr(first.source, "prepare", None)):
            raise ConfigError(f"{self.info.id} is a registered provider, and has no wire form")
        as_given: Prepared = await own(self._with_model(request), stream=stream)
        return as_given

    async def count_tokens(self, request: Request) -> int | None:
        """The vendor's own count of the request's input tokens, or `None` if it offers none."""
        first, tenant = self._first, self._tenant
        tenant.runtime.under_way.check_open()
        if not isinstance(first.source, Vendor):
            own = getattr(first.source, "count_tokens", None)
            return await own(self._with_model(request)) if own else None
        counting = counting_request(await tenant.encode(first, _checked(request)))
        # Another model's count would be no answer, so there is no fallback.
        retries, sent = RetryOwner(tenant, [first], request, stream=True), 0
        await retries.lineup.start()
        while counting:
            attempt, sent = VendorAttempt(tenant, counting), sent + 1
            try:
                return await attempt.count()
            except ProviderError as error:
                await retries.recover(error, attempt, sent)
        return None

    async def compact(
        self,
        request: Request,
        *,
        above: int = 0,
        keep: int = 20_000,
        instructions: str | None = None,
    ) -> Summary | None:
        """A `Summary` of all but about `keep` tokens of the latest turns, for you to append.

        It is `None` while the prompt is under `above` tokens, or too little of it could go.
        `instructions` say what the summary should hold, in place of the usual ones. A reply that
        is cut, empty, refused or calls a tool raises `InvalidOutputError`. Where the cache depends
        on a forced `tool_choice` or an `output_schema`, the history is read at the full price.
        """
        tenant, began = self._tenant, self._tenant.runtime.clock.now()
        # The session may be warm on a fallback, which is then the model to size it for.
        lineup = Lineup(tenant, self._candidates(), _checked(request))
        await lineup.start()
        lineup.release()
        candidate, conversation = lineup.candidate, None
        if isinstance(candidate.source, Vendor):
            conversation = await tenant.encode(
                candidate, lineup.request, fallback=not lineup.is_first_choice
            )

        async def ask(piece: Request) -> Result:
            if conversation:
                piece = as_cached(piece, conversation)
            if request.timeout:
                left = request.timeout - (tenant.runtime.clock.now() - began)
                piece = replace(piece, timeout=max(round(left, 3), 0.001))
            return await self._start(piece, stream=True, summarising=True).collect()

        size = await sizing_of(tenant, conversation) if conversation else guessed_sizing(request)
        return await compact(ask, request, size, above=above, keep=keep, instructions=instructions)

    def keep_warm(
        self, request: Request, *, budget: float | Decimal
    ) -> AbstractAsyncContextManager[KeepWarmStatus]:
        """An `async with` block that keeps the cache of the request that you last sent alive.

        It refreshes until the block ends, `budget` dollars are spent, or the refreshes have cost as
        much as a rewrite. It gives a status with `refreshes`, `spent`, `spent_is_partial`, and in
        `stopped` any `KeepWarmStopped` event.
        """
        return warm_block(self._tenant, self._first, request, checked_budget(budget))

    def _with_model(self, request: Request) -> Request:
        return replace(request, model=_checked(request).model or self.info.default_model)

    def _candidates(self) -> list[Candidate]:
        return [self._first, *self._fallbacks()]

    def _start(self, request: Request, *, stream: bool, summarising: bool = False) -> Stream:
        checked = _checked(request)
        call = Call(self._tenant, self._candidates, checked, stream=stream, summarising=summarising)
        return CallStream(call)


def prepared(encoded: Encoded, forecast: Forecast, baseline: Baseline | None) -> Prepared:
    segments: dict[str, bytes] = {}
    for segment in encoded.send.segments:
        segments[segment.path] = segments.get(segment.path, b"") + segment.data
    return Prepared(
        provider=encoded.ask.target.vendor.id,
        model=encoded.ask.target.model,
        url=encoded.url,
        body=encoded.body,
        segments=segments,
        markers=encoded.markers,
        repairs=encoded.repairs,
        forecast=forecast,
        estimated_input_tokens=estimated_input_tokens(encoded.send.segments, baseline),
        input_budget=input_budget(encoded.ask.target.facts, encoded.ask.request.max_tokens),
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
