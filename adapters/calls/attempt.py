"""One attempt: a request is encoded, signed, sent and decoded, and the ledger is told."""

import asyncio
import math
from collections.abc import AsyncGenerator, AsyncIterator, Hashable, Sequence
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import replace

from warmwire.adapters.calls.credentials import KEY_HEADERS
from warmwire.adapters.calls.stopping import StopSequences
from warmwire.adapters.calls.tally import Tally
from warmwire.adapters.calls.tenant import Tenant
from warmwire.adapters.calls.tracking import TrackedSend
from warmwire.adapters.codec.ask import Ask
from warmwire.adapters.codec.limits import MAX_ERROR_BYTES
from warmwire.adapters.codec.mending import restated
from warmwire.adapters.codec.request import Encoded, declines_to_count, read_count
from warmwire.adapters.codec.response import Decoding, Outcome, decode
from warmwire.domain.bill import FREE
from warmwire.domain.cache.send import Ending, Status, ending_of
from warmwire.domain.cache.state import Invalidation
from warmwire.domain.errors import (
    AuthError,
    MalformedResponseError,
    MalformedToolArgsError,
    ProviderError,
)
from warmwire.domain.events import Repaired
from warmwire.domain.result import Chunk, Result, closing_chunks, is_empty_reply
from warmwire.domain.secrets import redact, secrets_in, secrets_in_url
from warmwire.domain.text import one_line
from warmwire.ports.keys import Grant
from warmwire.ports.transport import HttpRequest, HttpResponse, Timeouts

_ERROR_BODY_WAIT = 5.0
# Vendors say that a request on the flex tier may queue for this long.
_FLEX_WAIT = 900.0
_CLOSING_WAIT = 0.25
_CLOSING_READS = 8

# Chunks travel inwards in batches, one for each network read, as each hand-over costs time.
Batches = AsyncGenerator[Sequence[Chunk], None]


class EmptyReply(MalformedResponseError):
    """The model stopped without a word, which is worth one more attempt."""


