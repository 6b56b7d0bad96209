import asyncio
import json
import os
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import msgspec

from warmwire.adapters.clock import SystemClock
from warmwire.adapters.codec.encoding import Encoded
from warmwire.adapters.events import logger
from warmwire.adapters.recording import file
from warmwire.domain.errors import ConfigError, ProviderError
from warmwire.domain.secrets import is_credential, redact, secrets_in
from warmwire.ports.clock import Clock
from warmwire.ports.transport import HttpRequest, HttpResponse, Transport

# They describe the bytes before the transport decompressed them.
_STALE_HEADERS = ("content-encoding", "content-length", "transfer-encoding")


class RecordingTransport:
    """A transport that saves each model call through `transport` to a new file at `path`."""

    def __init__(
        self, transport: Transport, path: str | os.PathLike[str], *, clock: Clock | None = None
    ) -> None:
        self._transport = transport
        self._path = Path(path)
        self._clock = clock or SystemClock()
        self._writing = threading.Lock()
        self._started = False
        try:
            file.reserve(self._path)
        except OSError as error:
            raise ConfigError(f"{path} cannot be written: {error.strerror}") from None

    @asynccontextmanager
    async def send(self, request: HttpRequest) -> AsyncIterator[HttpResponse]:
        """Pass the request on, and save the exchange when it ends."""
        sent_at = self._clock.now()
        seen = file.Response()
        pieces: list[tuple[float, bytes]] = []

        def elapsed() -> float:
            return round(self._clock.now() - sent_at, 4)

        def note(error: ProviderError) -> None:
            seen.failure = file.Failure(type(error).__name__, error.message, error.retry_after)

        async def tee(body: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
            try:
                async for data in body:
                    pieces.append((elapsed(), data))
                    yield data
            except ProviderError as error:
                note(error)
                raise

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
            if isinstance(request.context, Encoded) and (seen.status or seen.failure):
                await asyncio.to_thread(self._save, request, request.context, sent_at, seen, pieces)

    def _save(
        self,
        request: HttpRequest,
        encoded: Encoded,
        sent_at: float,
        response: file.Response,
        pieces: list[tuple[float, bytes]],
    ) -> None:
        secrets = secrets_in(request.headers)
        response.chunks = _redacted(pieces, secrets)
        target = encoded.target
        exchange = file.Exchange(
            sent_at=sent_at,
            vendor=msgspec.structs.replace(
                target.vendor,
                base_url=target.vendor.base_url.partition("?")[0],
                endpoint=None,
                headers={},
                default_facts=None,
            ),
            model=target.model,
            facts=target.facts,
            stream=encoded.stream,
            refresh=encoded.refresh,
            cache=encoded.cache,
            declared=encoded.declared,
            request=file.dump_request(encoded.request),
            segments=file.segment_lines(request),
            path=file.path_of(request),
            body_digest=file.digest_of(request),
            body=json.loads(request.body),
            response=response,
        )
        try:
            with self._writing:
                if not self._started:
                    file.start(self._path)
                    self._started = True
                file.append(self._path, redact(file.render(exchange), secrets))
        except OSError as error:
            # The reply is paid for, so a full disk does not get to fail it.
            logger.error("An exchange could not be saved to %s: %s", self._path, error.strerror)


def _redacted(pieces: list[tuple[float, bytes]], secrets: list[str]) -> list[tuple[float, str]]:
    """A key may straddle two chunks, so the whole body is masked and then cut as it came."""
    whole = redact(b"".join(data for _, data in pieces).decode("latin-1"), secrets).encode(
        "latin-1"
    )
    chunks, start = [], 0
    for at, data in pieces:
        chunks.append((at, whole[start : start + len(data)].decode(errors="surrogateescape")))
        start += len(data)
    return chunks
