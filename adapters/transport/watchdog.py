"""The header, stall and total timeouts of one exchange, on one timer."""

import asyncio
from collections.abc import Awaitable
from typing import Any, TypeVar

from warmwire.domain.errors import (
    HeaderTimeoutError,
    ProviderTimeoutError,
    StreamStallError,
    TotalTimeoutError,
)
from warmwire.ports.transport import Timeouts

T = TypeVar("T")

_NEVER = float("inf")


class Watchdog:
    """A read only notes its deadline. The timer moves when it rings early, not on every read."""

    def __init__(self, timeouts: Timeouts) -> None:
        self._timeouts = timeouts
        self._loop = asyncio.get_running_loop()
        self._end = self._loop.time() + (timeouts.total or _NEVER)
        self._deadline = self._rings_at = _NEVER
        self._timer: asyncio.TimerHandle | None = None
        self._waiter: asyncio.Task[Any] | None = None
        self._rang = False
        self._limit = timeouts.header
        self._has_headers = False

    def headers_arrived(self) -> None:
        self._limit, self._has_headers = self._timeouts.stall, True

    async def wait(self, step: Awaitable[T]) -> T:
        """Time runs against the header or stall limit only while a step is awaited."""
        now = self._loop.time()
        self._deadline = min(now + (self._limit or _NEVER), self._end)
        if self._deadline < self._rings_at:
            self._arm()
        task = self._waiter = asyncio.current_task()
        assert task
        cancellations = task.cancelling()
        try:
            value = await step
        except asyncio.CancelledError:
            if not self._rang or task.uncancel() > cancellations:
                raise
        else:
            if self._rang:
                task.uncancel()
            elif now < self._end:
                return value
        finally:
            self._waiter = None
        raise self._error()

    def stop(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._rings_at = _NEVER

    def _arm(self) -> None:
        self.stop()
        self._rings_at = self._deadline
        self._timer = self._loop.call_at(self._deadline, self._ring)

    def _ring(self) -> None:
        rang_for, self._rings_at = self._rings_at, _NEVER
        if self._waiter and self._deadline > rang_for:
            self._arm()
        elif self._waiter:
            self._rang = True
            self._waiter.cancel()

    def _error(self) -> ProviderTimeoutError:
        error: type[ProviderTimeoutError]
        if self._deadline == self._end:
            error, fault, setting = TotalTimeoutError, "the reply took over", "total_timeout"
        elif self._has_headers:
            error, fault, setting = StreamStallError, "no byte arrived for", "stall_timeout"
        else:
            error, fault, setting = HeaderTimeoutError, "no response came in", "header_timeout"
        seconds = self._timeouts.total if error is TotalTimeoutError else self._limit
        return error(
            f"{fault} {seconds:g} s; to wait longer, raise {setting} (WARMWIRE_{setting.upper()})"
        )
