import asyncio
import json
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import zip_longest

from warmwire.adapters.clock import SystemClock
from warmwire.adapters.codec.decoding import Decoding
from warmwire.adapters.codec.dialects import DIALECTS
from warmwire.adapters.codec.encoding import Encoded, encode
from warmwire.adapters.codec.target import Target, dialect_of
from warmwire.adapters.fakes import FakeCatalog
from warmwire.adapters.recording import file
from warmwire.domain import errors
from warmwire.domain.result import Result
from warmwire.ports.catalog import ModelCatalog
from warmwire.ports.clock import Clock
from warmwire.ports.transport import HttpRequest, HttpResponse


class ReplayMismatchError(AssertionError):
    """A request is not in the recording. The message says where it differs."""


class Playback:
    """A transport that gives one recorded response, whatever it is asked."""

    def __init__(self, response: file.Response, clock: Clock | None = None) -> None:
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

    def __init__(self, exchanges: list[file.Exchange], unplayed: dict[int, file.Exchange]) -> None:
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


class ReplayTransport:
    """A transport that answers from a recording, by finding the same request in it."""

    def __init__(
        self, path: str | os.PathLike[str], *, paced: bool = False, clock: Clock | None = None
    ) -> None:
        self._path = path
        exchanges = file.read(path)
        self._unplayed = dict(enumerate(exchanges, start=1))
        self._pace = (clock or SystemClock()) if paced else None
        self.catalog: ModelCatalog = catalog_of(exchanges)
        self.clock: Clock = _RecordedTime(exchanges, self._unplayed)

    @property
    def remaining(self) -> int:
        """How many exchanges are unplayed, refreshes aside: a replay may skip their pause."""
        return len([exchange for exchange in self._unplayed.values() if not exchange.refresh])

    @asynccontextmanager
    async def send(self, request: HttpRequest) -> AsyncIterator[HttpResponse]:
        """Answer from the recording, or raise `ReplayMismatchError`."""
        wanted = (file.path_of(request), file.digest_of(request))
        matches = (n for n, e in self._unplayed.items() if (e.path, e.body_digest) == wanted)
        number = next(matches, None)
        if number is None:
            raise ReplayMismatchError(self._explain(request))
        played = self._unplayed.pop(number)
        # A refresh that was skipped would hold the clock at its own moment.
        for earlier in [n for n, e in self._unplayed.items() if n < number and e.refresh]:
            if self._unplayed[earlier].request["session_id"] == played.request["session_id"]:
                del self._unplayed[earlier]
        async with Playback(played.response, self._pace).send(request) as response:
            yield response

    def _explain(self, request: HttpRequest) -> str:
        for number, exchange in self._unplayed.items():
            place = _first_difference(exchange, request)
            return f"the request differs from exchange {number} of {self._path} at {place}"
        return f"every exchange in {self._path} has been played, and another request came"


def decoded(exchange: file.Exchange) -> tuple[Encoded, Result | errors.ProviderError]:
    """A recorded request encoded again, and what its response comes to."""
    vendor, response = exchange.vendor, exchange.response
    target = Target(
        vendor, dialect_of(vendor.id, vendor.dialect, DIALECTS), exchange.model, exchange.facts
    )
    request = exchange.load_request()
    encoded = encode(request, target, stream=exchange.stream, refresh=exchange.refresh)
    if response.status is None:
        return encoded, _error(response.failure)
    decoding = Decoding(encoded, response.status, response.headers, exchange.sent_at)
    try:
        closed = any(decoding.feed(data) for _, data in response.pieces())
        if response.failure and not (closed or decoding.refused):
            raise _error(response.failure)
        return encoded, decoding.end()
    except errors.ProviderError as error:
        decoding.annotate(error)
        return encoded, error


def catalog_of(exchanges: list[file.Exchange]) -> FakeCatalog:
    return FakeCatalog({f"{e.vendor.id}/{e.model}": e.facts for e in exchanges if e.facts})


def _first_difference(exchange: file.Exchange, request: HttpRequest) -> str:
    if (path := file.path_of(request)) != exchange.path:
        return f"its URL: {path} was {exchange.path}"
    recorded, sent = exchange.segments, file.segment_lines(request)
    paths_sent = {line.partition(" ")[2] for line in sent}
    for was, now in zip_longest(recorded, sent, fillvalue=""):
        if was != now:
            old_path, new_path = was.partition(" ")[2], now.partition(" ")[2]
            return old_path if old_path and old_path not in paths_sent else new_path or old_path
    body = json.loads(request.body or "{}")
    changed = (key for key in body | exchange.body if body.get(key) != exchange.body.get(key))
    return f"the body's field {next(changed, 'order')}"


def _error(failure: file.Failure | None) -> errors.ProviderError:
    if failure is None:
        return errors.ProviderConnectionError("the recording holds no response")
    kind = getattr(errors, failure.type, None)
    if not (isinstance(kind, type) and issubclass(kind, errors.ProviderError)):
        kind = errors.ProviderConnectionError
    error: errors.ProviderError = kind(failure.message, retry_after=failure.retry_after)
    return error
