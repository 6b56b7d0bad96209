"""One attempt: a request is encoded, signed, sent and decoded, and the ledger is told."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import suppress
from dataclasses import replace

from warmwire.adapters.calls.account import Accounts
from warmwire.adapters.calls.runtime import Runtime
from warmwire.adapters.codec.decoding import Decoding
from warmwire.adapters.codec.encoding import Encoded, encode
from warmwire.adapters.codec.limits import MAX_ERROR_BYTES
from warmwire.adapters.codec.vendors.record import Vendor
from warmwire.domain.cache.ledger import Status, ending_of
from warmwire.domain.errors import AuthError, ProviderError
from warmwire.domain.events import Repaired
from warmwire.domain.request import Request
from warmwire.domain.result import Chunk, closing_chunks
from warmwire.domain.secrets import redact, secrets_in
from warmwire.domain.text import one_line
from warmwire.ports.keys import Grant
from warmwire.ports.provider import ProviderInfo
from warmwire.ports.transport import HttpRequest

_ERROR_BODY_WAIT = 5.0
_CLOSING_WAIT = 0.25
_CLOSING_READS = 8

# Chunks travel inwards in batches, one for each network read, as each hand-over costs time.
Batches = AsyncGenerator[Sequence[Chunk], None]


class VendorModel:
    """A model at a vendor, or the vendor's default one, on which attempts can be made."""

    def __init__(
        self, vendor: Vendor, model: str | None, accounts: Accounts, runtime: Runtime
    ) -> None:
        self.info = ProviderInfo(
            id=vendor.id, name=vendor.name or vendor.id, default_model=model or vendor.default_model
        )
        self._vendor = vendor.with_full_url()
        self._model = model
        self._accounts = accounts
        self._runtime = runtime

    async def encode(self, request: Request, *, stream: bool, refresh: bool = False) -> Encoded:
        target = await self._accounts.target(self._vendor, self._model, request)
        default = self._runtime.default_cache
        return encode(request, target, stream=stream, default_cache=default, refresh=refresh)

    async def attempt(self, request: Request, *, stream: bool) -> Batches:
        encoded = await self.encode(request, stream=stream)
        if encoded.repairs:
            self._runtime.events(Repaired(provider=self.info.id, repairs=encoded.repairs))
        return self.send(encoded)

    async def send(self, encoded: Encoded) -> Batches:
        """Deltas, then the closing chunks. The connection is free before those or an error."""
        runtime, tracked = self._runtime, self._runtime.tracker.track(encoded)
        grant = decoding = result = failure = None
        status: Status = "left"
        try:
            encoded = replace(encoded, declared=await tracked.begin())
            grant = await self._accounts.credentials(encoded.target).grant(
                encoded.url, encoded.body
            )
            async with runtime.transport.send(self._http(encoded, grant)) as response:
                decoding = Decoding(encoded, response.status, response.headers, runtime.clock.now())
                if decoding.refused:
                    decoding.feed(await _error_body(response.body))
                else:
                    async for data in response.body:
                        finished = decoding.feed(data)
                        yield decoding.take_deltas()
                        if finished:
                            await _drain(response.body)
                            break
            result, status = decoding.end(), "done"
        except ProviderError as error:
            failure, status = error, "failed"
        finally:
            so_far = result or (decoding.partial() if decoding else None)
            report = await tracked.end(ending_of(status, so_far))
        if decoding:
            # What was decoded before a fault is delivered, so how bytes were split never matters.
            yield decoding.take_deltas()
        if failure:
            raise await self._explained(failure, encoded, grant, decoding)
        assert result
        yield list(closing_chunks(replace(result, cache=report or result.cache)))

    def _http(self, encoded: Encoded, grant: Grant) -> HttpRequest:
        return HttpRequest(
            encoded.url,
            headers={**grant.headers, **encoded.headers},
            body=encoded.body,
            timeouts=self._runtime.timeouts,
            context=encoded,
        )

    async def _explained(
        self, error: ProviderError, encoded: Encoded, grant: Grant | None, decoding: Decoding | None
    ) -> ProviderError:
        if decoding:
            decoding.annotate(error)
        if grant is None:
            return error
        # Vendors quote rejected keys, and their words end up in logs and terminals.
        secrets = (*grant.secrets, *secrets_in({**grant.headers, **encoded.headers}))
        error.args = (one_line(redact(error.message, secrets)),)
        error.request_id = error.request_id and one_line(redact(error.request_id, secrets))
        error.__context__ = error.__cause__ = None
        if isinstance(error, AuthError):
            with suppress(AuthError):
                credentials = self._accounts.credentials(encoded.target)
                fresh = await credentials.grant(encoded.url, encoded.body, refresh=True)
                if fresh.secrets != grant.secrets:
                    error.retryable, error.retry_after = True, 0.0
        return error


async def _error_body(body: AsyncIterator[bytes]) -> bytes:
    """As much as comes quickly. The status is enough to act on."""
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
