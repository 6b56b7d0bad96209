"""Real time, and a stand-in that skips the waiting."""

import asyncio
import heapq
import itertools
import time


class SystemClock:
    def now(self) -> float:
        return time.time()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)


class FakeClock:
    """Virtual time. Once the running tasks have settled, it jumps to the earliest sleeper.

    It does not wait for threads or sockets. `sleeps` lists the waits.
    """

    # Event-loop turns that count as "settled": ample for a whole call against a fake transport.
    _SETTLING_TURNS = 200
    # Real seconds that a thread, a file or a slow reader gets before a time limit runs out.
    _GRACE = 2.0

    def __init__(self, *, now: float = 1_800_000_000.0) -> None:
        self.sleeps: list[float] = []
        self._now = now
        self._sleepers: list[tuple[float, int, asyncio.Future[None]]] = []
        self._limits: set[asyncio.Future[None]] = set()
        self._order = itertools.count()
        self._countdown: asyncio.Handle | None = None

    def now(self) -> float:
        """The virtual time, in seconds since the epoch."""
        return self._now

    def advance(self, seconds: float) -> None:
        """Jump ahead at once. To let background work run meanwhile, use `sleep`."""
        self._now += seconds

    async def sleep(self, seconds: float) -> None:
        """Wait in virtual time, which takes no real time."""
        self.sleeps.append(seconds)
        await self._alarm_in(seconds)

    async def time_limit(self, seconds: float) -> None:
        """Wait as a deadline does. Time jumps for this alone only after two real seconds."""
        wake = self._alarm_in(seconds)
        self._limits.add(wake)
        grace = asyncio.get_running_loop().call_later(min(seconds, self._GRACE), self._free, wake)
        try:
            await wake
        finally:
            grace.cancel()
            self._limits.discard(wake)

    def _free(self, limit: asyncio.Future[None]) -> None:
        self._limits.discard(limit)
        self._settle()

    def _alarm_in(self, seconds: float) -> asyncio.Future[None]:
        wake = asyncio.get_running_loop().create_future()
        heapq.heappush(self._sleepers, (self._now + seconds, next(self._order), wake))
        self._settle()
        return wake

    def _settle(self) -> None:
        if self._countdown:
            self._countdown.cancel()
        self._wake_after(self._SETTLING_TURNS)

    def _wake_after(self, turns: int) -> None:
        if turns:
            self._countdown = asyncio.get_running_loop().call_soon(self._wake_after, turns - 1)
            return
        awaited = (
            due <= self._now or w not in self._limits
            for due, _, w in self._sleepers
            if not w.done()
        )
        if self._limits and not any(awaited):
            return
        while self._sleepers:
            due, _, wake = heapq.heappop(self._sleepers)
            if not wake.done():
                self._now = max(self._now, due)
                wake.set_result(None)
                self._wake_after(self._SETTLING_TURNS)
                return
