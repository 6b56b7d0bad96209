"""The live transport on aiohttp, whose parser is written in C."""

import asyncio
import os
import ssl
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import quote, urlsplit

import aiohttp
from aiohttp.abc import AbstractStreamWriter
from aiohttp.connector import Connection
from aiohttp.http import HttpProcessingError
from yarl import URL

from warmwire.adapters.transport import faults
from warmwire.adapters.transport.environment import bad_proxy, host_of
from warmwire.adapters.transport.pool import IDLE_LIMIT, Pool
from warmwire.adapters.transport.pooled import PooledTransport
from warmwire.adapters.transport.round_trip import HEADERS, RoundTrip
from warmwire.adapters.transport.watchdog import NEVER
from warmwire.domain.errors import ConfigError, ProviderError
from warmwire.ports.transport import HttpRequest

_SLICE = 1 << 18
# While its buffer is under this size, aiohttp restarts its parser for every chunk that is read.
_READ_BUFFER = 1 << 15
_MAX_HEADER = 100 * 1024
_LEFT_AS_WRITTEN = "%/:@!$&'()*+,;=?[]|^\\"
_FAULTS = (aiohttp.ClientError, HttpProcessingError, OSError)


def aiohttp_transport() -> PooledTransport["_AiohttpConnection"]:
    """The live transport that the setting `http="aiohttp"` picks."""
    return PooledTransport(lambda: Pool(_AiohttpConnection), _AiohttpRoundTrip)


class _AiohttpRoundTrip(RoundTrip["_AiohttpConnection"]):
    """The caller reads straight from aiohttp's buffer, while the task waits for the body's end."""

    def __init__(self, request: HttpRequest, pool: Pool["_AiohttpConnection"]) -> None:
        self._content: aiohttp.StreamReader = aiohttp.EMPTY_PAYLOAD
        self._session: _AiohttpConnection | None = None
        self._talking = False
        super().__init__(request, pool)

    async def __anext__(self) -> bytes:
        watchdog = self._watchdog
        watchdog.waiting_since = self._now()
        try:
            # This is `iter_any`, less one coroutine for each read.
            data = await self._content.readany()
        except (*_FAULTS, RuntimeError) as error:
            data = self._salvage(error)
        finally:
            watchdog.waiting_since = NEVER
        if data:
            return data
        raise self._failure or StopAsyncIteration

    async def _talk(self, connection: "_AiohttpConnection") -> bool:
        self._session, self._talking = connection, True
        body = _SlicedBody(self._request.body, self._request_written)
        try:
            response = await connection.send(self._request, body)
            self._content = response.content
            self._headers_arrived(response.status, _headers_of(response))
            await _end_of(response)
        except (*_FAULTS, ValueError) as error:
            self._talking = False
            # Not raised here, it is not chained to aiohttp's error, which holds the headers.
            self.interrupt(connection.mid_body() if self._head else self._unanswered(error))
            return False
        finally:
            self._talking = False
        return (self._written_at is not None or not body.size) and connection.is_open()

    def _stop_talking(self) -> None:
        if self._talking:
            self.task.cancel()

    def _is_complete(self) -> bool:
        return self._head is not None and self._content.is_eof()

    def _salvage(self, error: Exception) -> bytes:
        """What arrived before a fault. aiohttp holds it back for as long as it has an error."""
        assert self._session
        self.interrupt(self._session.mid_body())
        self._content.set_exception(None)  # type: ignore[arg-type]
        data = self._content.read_nowait()
        self._content.set_exception(error)
        return data

    def _unanswered(self, error: Exception) -> ProviderError:
        assert self._session
        host, proxy = host_of(self._request.url), self._session.proxy
        if isinstance(error, aiohttp.InvalidURL):
            return faults.bad_url(f"{host} is no host")
        if not isinstance(error, _FAULTS):
            return faults.bad_request(host)
        reused = self._session.connector.reused
        return self._no_response(_describe(error), proxy and host_of(proxy), reused=reused)


