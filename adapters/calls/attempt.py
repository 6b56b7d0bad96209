"""One attempt: a request is encoded, signed, sent and decoded, and the ledger is told."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from warmwire.adapters.calls.runtime import Runtime
from warmwire.adapters.calls.tally import Tally
from warmwire.adapters.calls.tracking import TrackedSend
from warmwire.adapters.codec.limits import MAX_ERROR_BYTES
from warmwire.adapters.codec.mending.lessons import Lesson
from warmwire.adapters.codec.mending.positions import restated
from warmwire.adapters.codec.request.count import declines_to_count, read_count
from warmwire.adapters.codec.request.encode import Encoded, encode
from warmwire.adapters.codec.response.decode import Decoding
from warmwire.adapters.codec.vendors.record import Vendor
from warmwire.domain.bill import FREE
from warmwire.domain.cache.send import Status, ending_of
from warmwire.domain.errors import (
    AuthError,
    MalformedResponseError,
    MalformedToolArgsError,
    ProviderError,
)
from warmwire.domain.events import Repaired
from warmwire.domain.request import Request
from warmwire.domain.result import Chunk, Result, closing_chunks, is_empty_reply
from warmwire.domain.secrets import redact, secrets_in, secrets_in_url
from warmwire.domain.text import one_line
from warmwire.ports.keys import Grant
from warmwire.ports.provider import ProviderInfo
from warmwire.ports.transport import HttpRequest

_ERROR_BODY_WAIT = 5.0
_CLOSING_WAIT = 0.25
_CLOSING_READS = 8

# Chunks travel inwards in batches, one for each network read, as each hand-over costs time.
Batches = AsyncGenerator[Sequence[Chunk], None]


class EmptyReply(MalformedResponseError):
    """The model stopped without a word, which is worth one more attempt."""


class VendorModel:
    """A model at a vendor, or the vendor's default one, on which attempts can be made."""

    def __init__(self, vendor: Vendor, model: str | None, runtime: Runtime) -> None:
        self.info = ProviderInfo(
            id=vendor.id, name=vendor.name or vendor.id, default_model=model or vendor.default_model
        )
        self.vendor = vendor.with_full_url()
        self._model = model
        self._runtime = runtime

    def on(self, runtime: Runtime) -> "VendorModel":
        return VendorModel(self.vendor, self._model, runtime)

    async def encode(
        self,
        request: Request,
        *,
        stream: bool,
        refresh: bool = False,
        fallback: bool = False,
        lessons: Sequence[Lesson] = (),
    ) -> Encoded:
        """`lessons` are those of this call, which hold for it however narrow they are."""
        target = await self._runtime.accounts.target(self.vendor, self._model, request)
        learnt = self._runtime.accounts.learnt(target, request.session_id, lessons)
        encoded = encode(
            learnt.without_stale_reasoning(request),
            learnt.applied_to(target),
            stream=stream,
            default_cache=self._runtime.default_cache,
            refresh=refresh,
            fallback=fallback,
            memo=self._runtime.shelf,
        )
        return learnt.reported_in(encoded)

    async def send(self, encoded: Encoded, tally: Tally, *, accept_empty: bool = True) -> Batches:
        """Deltas, then the closing chunks. The connection is free before those or an error."""
        runtime, tracked = self._runtime, self._track(encoded, tally)
        http = decoding = result = failure = None
        status: Status = "left"
        try:
            if declared := await tracked.begin():
                encoded = replace(encoded, declared=declared)
            http = await self._signed(encoded)
            tally.attempts += 1
            async with runtime.transport.send(http.request) as response:
                decoding = Decoding(encoded, response.status, response.headers, runtime.clock.now())
                tally.partial = decoding.partial
                if decoding.refused:
                    decoding.feed(await _short_body(response.body))
                else:
                    async for data in response.body:
                        finished = decoding.feed(data)
                        if deltas := decoding.take_deltas():
                            yield deltas
                        if finished:
                            await _drain(response.body)
                            break
            result = _unless_empty(decoding.end(), accept_empty)
            status = "done"
        except Exception as error:
            status = "failed"
            if not isinstance(error, ProviderError):
                raise
            failure = error
        finally:
            if failure and decoding:
                decoding.annotate(failure)
            ending = ending_of(
                status, result or (decoding.partial() if decoding else None), failure
            )
            if http is None:
                ending = replace(ending, bill=FREE)
            tally.add(ending)
            report = await tracked.end(ending)
        # What was decoded before a fault is delivered, so how bytes were split never matters.
        if decoding and (deltas := decoding.take_deltas()):
            yield deltas
        if failure:
            raise await self._explained(failure, encoded, http, decoding)
        assert result
        yield list(closing_chunks(replace(result, cache=report or result.cache)))

    async def count(self, encoded: Encoded) -> int | None:
        """Send a request to the vendor's endpoint for counting tokens."""
        http, decoding = await self._signed(encoded), None
        try:
            async with self._runtime.transport.send(http.request) as response:
                body = await _short_body(response.body)
            if 200 <= response.status < 300:
                return read_count(body)
            now = self._runtime.clock.now()
            decoding = Decoding(encoded, response.status, response.headers, now)
            decoding.feed(body)
            decoding.end()
        except ProviderError as error:
            if declines_to_count(error):
                return None
            failure = error
        raise await self._explained(failure, encoded, http, decoding)

    def _track(self, encoded: Encoded, tally: Tally) -> TrackedSend:
        runtime, wanted = self._runtime, encoded.request.keep_warm
        tally.encoded, tally.partial = encoded, lambda: None
        if encoded.repairs and not encoded.refresh:
            runtime.events(Repaired(provider=self.info.id, repairs=encoded.repairs))
        return runtime.tracker.track(encoded, runtime.keep_warm if wanted is None else wanted)

    async def _signed(self, encoded: Encoded) -> "_Signed":
        grant = await self._runtime.accounts.credentials(encoded.target).grant(
            encoded.url, encoded.body
        )
        self._runtime.under_way.check_open()
        request = HttpRequest(
            encoded.url,
            headers={**grant.headers, **encoded.headers},
            body=encoded.body,
            timeouts=self._runtime.timeouts,
            context=encoded,
        )
        return _Signed(request, grant)

    async def _explained(
        self,
        error: ProviderError,
        encoded: Encoded,
        http: "_Signed | None",
        decoding: Decoding | None,
    ) -> ProviderError:
        if decoding:
            decoding.annotate(error)
        if http is None:
            return error
        # Vendors quote rejected keys and whole URLs, and their words end up in logs and terminals.
        secrets = (
            *http.grant.secrets,
            *secrets_in(http.request.headers),
            *secrets_in_url(encoded.url),
        )
        error.args = (one_line(redact(restated(error, encoded), secrets)),)
        for name in ("request_id", "code", "param"):
            if said := getattr(error, name):
                setattr(error, name, one_line(redact(said, secrets)))
        for call in (error, *error.others) if isinstance(error, MalformedToolArgsError) else ():
            call.text = call.text and redact(call.text, secrets)
        error.__context__ = error.__cause__ = None
        if isinstance(error, AuthError):
            with suppress(AuthError):
                credentials = self._runtime.accounts.credentials(encoded.target)
                fresh = await credentials.grant(encoded.url, encoded.body, refresh=True)
                if fresh.secrets != http.grant.secrets:
                    error.retryable, error.retry_after = True, 0.0
        return error


class _Signed(NamedTuple):
    request: HttpRequest
    grant: Grant


def _unless_empty(result: Result, accept_empty: bool) -> Result:
    if not accept_empty and is_empty_reply(result):
        raise EmptyReply("the reply was empty")
    return result


async def _short_body(body: AsyncIterator[bytes]) -> bytes:
    """As much of an error or a count as comes quickly. A status is enough to act on."""
    received = bytearray()
    with suppress(ProviderError, TimeoutError):
        async with asyncio.timeout(_ERROR_BODY_WAIT):
            async for data in body:
                received += data[: MAX_ERROR_BYTES - len(received)]
                if len(received) == MAX_ERROR_BYTES:
                    break
    return bytes(received)


async def _drain(body: AsyncIterator[bytes]) -> None:
    """Read the end of the HTTP message, if it comes at once, so the connection can be reused."""
    with suppress(ProviderError, TimeoutError, StopAsyncIteration):
        async with asyncio.timeout(_CLOSING_WAIT):
            for _ in range(_CLOSING_READS):
                await anext(body)
