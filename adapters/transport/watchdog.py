"""The header, stall and total timeouts of one round trip, on one timer."""

import asyncio
from collections.abc import Callable

from warmwire.domain.errors import (
    HeaderTimeoutError,
    ProviderTimeoutError,
    StreamStallError,
    TotalTimeoutError,
)
from warmwire.ports.transport import Timeouts

NEVER = float("inf")
_GRACE_PASSES = 20
_SHORTEST_GRACE = 0.02


class Watchdog:
    """Calls `expire` with the error when a timeout has passed.

    A reader sets `waiting_since` before it waits and puts `NEVER` back after, which is all that a
    read costs. The timer moves only when it rings early.
    """

    def __init__(self, timeouts: Timeouts, expire: Callable[[Exception], None]) -> None:
        self.waiting_since = NEVER
        self._timeouts, self._expire = timeouts, expire
        self._loop = asyncio.get_running_loop()
        self._limit = timeouts.header or NEVER
        self._end = NEVER
        self._has_headers = False
        self._timer: asyncio.TimerHandle | None = None

    def start(self) -> None:
        self.waiting_since = self._loop.time()
        self._end = self.waiting_since + (self._timeouts.total or NEVER)
        self._arm()

    def headers_arrived(self) -> None:
        self._limit, self._has_headers = self._timeouts.stall or NEVER, True
        self.waiting_since = NEVER
        self._arm()

    def stop(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None

    def _deadline(self) -> float:
        return min(self.waiting_since + self._limit, self._end)

    def _arm(self) -> None:
        self.stop()
        # A wait that has yet to begin cannot run out sooner than one that begins now.
        soonest = min(self._deadline(), self._loop.time() + self._limit)
        if soonest < NEVER:
            self._timer = self._loop.call_at(soonest, self._ring)

    def _ring(self) -> None:
        deadline = self._deadline()
        late = self._loop.time() - deadline
        if late < 0:
            self._arm()
            return
        # A blocked loop is not the vendor's fault, so the time that it lost is given back.
        grace = max(min(late, self._limit, self._timeouts.total or NEVER), _SHORTEST_GRACE)
        self._count_down(deadline, _GRACE_PASSES, grace / _GRACE_PASSES)

    def _count_down(self, deadline: float, passes: int, pause: float) -> None:
        """Bytes that have arrived need several passes of the loop to reach their reader."""
        if self._deadline() != deadline:
            self._arm()
        elif passes:
            self._timer = self._loop.call_later(
                pause, self._count_down, deadline, passes - 1, pause
            )
        else:
            self._expire(self._error())

    def _error(self) -> ProviderTimeoutError:
        error: type[ProviderTimeoutError]
        if self._deadline() == self._end:
            error, fault, setting = TotalTimeoutError, "the reply took over", "total_timeout"
        elif self._has_headers:
            error, fault, setting = StreamStallError, "no byte arrived for", "stall_timeout"
        else:
            error, fault, setting = HeaderTimeoutError, "no response came in", "header_timeout"
        seconds = self._timeouts.total if error is TotalTimeoutError else self._limit
        return error(
            f"{fault} {seconds:g} s; to wait longer, raise {setting} (WARMWIRE_{setting.upper()})"
        )
