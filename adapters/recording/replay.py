"""Answers requests from a recording."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from http import HTTPStatus
from typing import Literal

from warmwire.adapters.clock import SystemClock
from warmwire.adapters.codec.dialects import DIALECTS
from warmwire.adapters.codec.request import Encoded
from warmwire.adapters.codec.response import Outcome, decode
from warmwire.adapters.codec.target import Target, dialect_of
from warmwire.adapters.recording import file
from warmwire.adapters.recording.matching import asks_the_same, first_difference, is_same_kind
from warmwire.domain import errors
from warmwire.domain.models import ModelFacts
from warmwire.domain.secrets import redact, secrets_in
from warmwire.domain.text import one_line
from warmwire.ports.catalog import ModelCatalog
from warmwire.ports.clock import Clock
from warmwire.ports.transport import HttpRequest, HttpResponse


class ReplayMismatchError(AssertionError):
    """A request is not in the recording. The message says where it differs."""


class Playback:
    """A transport that gives one recorded response, whatever it is asked."""

    def __init__(self, response: file.RecordedResponse, clock: Clock | None = None) -> None:
        """With a `clock`, it keeps the recorded pace."""
        self._response = response
        self._pieces = response.pieces()
        self._clock = clock

    @asynccontextmanager
    async def send(self, request: HttpRequest) -> AsyncIterator[HttpResponse]:
        response, clock = self._response, self._clock
        started = clock.now() if clock else 0.0

        async def wait_until(offset: float) -> None:
            if clock and (remaining := started + offset - clock.now()) > 0:
                await clock.sleep(remaining)

        async def body() -> AsyncIterator[bytes]:
            for at, data in self._pieces:
                if clock:
                    await wait_until(at)
                yield data
            if response.failure:
                await wait_until(response.ended_at)
                raise _error(response.failure)

        if response.status is None:
            await wait_until(response.ended_at)
            raise _error(response.failure)
        await wait_until(response.headers_at)
        yield HttpResponse(response.status, response.headers, body())


class _RecordedTime:
    """It is always the moment of the next unplayed exchange, so verdicts come out as they did."""

    def __init__(
        self, exchanges: list[file.RecordedExchange], unplayed: dict[int, file.RecordedExchange]
    ) -> None:
        self._exchanges = exchanges
        self._unplayed = unplayed

    def now(self) -> float:
        for exchange in self._unplayed.values():
            return exchange.sent_at
        return self._exchanges[-1].sent_at if self._exchanges else 0.0

    async def sleep(self, seconds: float) -> None:
        """A back-off before a recorded retry is skipped. A wait that led to nothing is real."""
        played = (e for n, e in enumerate(self._exchanges, start=1) if n not in self._unplayed)
        sent = {exchange.body_digest: exchange.sent_at for exchange in played}
        retried = any(
            not e.refresh and e.sent_at - sent.get(e.body_digest, e.sent_at) >= seconds / 2
            for e in self._unplayed.values()
        )
        await asyncio.sleep(0 if retried else seconds)


class _RecordedFacts:
    """A catalogue with the facts of each model's first attempt, before a refusal taught more."""

    def __init__(
        self, exchanges: list[file.RecordedExchange], unplayed: dict[int, file.RecordedExchange]
    ) -> None:
        self._first = {(e.vendor.id, e.model): e.facts for e in reversed(exchanges)}
        self._unplayed = unplayed

    async def model(self, vendor: str, model: str) -> ModelFacts | None:
        first = self._first.get((vendor, model))
        if first and first.prices:
            return first
        # No refusal teaches a price, so later facts with one came from a catalogue that was late.
        own = (
            e.facts for e in self._unplayed.values() if (e.vendor.id, e.model) == (vendor, model)
        )
        upcoming = next(own, None)
        return upcoming if upcoming and upcoming.prices else first


