"""An event loop that jumps to its next timer when it would otherwise wait.

`FakeClock` turns the loop 200 times before each jump, which is too slow for months of sessions.
"""

import asyncio
from selectors import DefaultSelector, SelectorKey


class _SkippingSelector(DefaultSelector):
    now = 0.0

    def select(self, timeout: float | None = None) -> list[tuple[SelectorKey, int]]:
        if timeout is None:
            return super().select()
        self.now += timeout
        return []


class VirtualLoop(asyncio.SelectorEventLoop):
    def __init__(self) -> None:
        self._skipper = _SkippingSelector()
        super().__init__(self._skipper)
        # Far from zero, a float cannot tell apart the nanoseconds that the loop would wait for.
        self._clock_resolution = 1e-3

    def time(self) -> float:
        return self._skipper.now


class LoopClock:
    """The `Clock` port, on the running loop's time."""

    def now(self) -> float:
        return asyncio.get_running_loop().time()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)
