"""Wakes the task that is waiting inside a call, without taking a cancellation that is not ours."""

import asyncio
from typing import Any


class WaitingReader:
    """The task that waits for a call's next chunk. There is none while the caller holds one."""

    def __init__(self) -> None:
        self.task: asyncio.Task[Any] | None = None
        self._earlier_cancellations = 0
        self._interrupted = False

    def begins_to_wait(self) -> None:
        task = self.task = asyncio.current_task()
        self._earlier_cancellations = task.cancelling() if task else 0

    def interrupt(self) -> None:
        # A task that has been cancelled since it began to wait is on its way out already.
        if self.task and self.task.cancelling() <= self._earlier_cancellations:
            self._interrupted = self.task.cancel()

    def claims(self, error: BaseException | None) -> bool:
        """Take back the cancellation that `interrupt` made. True if `error` is that alone."""
        if not self._interrupted or (task := asyncio.current_task()) is None:
            return False
        self._interrupted = False
        only_ours = task.uncancel() <= self._earlier_cancellations
        return only_ours and isinstance(error, asyncio.CancelledError)
