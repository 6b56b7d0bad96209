"""Connections, as a stack of one-connection httpx pools for each origin.

httpx's own pool scans every connection for every request, which is quadratic under load. Taking
the most recently used pool off a stack is constant, and lets spare connections age out.
"""

import asyncio
import ssl
import time
import urllib.request
from collections import deque
from dataclasses import dataclass, field

import httpx

from warmwire.domain.errors import ConfigError

_IDLE_LIMIT = 60.0
_ONE_CONNECTION = httpx.Limits(max_connections=1, keepalive_expiry=_IDLE_LIMIT)


@dataclass(slots=True)
class _Origin:
    proxy: str | None
    idle: deque[tuple[float, httpx.AsyncHTTPTransport]] = field(default_factory=deque)


class Pools:
    def __init__(self) -> None:
        self._origins: dict[tuple[str, bytes], _Origin] = {}
        self._open: set[httpx.AsyncHTTPTransport] = set()
        self._contexts: dict[str, ssl.SSLContext] = {}
        self._loading = asyncio.Lock()

    async def take(self, url: httpx.URL) -> httpx.AsyncHTTPTransport:
        origin = self._origin(url)
        await self.drop_idle(url, older_than=_IDLE_LIMIT)
        if origin.idle:
            return origin.idle.pop()[1]
        context = await self._context(url.scheme)
        try:
            pool = httpx.AsyncHTTPTransport(
                verify=context, limits=_ONE_CONNECTION, proxy=origin.proxy
            )
        except (ValueError, httpx.InvalidURL):
            raise ConfigError(
                "the proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY is no proxy URL"
            ) from None
        except ImportError:
            raise ConfigError("a SOCKS proxy is set; pip install 'httpx[socks]'") from None
        self._open.add(pool)
        return pool

    def give_back(self, url: httpx.URL, pool: httpx.AsyncHTTPTransport) -> None:
        if pool in self._open:
            self._origin(url).idle.append((time.monotonic(), pool))

    async def drop_idle(self, url: httpx.URL, *, older_than: float) -> None:
        idle = self._origin(url).idle
        while idle and time.monotonic() - idle[0][0] >= older_than:
            await self.discard(idle.popleft()[1])

    async def discard(self, pool: httpx.AsyncHTTPTransport) -> None:
        await pool.aclose()
        self._open.discard(pool)

    async def aclose(self) -> None:
        self._origins.clear()
        while self._open:
            await self._open.pop().aclose()

    def _origin(self, url: httpx.URL) -> _Origin:
        key = (url.scheme, url.netloc)
        if key not in self._origins:
            self._origins[key] = _Origin(_proxy_for(url))
        return self._origins[key]

    async def _context(self, scheme: str) -> ssl.SSLContext:
        async with self._loading:
            if scheme not in self._contexts:
                self._contexts[scheme] = await _load_context(scheme)
        return self._contexts[scheme]


async def _load_context(scheme: str) -> ssl.SSLContext:
    # Loading certificates takes tens of milliseconds, which plain HTTP need not pay.
    if scheme != "https":
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        return await asyncio.to_thread(httpx.create_ssl_context)
    except OSError as error:
        raise ConfigError(f"the certificates in SSL_CERT_FILE cannot be loaded: {error}") from None


def _proxy_for(url: httpx.URL) -> str | None:
    proxies = urllib.request.getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or any(map(urllib.request.proxy_bypass, (url.host, url.netloc.decode()))):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
