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
    """Virtual time. Once the running tasks have settled, it jumps to the earliest sleeper."""

    # Event-loop turns that count as "settled": ample for a whole call against a fake transport.
    _SETTLING_TURNS = 200

    def __init__(self, *, now: float = 1_800_000_000.0) -> None:
        self.sleeps: list[float] = []
        self._now = now
        self._sleepers: list[tuple[float, int, asyncio.Future[None]]] = []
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
        wake = asyncio.get_running_loop().create_future()
        heapq.heappush(self._sleepers, (self._now + seconds, next(self._order), wake))
        if self._countdown:
            self._countdown.cancel()
        self._wake_after(self._SETTLING_TURNS)
        await wake

    def _wake_after(self, turns: int) -> None:
        if turns:
            self._countdown = asyncio.get_running_loop().call_soon(self._wake_after, turns - 1)
            return
        while self._sleepers:
            due, _, wake = heapq.heappop(self._sleepers)
            if not wake.done():
                self._now = max(self._now, due)
                wake.set_result(None)
                self._wake_after(self._SETTLING_TURNS)
                return
