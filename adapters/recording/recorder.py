"""Saves traffic as it passes, with its secrets masked."""

import asyncio
import json
import os
import sys
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any

from warmwire.adapters.clock import SystemClock
from warmwire.adapters.codec.ask import Ask
from warmwire.adapters.codec.request import Encoded, encode
from warmwire.adapters.events import logger
from warmwire.adapters.recording import file
from warmwire.adapters.recording.rerecording import Rerecording
from warmwire.adapters.recording.schema import plain, vendor_table
from warmwire.adapters.recording.writer import RecordingWriter
from warmwire.domain.errors import ProviderError
from warmwire.domain.secrets import is_credential, redact, secrets_in, secrets_in_url
from warmwire.ports.clock import Clock
from warmwire.ports.transport import HttpRequest, HttpResponse, Transport

# They describe the bytes before the transport decompressed them.
_STALE_HEADERS = ("content-encoding", "content-length", "transfer-encoding")
# The fields of an exchange that hold anyone's text. The others are the format's own words.
_MAY_HOLD_SECRETS = ("vendor", "declared", "request", "path", "body", "response")


class RecordingTransport:
    """A transport that saves each attempt through `transport` to the file at `path`, for one
    client.

    A file that is no recording, or that another recorder has, is a `ConfigError`. An older
    recording stays until a good reply comes, and is in `NAME.bak` if the run then fails. A full
    disk or a killed process loses no earlier exchange. An attempt that is cancelled before any
    response is not saved.
    """

    _is_recorder = True

    def __init__(
        self, transport: Transport, path: str | os.PathLike[str], *, clock: Clock | None = None
    ) -> None:
        self._transport = transport
        self._path = Path(path)
        self._clock = clock or SystemClock()
        self._rerecording = Rerecording(RecordingWriter(self._path))
        self._thread = ThreadPoolExecutor(1, "warmwire-recorder")
        self._unsaved: set[Callable[[], None]] = set()
        self._closed = False

    async def aclose(self) -> None:
        """Save what has come, and let go of the file for good. The wrapped transport stays open."""
        if not self._closed:
            self._closed = True
            for save in list(self._unsaved):
                self._thread.submit(save)
            await self._in_order(
                partial(self._rerecording.close, crashed=sys.exception() is not None)
            )
            self._thread.shutdown()

    @asynccontextmanager
    async def send(self, request: HttpRequest) -> AsyncIterator[HttpResponse]:
        """Pass the request on, and save the exchange when it ends."""
        if self._closed:
            raise RuntimeError(f"the recorder of {self._path} is closed; make one for each client")
        sent_at = self._clock.now()
        seen = file.RecordedResponse()
        pieces: list[tuple[float, bytes]] = []

        def elapsed() -> float:
            return round(self._clock.now() - sent_at, 4)

        def note(error: ProviderError) -> None:
            seen.failure = file.RecordedFailure(
                type(error).__name__, error.message, error.retry_after
            )

        async def tee(body: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
            try:
                async for data in body:
                    pieces.append((elapsed(), data))
                    yield data
            except ProviderError as error:
                note(error)
                raise

        def save() -> None:
            if (ask := file.ask_of(request)) and (seen.status or seen.failure):
                self._save(request, ask, sent_at, seen, list(pieces))

        self._unsaved.add(save)
        try:
            async with self._transport.send(request) as response:
                seen.status, seen.headers_at = response.status, elapsed()
                seen.headers = {
                    name: value
                    for name, value in response.headers.items()
                    if not is_credential(name) and name not in _STALE_HEADERS
                }
                yield HttpResponse(response.status, response.headers, tee(response.body))
        except ProviderError as error:
            if seen.status is None:
                note(error)
            raise
        finally:
            seen.ended_at = elapsed()
            self._unsaved.remove(save)
            if not self._closed:
                await self._in_order(save)

    async def _in_order(self, work: Callable[[], None]) -> None:
        """Do `work` off the event loop, even if the task is cancelled meanwhile."""
        await asyncio.shield(asyncio.wrap_future(self._thread.submit(work)))

    def _save(
        self,
        request: HttpRequest,
        ask: Ask,
        sent_at: float,
        response: file.RecordedResponse,
        pieces: list[tuple[float, bytes]],
    ) -> None:
        secrets = [*secrets_in(request.headers), *secrets_in_url(request.url)]
        try:
            encoded = encode(ask)
            exchange = _exchange(request, encoded, sent_at, response)
            stored = plain(exchange)
            stored |= {name: _masked(stored[name], secrets) for name in _MAY_HOLD_SECRETS}
            stored["response"]["chunks"] = response.chunks = _redacted(pieces, secrets)
            self._rerecording.add(exchange, encoded, json.dumps(stored, indent=1).encode())
        except Exception as error:
            # The reply is paid for, so a full disk does not get to fail it.
            logger.error("An exchange could not be saved to %s: %s", self._path, error)


def _exchange(
    request: HttpRequest, encoded: Encoded, sent_at: float, response: file.RecordedResponse
) -> file.RecordedExchange:
    ask, target = encoded.ask, encoded.ask.target
    return file.RecordedExchange(
        version=file.VERSION,
        sent_at=sent_at,
        stored_vendor=vendor_table(target.vendor),
        model=target.model,
        stored_facts=plain(target.facts),
        **{name: getattr(ask, name) for name in file.SWITCHES},
        cache=ask.cache,
        stored_journal=plain(ask.declared),
        request=file.dump_request(ask.request),
        segments=[f"{segment.digest:016x} {segment.path}" for segment in encoded.send.segments],
        path=file.path_of(request),
        body_digest=file.digest_of(request),
        body=json.loads(request.body),
        response=response,
    )


def _masked(value: Any, secrets: list[str]) -> Any:
    """Only strings are masked, never a field's name or a number."""
    if isinstance(value, dict):
        return {name: _masked(item, secrets) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_masked(item, secrets) for item in value]
    return redact(value, secrets) if isinstance(value, str) else value


def _redacted(pieces: list[tuple[float, bytes]], secrets: list[str]) -> list[tuple[float, str]]:
    """A key may straddle two chunks, so the whole body is masked and then cut as it came."""
    # In Latin-1 a character is a byte, so the masked body is as long as the real one.
    as_bytes = [secret.encode(errors="replace").decode("latin-1") for secret in secrets]
    body = b"".join(data for _, data in pieces).decode("latin-1")
    whole = redact(body, as_bytes).encode("latin-1")
    chunks, start = [], 0
    for at, data in pieces:
        chunks.append((at, whole[start : start + len(data)].decode(errors="surrogateescape")))
        start += len(data)
    return chunks
