"""Sockets for httpcore, straight on asyncio.

httpcore's own go through anyio, which opens a cancel scope and tells the selector twice on every
read. These take no timeouts, as the watchdog keeps the time, and fail with `OSError`.
"""

import asyncio
import ssl
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import httpcore

T = TypeVar("T")

_READ_AHEAD = 1 << 16
_NEXT_ADDRESS_DELAY = 0.25


class Sockets(httpcore.AsyncNetworkBackend):
    async def connect_tcp(self, host: str, port: int, *_: Any, **__: Any) -> "_Tcp":
        try:
            _transport, stream = await asyncio.get_running_loop().create_connection(
                _Tcp, host, port, happy_eyeballs_delay=_NEXT_ADDRESS_DELAY
            )
        except (UnicodeError, OverflowError) as error:
            raise OSError(f"not a valid address: {error}") from None
        return stream


class _Tcp(asyncio.Protocol, httpcore.AsyncNetworkStream):
    def __init__(self) -> None:
        self._received: deque[bytes] = deque()
        self._unread = 0
        self._changed = asyncio.Event()
        self._lost = False
        self._error: Exception | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self._received.append(data)
        self._unread += len(data)
        if self._unread > _READ_AHEAD:
            self._transport.pause_reading()
        self._changed.set()

    def eof_received(self) -> None:
        # A plain close would wait for a server that may never read the rest of the request.
        self._transport.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        self._lost, self._error = True, exc
        self._changed.set()

    async def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        while not self._received:
            if self._error:
                raise self._error
            if self._lost:
                return b""
            self._transport.resume_reading()
            self._changed.clear()
            await self._changed.wait()
        data = self._received.popleft()
        if len(data) > max_bytes:
            self._received.appendleft(data[max_bytes:])
            data = data[:max_bytes]
        self._unread -= len(data)
        return data

    async def write(self, buffer: bytes, timeout: float | None = None) -> None:
        """Never waits, as the request is in memory already. A failure shows on the next read."""
        if not self._transport.is_closing():
            self._transport.write(memoryview(buffer))

    async def aclose(self) -> None:
        self._transport.abort()
        # The socket itself closes on the loop's next pass.
        await asyncio.sleep(0)

    async def start_tls(
        self,
        ssl_context: ssl.SSLContext,
        server_hostname: str | None = None,
        timeout: float | None = None,
    ) -> "_Tls":
        try:
            stream = _Tls(self, ssl_context, server_hostname)
            await stream.shake_hands()
        except BaseException:
            self._transport.abort()
            raise
        return stream

    def get_extra_info(self, info: str) -> Any:
        # httpcore asks this of an idle connection, where any news means that it is unusable.
        if info == "is_readable":
            return bool(self._received) or self._transport.is_closing()
        return None


class _Tls(httpcore.AsyncNetworkStream):
    """asyncio's own TLS would hold a buffer of 256 KiB for every connection."""

    def __init__(self, tcp: _Tcp, context: ssl.SSLContext, hostname: str | None) -> None:
        self._tcp = tcp
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._tls = context.wrap_bio(self._incoming, self._outgoing, server_hostname=hostname)

    async def shake_hands(self) -> None:
        await self._drive(self._tls.do_handshake)

    async def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        # Many servers close without notice. HTTP's own framing tells whether the reply was cut.
        with suppress(ssl.SSLEOFError, ssl.SSLZeroReturnError):
            return await self._drive(self._tls.read, max_bytes)
        return b""

    async def write(self, buffer: bytes, timeout: float | None = None) -> None:
        rest = memoryview(buffer)
        while rest:
            # In pieces, since a memory BIO never gives back what it has grown by.
            rest = rest[await self._drive(self._tls.write, rest[:_READ_AHEAD]) :]

    async def aclose(self) -> None:
        await self._tcp.aclose()

    def get_extra_info(self, info: str) -> Any:
        return self._tls if info == "ssl_object" else self._tcp.get_extra_info(info)

    async def _drive(self, step: Callable[..., T], *args: Any) -> T:
        while True:
            try:
                return step(*args)
            except ssl.SSLWantReadError:
                pass
            finally:
                if self._outgoing.pending:
                    await self._tcp.write(self._outgoing.read())
            if data := await self._tcp.read(_READ_AHEAD):
                self._incoming.write(data)
            else:
                self._incoming.write_eof()
