"""Keeps the tap's work from harming its host."""

import itertools
import threading
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import ParamSpec, TypeVar

from warmwire.adapters.events import logger

P = ParamSpec("P")
T = TypeVar("T")


class _ThisThread(threading.local):
    def __init__(self) -> None:
        self.busy = False
        self.waiting: deque[Callable[[], object]] = deque()


class HostGuard:
    """Runs the tap's steps so that none raises, and no thread starts one inside another.

    The garbage collector may close an abandoned stream at any moment, even while its thread holds
    one of the tap's locks. Such a step waits until the one that it interrupted is over.
    """

    def __init__(self) -> None:
        self.log = logger
        self._thread = _ThisThread()
        self._faults = itertools.count()

    def run(self, step: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T | None:
        """What `step` gave, or `None` if it failed or has to wait."""
        thread, work = self._thread, partial(step, *args, **kwargs)
        if thread.busy:
            thread.waiting.append(partial(self.run, work))
            return None
        thread.busy = True
        try:
            return self._safely(work)
        finally:
            thread.busy = False
            while thread.waiting:
                self._safely(thread.waiting.popleft())

    def around(self, sink: Callable[[T], object]) -> Callable[[T], None]:
        """`sink`, called once the step that sent it an event is over. It may then use the tap."""

        def emit(event: T) -> None:
            if self._thread.busy:
                self._thread.waiting.append(partial(sink, event))
            else:
                self._safely(partial(sink, event))

        return emit

    def _safely(self, work: Callable[[], T]) -> T | None:
        try:
            return work()
        except Exception:
            if next(self._faults) == 0:
                self.log.exception(
                    "The tap failed, and the call went on as if it were not there. "
                    "Later failures of this tap will not be logged."
                )
            return None
