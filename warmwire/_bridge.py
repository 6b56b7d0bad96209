"""Runs coroutines for blocking code, on a loop in a background thread."""

import asyncio
import os
import threading
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from concurrent.futures import CancelledError
from contextlib import AbstractAsyncContextManager, contextmanager, suppress
from typing import Any, ParamSpec, TypeVar

from warmwire.adapters.calls.runtime import CLOSED

T = TypeVar("T")
P = ParamSpec("P")

_UNWINDING_WAIT = 2.0


class BridgeClosed(RuntimeError):
    """The client was closed, before this work began or while it ran."""

    def __init__(self) -> None:
        super().__init__(CLOSED)


class Bridge:
    def __init__(self) -> None:
        self._closing = False
        # Held to hand work over, so that none arrives at a loop that will never run it.
        self._handing_over = threading.Lock()
        self._process = os.getpid()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._serve, name="warmwire", daemon=True)
        self._thread.start()

    def run(self, start: Callable[[], Awaitable[T]]) -> T:
        self._check_caller()
        unwound = threading.Event()

        async def work() -> T:
            try:
                return await start()
            finally:
                unwound.set()

        with self._handing_over:
            if self._closing:
                raise BridgeClosed
            future = asyncio.run_coroutine_threadsafe(work(), self._loop)
        try:
            return future.result()
        except CancelledError:
            if self._closing:
                raise BridgeClosed from None
            raise
        finally:
            # After Ctrl-C, the call lets go of its connection before anything else is tried.
            if not future.done() and future.cancel():
                unwound.wait(_UNWINDING_WAIT)

    def blocking(self, method: Callable[P, Awaitable[T]]) -> Callable[P, T]:
        return lambda *args, **kwargs: self.run(lambda: method(*args, **kwargs))

    @contextmanager
    def entered(self, manager: AbstractAsyncContextManager[T]) -> Iterator[T]:
        value = self.run(manager.__aenter__)
        try:
            yield value
        finally:
            with suppress(BridgeClosed):
                self.run(lambda: manager.__aexit__(None, None, None))

    def close(self, last_work: Callable[[], Coroutine[Any, Any, object]] | None = None) -> None:
        """Refuse new work, finish `last_work`, and stop the thread."""
        self._check_caller()
        with self._handing_over:
            first, self._closing = not self._closing, True
        try:
            if first and last_work:
                asyncio.run_coroutine_threadsafe(last_work(), self._loop).result()
        finally:
            if first:
                self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()

    def _check_caller(self) -> None:
        if os.getpid() != self._process:
            raise RuntimeError("a client does not survive a fork; connect in each process")
        if threading.current_thread() is self._thread:
            raise RuntimeError("the sync client cannot be called from one of its own event sinks")

    def _serve(self) -> None:
        # The runner's exit cancels what is left, and closes the loop.
        with asyncio.Runner(loop_factory=lambda: self._loop):
            self._loop.run_forever()