class VendorAttempt:
    """One request to a vendor. `ending` is set once it is over, however it ends."""

    def __init__(
        self,
        tenant: Tenant,
        encoded: Encoded,
        *,
        accept_empty: bool = True,
        patience: float = math.inf,
    ) -> None:
        """`patience` cuts the seconds that the vendor may stay silent for."""
        self._patience = patience
        self.encoded = encoded
        self.ending: Ending | None = None
        # How it counts if it is stopped from outside.
        self.stopped_as: Status = "left"
        self._tenant = tenant
        self._accept_empty = accept_empty
        self._credentials = tenant.keyring.credentials(
            encoded.ask.target.vendor, encoded.ask.target.dialect
        )
        self._grant: Grant | None = None
        self._decoding: Decoding | None = None
        self._stops = StopSequences(encoded.expectation.unsent_stops)

    @property
    def tally(self) -> Tally:
        sent = Tally(requests=int(self._grant is not None))
        return sent + Tally.of(self.ending) if self.ending else sent

    @property
    def request_id(self) -> str | None:
        named = self._decoding.request_id if self._decoding else None
        return named and redact(named, self._secrets())

    def partial(self) -> Result | None:
        so_far = self._decoding.partial() if self._decoding else None
        return so_far and self._masked(self._stops.cut(so_far))

    async def batches(self) -> Batches:
        """Deltas, then the closing chunks. The connection is free before those or an error."""
        encoded, runtime = self.encoded, self._tenant.runtime
        ask, outcome, write = encoded.ask, None, None
        if encoded.repairs and not ask.refresh:
            runtime.events(Repaired(provider=ask.target.vendor.id, repairs=encoded.repairs))
        tracked = TrackedSend(self._tenant.sessions, encoded, runtime.keeps_warm(ask.request))
        try:
            declared = await tracked.begin()
            write = await runtime.writes.take_turn(encoded, await self._payer(), tracked.warm_bytes)
            async with await self._sent(declared) as response:
                decoding = self._decoding = Decoding(
                    encoded.expectation, response.status, response.headers, runtime.clock.now()
                )
                if decoding.refused:
                    decoding.feed(await _short_body(response.body))
                else:
                    async for data in response.body:
                        is_over = decoding.feed(data)
                        if write and decoding.has_begun:
                            runtime.writes.finish(write, cached=True)
                            write = None
                        if deltas := self._stops.let_through(decoding.take_deltas()):
                            yield deltas
                        if is_over:
                            await _drain(response.body, 0 if decoding.fault else _CLOSING_READS)
                            break
            outcome = decoding.outcome()
            result = None if outcome.error or self._accept_empty else outcome.result
            if result and is_empty_reply(result):
                outcome = decoding.outcome(EmptyReply("the reply was empty"))
        except ProviderError as error:
            outcome = self._decoding.outcome(error) if self._decoding else Outcome(error=error)
        except Exception:
            self.stopped_as = "failed"
            raise
        finally:
            ending = outcome.ending if outcome else ending_of(self.stopped_as, self.partial())
            self.ending = ending if self._grant else replace(ending, bill=FREE)
            if write:
                runtime.writes.finish(write, cached=ending.answered)
            report = await tracked.end(self.ending)
        # What was decoded before a fault is delivered, so how bytes were split never matters.
        rest = self._decoding.take_deltas() if self._decoding else []
        if deltas := self._stops.let_through(rest, is_last=True):
            yield deltas
        if outcome.error:
            raise await self._explained(outcome.error)
        assert outcome.result
        result = self._masked(self._stops.cut(outcome.result))
        yield list(closing_chunks(replace(result, cache=report or result.cache)))

    async def count(self) -> int | None:
        """Send a request to the vendor's endpoint for counting tokens."""
        try:
            async with await self._sent() as response:
                body = await _short_body(response.body)
        except ProviderError as error:
            failure: ProviderError | None = error
        else:
            if 200 <= response.status < 300:
                return read_count(body)
            expected, now = self.encoded.expectation, self._tenant.runtime.clock.now()
            failure = decode(expected, response.status, response.headers, [body], now).error
        assert failure
        if declines_to_count(failure):
            return None
        raise await self._explained(failure)

    async def _payer(self) -> Hashable:
        """Calls can read each other's cache entries only if this is the same."""
        own = self.encoded.ask.request.extra_headers or {}
        keys = {name.lower(): text for name, text in own.items() if name.lower() in KEY_HEADERS}
        return self._tenant.name, hash((await self._credentials.key(), frozenset(keys.items())))

    async def _sent(
        self, declared: tuple[Invalidation, ...] = ()
    ) -> AbstractAsyncContextManager[HttpResponse]:
        encoded, runtime = self.encoded, self._tenant.runtime
        grant = await self._credentials.grant(encoded.url, encoded.body)
        runtime.under_way.check_open()
        self._grant = grant
        request = HttpRequest(
            encoded.url,
            headers={**grant.headers, **encoded.headers},
            body=encoded.body,
            timeouts=_timeouts_for(encoded.ask, runtime.timeouts, self._patience),
            context=replace(encoded.ask, declared=declared) if declared else encoded.ask,
        )
        return runtime.transport.send(request)

    def _secrets(self) -> list[str]:
        encoded, granted = self.encoded, self._grant.secrets if self._grant else ()
        return [*granted, *secrets_in(encoded.headers), *secrets_in_url(encoded.url)]

    def _masked(self, result: Result) -> Result:
        """`result` without any secret that a gateway has echoed in a header."""
        said = "\n".join(result.headers.values())
        if not (echoed := [secret for secret in self._secrets() if secret in said]):
            return result
        headers = {name: redact(text, echoed) for name, text in result.headers.items()}
        request_id = result.request_id and redact(result.request_id, echoed)
        return replace(result, headers=headers, request_id=request_id)

    async def _explained(self, error: ProviderError) -> ProviderError:
        encoded, grant = self.encoded, self._grant
        if grant is None:
            return error
        # Vendors quote rejected keys and whole URLs, and their words end up in logs and terminals.
        secrets = self._secrets()
        error.partial = error.partial and self._masked(self._stops.cut(error.partial))
        error.args = (one_line(redact(restated(error, encoded.ask), secrets)),)
        for name in ("request_id", "code", "param"):
            if said := getattr(error, name):
                setattr(error, name, one_line(redact(said, secrets)))
        for call in (error, *error.others) if isinstance(error, MalformedToolArgsError) else ():
            call.text = call.text and redact(call.text, secrets)
        error.__context__ = error.__cause__ = None
        if isinstance(error, AuthError):
            with suppress(AuthError):
                fresh = await self._credentials.grant(encoded.url, encoded.body, refresh=True)
                if fresh.secrets != grant.secrets:
                    error.retryable, error.retry_after = True, 0.0
        return error


def _timeouts_for(ask: Ask, usual: Timeouts, patience: float) -> Timeouts:
    deadline, silences = ask.request.timeout, (usual.header, usual.stall)
    if ask.counting and deadline:
        return replace(usual, total=min(usual.total or deadline, deadline))
    if patience < math.inf:
        header, stall = (min(limit or patience, patience) for limit in silences)
    elif ask.tier == "flex":
        header, stall = (limit and max(limit, _FLEX_WAIT, deadline or 0) for limit in silences)
    else:
        return usual
    return replace(usual, header=header, stall=stall)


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


async def _drain(body: AsyncIterator[bytes], reads: int) -> None:
    """Read the end of the HTTP message, if it comes at once, so the connection can be reused."""
    with suppress(ProviderError, TimeoutError, StopAsyncIteration):
        async with asyncio.timeout(_CLOSING_WAIT):
            for _ in range(reads):
                await anext(body)
