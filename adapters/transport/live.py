"""The default live transport, on httpx."""

import asyncio
from collections.abc import Mapping
from typing import Any, Self

import anyio
import httpx

from warmwire.adapters.transport import faults
from warmwire.adapters.transport.environment import DEFAULT_PORTS
from warmwire.adapters.transport.httpx_clients import (
    BorrowedClient,
    BorrowedPool,
    HttpxConnection,
    OwnConnection,
)
from warmwire.adapters.transport.pool import Pool
from warmwire.adapters.transport.pooled import PooledTransport
from warmwire.adapters.transport.round_trip import RoundTrip
from warmwire.adapters.transport.watchdog import NEVER
from warmwire.domain.errors import HeaderTimeoutError, ProviderError, StreamStallError
from warmwire.ports.transport import HttpRequest

_READ_AHEAD = 1 << 16


class HttpxTransport(PooledTransport[HttpxConnection]):
    """The live transport, on httpx.

    It manages its own connections, or uses the caller's `client`, which the caller then closes.
    That is an `AsyncClient` of httpx or of httpx2.
    """

    def __init__(self, client: httpx.AsyncClient | None = None) -> None:
        borrowed = None if client is None else BorrowedClient(client)
        super().__init__(
            lambda: BorrowedPool(borrowed) if borrowed else Pool(OwnConnection), _HttpxRoundTrip
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self.aclose()


class _HttpxRoundTrip(RoundTrip[HttpxConnection]):
    """The task reads a little ahead, so that one read's HTTP chunks reach the caller as one."""

    def __init__(self, request: HttpRequest, pool: Pool[HttpxConnection]) -> None:
        # httpcore guards its clean-up against anyio's cancellation, but not against asyncio's.
        self._scope = anyio.CancelScope()
        self._steps: dict[str, dict[str, Any]] = {}
        self._unread: list[bytes] = []
        self._taken = asyncio.Event()
        self._complete = self._decoded = False
        super().__init__(request, pool)

    async def __anext__(self) -> bytes:
        while not self._unread:
            if self._complete:
                raise StopAsyncIteration
            if self._failure:
                raise self._failure
            self._progress.clear()
            self._watchdog.waiting_since = self._now()
            try:
                await self._progress.wait()
            finally:
                self._watchdog.waiting_since = NEVER
        data = b"".join(self._unread)
        self._unread.clear()
        self._taken.set()
        return data

    async def _talk(self, connection: HttpxConnection) -> bool:
        connection = connection.client_for(self._request)
        request, library = connection.build(self._request), connection.library
        request.extensions["trace"] = self._trace
        response = None
        try:
            with self._scope:
                response = await connection.send(request)
                await self._receive(response)
        except (library.HTTPError, library.StreamError, library.InvalidURL, OSError) as error:
            # Not raised here, it is not chained to httpx's error, which holds the headers.
            self.interrupt(
                _mid_body(error, library) if response else self._unanswered(error, request, library)
            )
        finally:
            if response:
                await response.aclose()
        return self._complete and self._failure is None

    async def _receive(self, response: httpx.Response) -> None:
        # An event hook or a mock may have read the body already, and httpx then has it decoded.
        self._decoded = response.is_stream_consumed
        body = response.aiter_bytes() if self._decoded else response.stream
        self._headers_arrived(response.status_code, dict(response.headers.items()))
        ahead = 0
        async for data in body:  # type: ignore[union-attr]
            ahead = ahead + len(data) if self._unread else len(data)
            self._unread.append(data)
            self._progress.set()
            if ahead >= _READ_AHEAD:
                self._taken.clear()
                await self._taken.wait()
        self._complete = True
        self._progress.set()

    def _stop_talking(self) -> None:
        self._scope.cancel()

    def _is_complete(self) -> bool:
        return self._complete

    def _content_encoding(self, headers: Mapping[str, str]) -> str | None:
        return None if self._decoded else super()._content_encoding(headers)

    async def _trace(self, event: str, info: dict[str, Any]) -> None:
        step = event.partition(".")[2]
        self._steps[step] = info
        if step == "send_request_body.complete" and (
            self._steps["send_request_body.started"]["request"].method != b"CONNECT"
        ):
            self._request_written()
        connected = step in ("connect_tcp.complete", "start_tls.complete")
        abandoned = step == "start_tls.failed" or (connected and self._scope.cancel_called)
        if abandoned and (tcp := self._steps.get("connect_tcp.complete")):
            # Cancelled between connecting and sending, httpcore would keep the socket for ever.
            await tcp["return_value"].aclose()

    def _unanswered(self, error: Exception, request: httpx.Request, library: Any) -> ProviderError:
        host = request.url.netloc.decode()
        if isinstance(error, library.LocalProtocolError | library.UnsupportedProtocol):
            return faults.bad_request(host)
        if isinstance(error, library.TimeoutException):
            return HeaderTimeoutError(f"the connection to {host} timed out")
        if not self._steps and isinstance(error, library.ReadError | library.RemoteProtocolError):
            self._request_written()  # A caller's transport may report no steps.
        reused = bool(self._steps) and not any(step.startswith("connect_") for step in self._steps)
        return self._no_response(faults.describe(error), self._proxy(request.url), reused=reused)

    def _proxy(self, url: httpx.URL) -> str | None:
        """Where the socket was opened to, if not to the URL's own host."""
        hop = self._steps.get("connect_tcp.started")
        direct = (url.raw_host.decode(), url.port or DEFAULT_PORTS.get(url.scheme))
        return (
            f"{hop['host']}:{hop['port']}" if hop and (hop["host"], hop["port"]) != direct else None
        )


def _mid_body(error: Exception, library: Any) -> ProviderError:
    if isinstance(error, library.RemoteProtocolError):
        return faults.cut(faults.describe(error))
    if isinstance(error, library.TimeoutException):
        return StreamStallError("the connection timed out during the reply")
    return faults.broken(faults.describe(error))
