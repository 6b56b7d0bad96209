"""The live transport, on httpx."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, Self

import httpx

from warmwire.adapters.transport.pool import Pools
from warmwire.adapters.transport.watchdog import Watchdog
from warmwire.domain.errors import (
    HeaderTimeoutError,
    InvalidRequestError,
    MalformedResponseError,
    ProviderConnectionError,
    ProviderError,
    StreamStallError,
    TruncatedError,
)
from warmwire.ports.transport import HttpRequest, HttpResponse

_FAULTS = (httpx.HTTPError, httpx.StreamError, OSError)
_CONNECTED = "connection.connect_tcp.complete"
_HEADERS = {"user-agent": "warmwire"}


class HttpxTransport:
    """The live transport, on httpx.

    It manages its own connections, or uses the caller's `client`, which the caller then closes.
    """

    def __init__(self, client: httpx.AsyncClient | None = None) -> None:
        self._client = client
        self._pools = Pools()

    @asynccontextmanager
    async def send(self, request: HttpRequest) -> AsyncIterator[HttpResponse]:
        """Make one attempt. Leaving the block frees the connection."""
        outgoing = self._build(request)
        pool = None if self._client else await self._pools.take(outgoing.url)
        watchdog = Watchdog(request.timeouts)
        response = body = None
        try:
            response = await self._start(outgoing, pool, watchdog)
            body = _Body(response, watchdog)
            yield HttpResponse(response.status_code, dict(response.headers.items()), body)
        finally:
            watchdog.stop()
            try:
                if response:
                    await response.aclose()
            finally:
                # Only an exchange that ran to its end leaves a connection in a known state.
                if pool and body and body.complete:
                    self._pools.give_back(outgoing.url, pool)
                elif pool:
                    await self._pools.discard(pool)

    async def aclose(self) -> None:
        """Close the connections that this transport opened."""
        await self._pools.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self.aclose()

    def _build(self, request: HttpRequest) -> httpx.Request:
        method, url, content = request.method, request.url, request.body
        try:
            if self._client:
                # The watchdog is the only timer, as the client's default of 5 s cuts off thinking.
                return self._client.build_request(
                    method, url, headers=request.headers, content=content, timeout=None
                )
            return httpx.Request(
                method, url, headers={**_HEADERS, **request.headers}, content=content
            )
        except httpx.InvalidURL as error:
            raise InvalidRequestError(f"the URL is not valid; check base_url: {error}") from None

    async def _start(
        self, request: httpx.Request, pool: httpx.AsyncHTTPTransport | None, watchdog: Watchdog
    ) -> httpx.Response:
        steps: dict[str, Any] = {}

        async def trace(step: str, info: dict[str, Any]) -> None:
            steps[step] = info.get("return_value")
            if step == "connection.start_tls.failed" and (tcp := steps.get(_CONNECTED)):
                # httpcore leaves the socket open when a handshake is cancelled.
                await tcp.aclose()

        request.extensions["trace"] = trace
        if pool:
            sending = pool.handle_async_request(request)
        else:
            assert self._client
            sending = self._client.send(request, stream=True, follow_redirects=False)
        try:
            response = await watchdog.wait(sending)
        except _FAULTS as error:
            reused = bool(steps) and not any("connect_" in step for step in steps)
            fault = _before_headers(error, request.url, reused)
        else:
            watchdog.headers_arrived()
            return response
        if reused:
            # Its neighbours are as likely to be dead, so the retry gets a new connection.
            await self._pools.drop_idle(request.url, older_than=0)
        # Raised out here, it is not chained to httpx's error, which holds the request's headers.
        raise fault


class _Body:
    def __init__(self, response: httpx.Response, watchdog: Watchdog) -> None:
        # Without compression, httpx's decoding layers would only cost time on every read.
        source = (
            response.aiter_bytes() if "content-encoding" in response.headers else response.stream
        )
        self._next = source.__aiter__().__anext__  # type: ignore[union-attr]
        self._wait = watchdog.wait
        self.complete = False

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> bytes:
        try:
            data: bytes = await self._wait(self._next())
        except StopAsyncIteration:
            self.complete = True
            raise
        except _FAULTS as error:
            fault = _mid_body(error)
        else:
            return data
        raise fault


def _before_headers(error: Exception, url: httpx.URL, reused: bool) -> ProviderError:
    host = url.netloc.decode()
    if isinstance(error, httpx.LocalProtocolError | httpx.UnsupportedProtocol):
        return InvalidRequestError(f"the request to {host} is not valid HTTP; check its headers")
    if isinstance(error, httpx.TimeoutException):
        return HeaderTimeoutError(f"the connection to {host} timed out")
    if reused:
        return ProviderConnectionError(f"{host} had closed a pooled connection", retry_after=0.0)
    return ProviderConnectionError(f"could not reach {host}: {_describe(error)}")


def _mid_body(error: Exception) -> ProviderError:
    if isinstance(error, httpx.DecodingError):
        return MalformedResponseError(f"the reply cannot be decompressed: {error}")
    if isinstance(error, httpx.RemoteProtocolError):
        return TruncatedError(f"the reply was cut: {_describe(error)}")
    if isinstance(error, httpx.TimeoutException):
        return StreamStallError("the connection timed out during the reply")
    return ProviderConnectionError(f"the connection broke during the reply: {_describe(error)}")


def _describe(error: Exception) -> str:
    return str(error) or type(error).__name__