class ReplayTransport:
    """A transport that answers from a recording, on the recorded time.

    Each request gets the first unplayed reply to the same request, whatever its `session_id`. With
    `match="order"` it gets the next reply, whatever it asks. `paced` delivers chunks at their
    recorded pace. `connect` uses its `catalog` and `clock`.
    """

    _is_simulated = True

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        match: Literal["request", "order"] = "request",
        paced: bool = False,
        clock: Clock | None = None,
    ) -> None:
        if match not in ("request", "order"):
            raise ValueError(f"match must be 'request' or 'order', not {match!r}")
        self._path = path
        self._in_order = match == "order"
        exchanges = file.read(path, with_counts=True)
        # Exchanges are saved as they end, and played as they were sent.
        self._unplayed = dict(sorted(enumerate(exchanges, start=1), key=lambda e: e[1].sent_at))
        # Refusals with no answer after them yet, each with the bodies that it has answered.
        self._final_refusals: list[tuple[file.RecordedExchange, set[str]]] = []
        self._pace = (clock or SystemClock()) if paced else None
        self.catalog: ModelCatalog = _RecordedFacts(exchanges, self._unplayed)
        self.clock: Clock = _RecordedTime(exchanges, self._unplayed)

    @property
    def remaining(self) -> int:
        """How many exchanges are unplayed, refreshes aside: a replay may skip their pause."""
        return len([exchange for exchange in self._unplayed.values() if not exchange.refresh])

    @asynccontextmanager
    async def send(self, request: HttpRequest) -> AsyncIterator[HttpResponse]:
        """Answer from the recording, or raise `ReplayMismatchError`."""
        exchange = self._refusal_for(request) or self._take(request)
        async with Playback(exchange.response, self._pace).send(request) as response:
            yield response

    def _refusal_for(self, request: HttpRequest) -> file.RecordedExchange | None:
        """A call that ended in a refusal ends in it again, even if it is mended these days."""
        for refusal, answered in self._final_refusals:
            digest = file.digest_of(request)
            is_mended = digest not in answered and asks_the_same(refusal, request)
            if is_mended and not self._holds_a_mend(refusal, request):
                answered.add(digest)
                return refusal
        return None

    def _holds_a_mend(self, refusal: file.RecordedExchange, request: HttpRequest) -> bool:
        """Whether the refused request was next sent in another form. Version 1 knew no mending."""
        again = next((e for e in self._unplayed.values() if asks_the_same(e, request)), refusal)
        return refusal.version > 1 and again.body_digest != refusal.body_digest

    def _take(self, request: HttpRequest) -> file.RecordedExchange:
        number = self._find(request)
        if number is None:
            raise ReplayMismatchError(self._explain(request))
        played = self._unplayed.pop(number)
        # A refresh that was skipped would hold the clock at its own moment.
        for earlier in [n for n, e in self._unplayed.items() if n < number and e.refresh]:
            if self._unplayed[earlier].request["session_id"] == played.request["session_id"]:
                del self._unplayed[earlier]
        still_final = (r for r in self._final_refusals if not asks_the_same(r[0], request))
        self._final_refusals = list(still_final)
        if (played.response.status or 0) >= HTTPStatus.BAD_REQUEST:
            self._final_refusals.append((played, {file.digest_of(request)}))
        return played

    def _find(self, request: HttpRequest) -> int | None:
        unplayed = self._unplayed.items()
        if self._in_order:
            return next((n for n, e in unplayed if is_same_kind(e, request)), None)
        wanted = (file.path_of(request), file.digest_of(request))
        same_bytes = (n for n, e in unplayed if (e.path, e.body_digest) == wanted)
        same_request = (n for n, e in unplayed if asks_the_same(e, request))
        return next(same_bytes, None) or next(same_request, None)

    def _explain(self, request: HttpRequest) -> str:
        if not self._unplayed:
            return f"every exchange in {self._path} has been played, and another request came"
        alike = (n for n, e in self._unplayed.items() if is_same_kind(e, request))
        number = next(alike, min(self._unplayed))
        place, was, now = first_difference(self._unplayed[number], request)
        return (
            "the request is not in the recording; record again, or replay in order\n"
            f"  recorded: {was!r}\n"
            f"  now:      {redact(now, secrets_in(request.headers))!r}\n"
            f"It differs from exchange {number} of {self._path} at {one_line(place)}"
        )


def decoded(exchange: file.RecordedExchange) -> tuple[Encoded, Outcome]:
    """A recorded request encoded again, and what its response comes to."""
    vendor = exchange.vendor
    target = Target(
        vendor, dialect_of(vendor.id, vendor.dialect, DIALECTS), exchange.model, exchange.facts
    )
    encoded = exchange.encoded_for(target)
    return encoded, outcome_of(encoded, exchange.response, exchange.sent_at)


def outcome_of(encoded: Encoded, response: file.RecordedResponse, sent_at: float) -> Outcome:
    if response.status is None:
        return Outcome(error=_error(response.failure))
    body = (data for _, data in response.pieces())
    cut_by = _error(response.failure) if response.failure else None
    return decode(encoded.expectation, response.status, response.headers, body, sent_at, cut_by)


def catalog_of(exchanges: list[file.RecordedExchange]) -> ModelCatalog:
    return _RecordedFacts(exchanges, dict(enumerate(exchanges)))


def _error(failure: file.RecordedFailure | None) -> errors.ProviderError:
    if failure is None:
        return errors.ProviderConnectionError("the recording holds no response")
    kind = getattr(errors, failure.type, None)
    if not (isinstance(kind, type) and issubclass(kind, errors.ProviderError)):
        kind = errors.ProviderConnectionError
    error: errors.ProviderError = kind(failure.message, retry_after=failure.retry_after)
    return error