class _AiohttpConnection:
    """One connection, behind a session that adds nothing to a request and repeats none."""

    def __init__(self, proxy: str | None, context: ssl.SSLContext) -> None:
        if proxy and urlsplit(proxy).scheme.startswith("socks"):
            raise ConfigError('a SOCKS proxy is set, which aiohttp cannot use; set http="httpx"')
        try:
            self.proxy, self._proxy_url = proxy, URL(proxy) if proxy else None
        except ValueError:
            raise bad_proxy() from None
        self.connector = _SingleConnector(ssl=context, keepalive_timeout=IDLE_LIMIT)
        self._http = aiohttp.ClientSession(
            connector=self.connector,
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=None),
            skip_auto_headers=("accept", "accept-encoding", "content-type"),
            auto_decompress=False,
            read_bufsize=_READ_BUFFER,
            max_line_size=_MAX_HEADER,
            max_field_size=_MAX_HEADER,
        )

    async def send(self, request: HttpRequest, body: "_SlicedBody") -> aiohttp.ClientResponse:
        self.connector.reused = self.connector.lent = False
        return await self._http.request(
            request.method,
            _as_written(request.url),
            headers={**HEADERS, **request.headers},
            data=body if request.body else None,
            proxy=self._proxy_url,
            allow_redirects=False,
        )

    def is_open(self) -> bool:
        return bool(self.connector.stream and not self.connector.stream.is_closing())

    def mid_body(self) -> ProviderError:
        """Why a body ended early. aiohttp tells a reset from a close only on the protocol."""
        error = self.connector.protocol.exception()
        if isinstance(error, OSError):
            return faults.broken(_describe(error))
        return faults.cut("the body ended before it was complete")

    async def aclose(self) -> None:
        self.connector.abort()
        await self._http.close()


class _SingleConnector(aiohttp.TCPConnector):
    """Remembers its one connection, which a session does not show until a response has come."""

    reused = lent = False
    stream: asyncio.Transport | None = None
    protocol: Any = None

    async def connect(self, *args: Any, **kwargs: Any) -> Connection:
        if self.lent:
            # aiohttp sends a GET again when its connection dies, but retrying is not its job.
            raise aiohttp.ServerDisconnectedError
        connection = await super().connect(*args, **kwargs)
        self.lent = True
        self.reused = connection.protocol is self.protocol
        self.stream, self.protocol = connection.transport, connection.protocol
        return connection

    def abort(self) -> None:
        """aiohttp's own close first waits for the peer to take unsent bytes, and to end TLS."""
        if self.stream:
            with suppress(AttributeError):  # What asyncio raises if it is closed already.
                self.stream.abort()


class _SlicedBody(aiohttp.Payload):
    """A request's body. Written whole, a large one is copied again and again on its way to TLS."""

    def __init__(self, body: bytes, when_written: Callable[[], None]) -> None:
        super().__init__(body)
        self._body, self._when_written = body, when_written

    @property
    def size(self) -> int:
        return len(self._body)

    async def write(self, writer: AbstractStreamWriter) -> None:
        view = memoryview(self._body)
        for start in range(0, len(view), _SLICE):
            await writer.write(view[start : start + _SLICE])
        self._when_written()

    def decode(self, encoding: str = "utf-8", errors: str = "strict") -> str:
        return str(self._body, encoding, errors)


async def _end_of(response: aiohttp.ClientResponse) -> None:
    """Wait until the whole body has arrived. If it does not, close the response."""
    content = response.content
    try:
        if error := content.exception():
            raise error
        await content.wait_eof()
    except BaseException:
        # aiohttp would wake the reader with a global error, whose traceback keeps every frame.
        content.set_exception(aiohttp.ClientPayloadError())
        response.close()
        raise


def _as_written(url: str) -> URL:
    """Left to itself, aiohttp unescapes parts of a path, which breaks a signature over it."""
    parts = urlsplit(url)
    try:
        origin = URL(f"{parts.scheme}://{host_of(url)}")
    except ValueError:
        raise aiohttp.InvalidURL(url) from None
    target = f"{parts.path}?{parts.query}" if parts.query else parts.path
    return URL(f"{origin}{quote(target, safe=_LEFT_AS_WRITTEN)}", encoded=True)


def _headers_of(response: aiohttp.ClientResponse) -> dict[str, str]:
    headers: dict[str, str] = {}
    for raw_name, raw_value in response.raw_headers:
        name, value = raw_name.decode("latin-1").lower(), raw_value.decode(errors="replace")
        headers[name] = f"{headers[name]}, {value}" if name in headers else value
    return headers


def _describe(error: Exception) -> str:
    """The cause alone. aiohttp's own messages quote URLs, which may hold secrets."""
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return f"{error.status} {error.message}"
    if isinstance(error, aiohttp.ClientResponseError):
        return "the response is not HTTP"
    if isinstance(error, aiohttp.ClientConnectorError):
        return faults.describe(error.__cause__ or error)
    if isinstance(error, OSError) and error.errno:
        return os.strerror(error.errno)
    return "the server disconnected without a response"
