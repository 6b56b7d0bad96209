"""Idle connections, as a stack for each origin.

httpx's own pool scans every connection for every request, which is quadratic under load. Taking
the most recently used one off a stack is constant, and lets spare connections age out.
"""

import asyncio
import ssl
import time
from collections import deque
from collections.abc import Callable
from typing import Generic, Protocol, TypeVar
from urllib.parse import urlsplit

from msgspec import Struct, field

from warmwire.adapters.transport import faults
from warmwire.adapters.transport.environment import is_url, load_certificates, proxy_for

IDLE_LIMIT = 60.0


class PooledConnection(Protocol):
    """An HTTP library's client that holds at most one socket, and opens it on first use."""

    async def aclose(self) -> None: ...


C = TypeVar("C", bound=PooledConnection)


class _Origin(Struct, Generic[C]):
    proxy: str | None
    idle: deque[tuple[float, C]] = field(default_factory=deque)


class Pool(Generic[C]):
    """The connections of one event loop. `connect` makes one from a proxy and certificates."""

    def __init__(self, connect: Callable[[str | None, ssl.SSLContext], C]) -> None:
        self._connect = connect
        self._origins: dict[tuple[str, str], _Origin[C]] = {}
        self._trusting: ssl.SSLContext | None = None
        self._trusting_nobody = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self._loading = asyncio.Lock()

    async def take(self, url: str) -> C:
        """A connection for the caller alone, who then gives it back or closes it."""
        if not is_url(url, ("http", "https")):
            raise faults.bad_url("it needs http:// or https://, a host and a valid port")
        origin = self._origin(url)
        await _close_idle(origin, older_than=IDLE_LIMIT)
        if origin.idle:
            return origin.idle.pop()[1]
        # Loading certificates takes tens of milliseconds, which plain HTTP need not pay.
        secure = any(urlsplit(hop).scheme == "https" for hop in (url, origin.proxy or ""))
        context = await self._certificates() if secure else self._trusting_nobody
        return self._connect(origin.proxy, context)

    def give_back(self, url: str, connection: C) -> None:
        self._origin(url).idle.append((time.monotonic(), connection))

    async def drop_idle(self, url: str) -> None:
        await _close_idle(self._origin(url), older_than=0)

    async def aclose(self) -> None:
        for origin in list(self._origins.values()):
            await _close_idle(origin, older_than=0)

    def _origin(self, url: str) -> _Origin[C]:
        parts = urlsplit(url)
        key = (parts.scheme, parts.netloc)
        if key not in self._origins:
            self._origins[key] = _Origin(proxy_for(parts))
        return self._origins[key]

    async def _certificates(self) -> ssl.SSLContext:
        async with self._loading:
            if self._trusting is None:
                self._trusting = await asyncio.to_thread(load_certificates)
        return self._trusting


async def _close_idle(origin: _Origin[C], *, older_than: float) -> None:
    while origin.idle and time.monotonic() - origin.idle[0][0] >= older_than:
        await origin.idle.popleft()[1].aclose()
