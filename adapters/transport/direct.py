"""One connection with no proxy, as an httpx transport without the cost of a pool around it."""

import ssl
from collections.abc import AsyncIterator

import httpcore
import httpx

from warmwire.adapters.transport.sockets import Sockets


class Direct(httpx.AsyncBaseTransport):
    """Serves one origin, one request at a time, and connects again when it has to."""

    def __init__(self, context: ssl.SSLContext) -> None:
        self._context = context
        self._connection: httpcore.AsyncHTTPConnection | None = None

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        given = request.url
        if given.scheme not in ("http", "https"):
            raise httpx.UnsupportedProtocol(given.scheme)
        url = httpcore.URL(
            scheme=given.raw_scheme, host=given.raw_host, port=given.port, target=given.raw_path
        )
        connection = self._connection
        if not (connection and connection.is_available() and not connection.has_expired()):
            await self.aclose()
            connection = self._connection = httpcore.AsyncHTTPConnection(
                url.origin, ssl_context=self._context, network_backend=Sockets()
            )
        outgoing = httpcore.Request(
            request.method,
            url,
            headers=request.headers.raw,
            content=request.stream,
            extensions=request.extensions,
        )
        try:
            response = await connection.handle_async_request(outgoing)
        except httpcore.LocalProtocolError as error:
            raise httpx.LocalProtocolError(str(error)) from None
        except httpcore.RemoteProtocolError as error:
            raise httpx.RemoteProtocolError(str(error)) from None
        return httpx.Response(response.status, headers=response.headers, stream=_Body(response))

    async def aclose(self) -> None:
        if self._connection:
            await self._connection.aclose()


class _Body(httpx.AsyncByteStream):
    def __init__(self, response: httpcore.Response) -> None:
        self._response = response

    async def __aiter__(self) -> AsyncIterator[bytes]:
        try:
            async for data in self._response.stream:  # type: ignore[union-attr]
                yield data
        except httpcore.RemoteProtocolError as error:
            raise httpx.RemoteProtocolError(str(error)) from None

    async def aclose(self) -> None:
        await self._response.aclose()
