"""The httpx clients that requests go through: our own, one to a connection, or the caller's."""

import asyncio
import inspect
import ssl
import sys
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from typing import Any

import httpx

from warmwire.adapters.transport import faults
from warmwire.adapters.transport.environment import bad_proxy, host_of
from warmwire.adapters.transport.pool import IDLE_LIMIT, Pool
from warmwire.adapters.transport.round_trip import HEADERS
from warmwire.domain.errors import ConfigError
from warmwire.ports.transport import HttpRequest

_ONE_CONNECTION = httpx.Limits(max_connections=1, keepalive_expiry=IDLE_LIMIT)
# httpx offers these when it can inflate them, but we may lack the means to do so within bounds.
_NOT_OFFERED = ("br", "zstd")
_SLICE = 1 << 20


class HttpxConnection(ABC):
    """An `AsyncClient`, and the library whose errors it raises."""

    def __init__(self, http: httpx.AsyncClient, library: Any) -> None:
        self._http, self.library = http, library

    def client_for(self, request: HttpRequest) -> "HttpxConnection":
        return self

    def build(self, request: HttpRequest) -> httpx.Request:
        try:
            return self._build(request)
        except self.library.InvalidURL as error:
            fault = faults.bad_url(error)
        except UnicodeError:
            fault = faults.bad_request(host_of(request.url))
        raise fault

    async def send(self, request: httpx.Request) -> httpx.Response:
        return await self._http.send(request, stream=True, follow_redirects=False)

    @abstractmethod
    async def aclose(self) -> None: ...

    @abstractmethod
    def _build(self, request: HttpRequest) -> httpx.Request: ...


class OwnConnection(HttpxConnection):
    """One connection. It sits behind an `AsyncClient` because that is what mocking tools patch."""

    def __init__(self, proxy: str | None, context: ssl.SSLContext) -> None:
        try:
            transport = _UrlHidingTransport(verify=context, limits=_ONE_CONNECTION, proxy=proxy)
        except (ValueError, httpx.InvalidURL):
            raise bad_proxy() from None
        except ImportError:
            raise ConfigError("a SOCKS proxy is set; pip install 'httpx[socks]'") from None
        # Without an `Auth`, a password in the URL would replace the request's own credentials.
        http = httpx.AsyncClient(
            transport=transport, auth=httpx.Auth(), timeout=None, trust_env=False
        )
        super().__init__(http, httpx)

    async def aclose(self) -> None:
        await self._http.aclose()

    def _build(self, request: HttpRequest) -> httpx.Request:
        # Built apart from the client, the request gets none of its cookies.
        headers = {**HEADERS, **request.headers}
        return httpx.Request(request.method, request.url, headers=headers, content=request.body)


class _SlicedStream(httpx.ByteStream):
    """A request's body. Written whole, a large one is copied again and again on its way to TLS."""

    def __init__(self, body: bytes) -> None:
        super().__init__(body)
        self._body = body

    async def __aiter__(self) -> AsyncIterator[bytes]:
        for start in range(0, len(self._body), _SLICE):
            yield self._body[start : start + _SLICE]


class _UrlHidingTransport(httpx.AsyncHTTPTransport):
    """Sends a copy of the request and takes secrets out of the original, whose URL httpx logs."""

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        url = request.url
        if url.query or url.userinfo:
            request.url = url.copy_with(query=None, userinfo=b"")
            request = httpx.Request(
                request.method,
                url,
                headers=request.headers,
                content=request.content,
                extensions=request.extensions,
            )
        if url.scheme == "https" and len(request.content) > _SLICE:
            request.stream = _SlicedStream(request.content)
        return await super().handle_async_request(request)


class BorrowedClient(HttpxConnection):
    """The caller's client, with the caller's headers, hooks and connections."""

    def __init__(self, http: httpx.AsyncClient) -> None:
        if not inspect.iscoroutinefunction(getattr(http, "send", None)):
            raise TypeError(
                f"client must be an AsyncClient of httpx or httpx2, not {type(http).__name__}"
            )
        httpx2 = sys.modules.get("httpx2")
        super().__init__(http, httpx2 if httpx2 and isinstance(http, httpx2.AsyncClient) else httpx)
        self._first_loop: asyncio.AbstractEventLoop | None = None

    def client_for(self, request: HttpRequest) -> HttpxConnection:
        """What the caller's client adds to a request is meant for vendors, not for a download."""
        if request.method != "GET" or request.context is not None:
            return self
        # A twin shares the connections, and so the proxy and certificates, which httpx hides.
        twin = object.__new__(self.library.AsyncClient)
        vars(twin).update(vars(self._http))
        twin.headers, twin.cookies, twin.params, twin.event_hooks, twin.auth = {}, {}, {}, {}, None
        return BorrowedClient(twin)

    async def send(self, request: httpx.Request) -> httpx.Response:
        loop = asyncio.get_running_loop()
        self._first_loop = self._first_loop or loop
        try:
            return await super().send(request)
        except RuntimeError as error:
            if loop is self._first_loop or "loop" not in str(error):
                raise
        raise RuntimeError(
            "the client given to HttpxTransport holds connections of another event loop; "
            "make a client in each `asyncio.run`, or pass none"
        )

    async def aclose(self) -> None:
        """The caller closes it."""

    def _build(self, request: HttpRequest) -> httpx.Request:
        # The watchdog is the only timer, as the client's default of 5 s cuts off thinking.
        built = self._http.build_request(
            request.method, request.url, headers=request.headers, content=request.body, timeout=None
        )
        offered = built.headers.get_list("accept-encoding", split_commas=True)
        if kept := [name for name in offered if name not in _NOT_OFFERED]:
            built.headers["accept-encoding"] = ", ".join(kept)
        return built


class BorrowedPool(Pool[HttpxConnection]):
    """Lends the caller's client to every round trip, as it pools its connections itself."""

    def __init__(self, client: BorrowedClient) -> None:
        super().__init__(lambda proxy, context: client)
        self._client = client

    async def take(self, url: str) -> HttpxConnection:
        return self._client

    def give_back(self, url: str, connection: HttpxConnection) -> None:
        pass

    async def drop_idle(self, url: str) -> None:
        pass
