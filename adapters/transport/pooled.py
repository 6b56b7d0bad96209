"""What the live transports share: connections for each event loop, and one way to close them."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Generic

from warmwire.adapters.transport import faults
from warmwire.adapters.transport.pool import C, Pool
from warmwire.adapters.transport.round_trip import RoundTrip
from warmwire.ports.transport import HttpRequest, HttpResponse


class PooledTransport(Generic[C]):
    """A live transport, given one HTTP library's pool and round trip. Any event loop may use it."""

    def __init__(
        self, new_pool: Callable[[], Pool[C]], start: Callable[[HttpRequest, Pool[C]], RoundTrip[C]]
    ) -> None:
        self._new_pool, self._start = new_pool, start
        self._traffic: dict[asyncio.AbstractEventLoop, _LoopTraffic[C]] = {}
        self._closed = False

    @asynccontextmanager
    async def send(self, request: HttpRequest) -> AsyncIterator[HttpResponse]:
        """Make one attempt. Leaving the block frees the connection."""
        if self._closed:
            raise faults.closed()
        traffic = await self._traffic_of(asyncio.get_running_loop())
        trip = self._start(request, traffic.pool)
        traffic.add(trip)
        try:
            yield await trip.response()
        finally:
            await trip.aclose()

    async def aclose(self) -> None:
        """Close the connections that this transport opened. Calls then raise `RuntimeError`."""
        self._closed = True
        here = self._traffic.get(asyncio.get_running_loop())
        for loop, traffic in list(self._traffic.items()):
            if traffic is not here:
                with suppress(RuntimeError):  # That loop has ended, and closed them as it did.
                    loop.call_soon_threadsafe(traffic.close)
        if here:
            await asyncio.wait([here.close()])

    async def _traffic_of(self, loop: asyncio.AbstractEventLoop) -> "_LoopTraffic[C]":
        if loop not in self._traffic:
            for other in list(self._traffic):
                if other.is_closed():
                    self._traffic.pop(other, None)
            self._traffic[loop] = _LoopTraffic(self._new_pool())
            await self._traffic[loop].close_with_loop()
        return self._traffic[loop]


class _LoopTraffic(Generic[C]):
    """The idle connections and running round trips of one event loop."""

    def __init__(self, pool: Pool[C]) -> None:
        self.pool = pool
        self._trips: dict[asyncio.Task[None], RoundTrip[C]] = {}
        self._parked = self._until_loop_ends()
        self._closing: asyncio.Task[None] | None = None

    def add(self, trip: RoundTrip[C]) -> None:
        self._trips[trip.task] = trip
        trip.task.add_done_callback(self._trips.pop)

    async def close_with_loop(self) -> None:
        """A loop has no hook for its end, but it does close the generators that it has started."""
        await anext(self._parked)

    def close(self) -> asyncio.Task[None]:
        """Start closing, in a task that no caller's cancellation reaches."""
        self._interrupt_all()
        self._closing = self._closing or asyncio.create_task(self._close_early())
        return self._closing

    async def _until_loop_ends(self) -> AsyncGenerator[None, None]:
        try:
            yield
        finally:
            self._interrupt_all()
            await self._empty()

    async def _close_early(self) -> None:
        await self._empty()
        with suppress(RuntimeError):  # The loop is ending, and is closing it already.
            await self._parked.aclose()

    def _interrupt_all(self) -> None:
        for trip in self._trips.values():
            trip.interrupt(faults.closed())

    async def _empty(self) -> None:
        if self._trips:
            await asyncio.wait(list(self._trips))
        await self.pool.aclose()
