"""One request and its response, carried by a task of its own."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Generic, Self

from warmwire.adapters.transport import faults
from warmwire.adapters.transport.compression import decompressed
from warmwire.adapters.transport.environment import host_of
from warmwire.adapters.transport.pool import C, Pool
from warmwire.adapters.transport.watchdog import Watchdog
from warmwire.domain.errors import ConnectionLostError, ProviderConnectionError, ProviderError
from warmwire.ports.transport import HttpRequest, HttpResponse

HEADERS = {"user-agent": "warmwire"}
# A connection that was dead already fails almost at once. A later break is a new one.
_STALE_WITHIN = 0.5


class RoundTrip(ABC, Generic[C]):
    """What every HTTP library's round trip does. It is also the iterator of the response's body.

    The task takes a connection, talks, and then gives the connection back or closes it. The
    caller only waits for what the task delivers, and is told of a failure by `_failure`.
    """

    def __init__(self, request: HttpRequest, pool: Pool[C]) -> None:
        loop = asyncio.get_running_loop()
        self._request, self._pool = request, pool
        self._watchdog = Watchdog(request.timeouts, self.interrupt)
        self._now = loop.time
        self._head: tuple[int, Mapping[str, str]] | None = None
        self._failure: BaseException | None = None
        self._written_at: float | None = None
        self._was_stale = False
        self._progress = asyncio.Event()
        self.task = loop.create_task(self._run(), name="warmwire round trip")
        self.task.add_done_callback(self._ended)

    async def response(self) -> HttpResponse:
        await self._progress.wait()
        if self._head is None:
            assert self._failure
            raise self._failure
        status, headers = self._head
        encoding = self._content_encoding(headers)
        return HttpResponse(status, headers, decompressed(self, encoding) if encoding else self)

    def interrupt(self, reason: BaseException) -> None:
        """Stop talking. The caller gets what has arrived, and then `reason`."""
        if self._failure is None and not self._is_complete():
            self._failure = reason
            self._stop_talking()
            self._progress.set()

    async def aclose(self) -> None:
        """Free the connection. If this wait is cancelled, the task frees it all the same."""
        if not self.task.done():
            self.interrupt(faults.cut("the response was closed"))
            await asyncio.wait([self.task])
        # A raised error's traceback refers back to this round trip, and so to the request's body.
        self._failure = self._failure and faults.cut("the response was closed")

    def __aiter__(self) -> Self:
        return self

    @abstractmethod
    async def __anext__(self) -> bytes:
        """All of the body that has arrived since the last read."""

    @abstractmethod
    async def _talk(self, connection: C) -> bool:
        """Send, and receive to the end. True if the connection is fit for another round trip."""

    @abstractmethod
    def _stop_talking(self) -> None:
        """Make `_talk` end soon, and leave alone whatever the task does after it."""

    @abstractmethod
    def _is_complete(self) -> bool:
        """Whether the whole response has arrived."""

    def _content_encoding(self, headers: Mapping[str, str]) -> str | None:
        return headers.get("content-encoding")

    def _headers_arrived(self, status: int, headers: Mapping[str, str]) -> None:
        self._head = (status, headers)
        self._watchdog.headers_arrived()
        self._progress.set()

    def _request_written(self) -> None:
        self._written_at = self._now()

    def _no_response(self, reason: str, proxy: str | None, *, reused: bool) -> ProviderError:
        """The error for a connection that failed. It tells whether the vendor may have billed."""
        host, written_at = host_of(self._request.url), self._written_at
        if reused and (written_at is None or self._now() - written_at < _STALE_WITHIN):
            self._was_stale = True
            return ProviderConnectionError(
                f"{host} had closed a pooled connection", retry_after=0.0
            )
        route = f"{host} through the proxy {proxy}" if proxy else host
        if written_at is None:
            return ProviderConnectionError(f"could not reach {route}: {reason}")
        return ConnectionLostError(f"the connection to {route} broke before any response: {reason}")

    async def _run(self) -> None:
        url, reusable = self._request.url, False
        connection = await self._pool.take(url)
        try:
            if self._failure is None:
                self._watchdog.start()
                reusable = await self._talk(connection)
        finally:
            if reusable:
                self._pool.give_back(url, connection)
            else:
                await connection.aclose()
        if self._was_stale:
            # Its neighbours are as likely to be dead, so the retry gets a new connection.
            await self._pool.drop_idle(url)

    def _ended(self, task: asyncio.Task[None]) -> None:
        self._watchdog.stop()
        error = None if task.cancelled() else task.exception()
        self.interrupt(error or RuntimeError("the call's event loop is shutting down"))
        self._progress.set()
