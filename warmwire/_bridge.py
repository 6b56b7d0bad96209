"""Runs coroutines for blocking code, on a loop in a background thread."""

import asyncio
import os
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AbstractAsyncContextManager, contextmanager
from typing import ParamSpec, TypeVar

T = TypeVar("T")
P = ParamSpec("P")

_UNWINDING_WAIT = 2.0


class Bridge:
    def __init__(self) -> None:
        self.closed = False
        self._process = os.getpid()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._serve, name="warmwire", daemon=True)
        self._thread.start()

    def run(self, start: Callable[[], Awaitable[T]]) -> T:
        if self.closed:
            raise RuntimeError("the client is closed")
        if os.getpid() != self._process:
            raise RuntimeError("a client does not survive a fork; connect in each process")
        if threading.current_thread() is self._thread:
            raise RuntimeError("the sync client cannot be called from one of its own event sinks")
        unwound = threading.Event()

        async def work() -> T:
            try:
                return await start()
            finally:
                unwound.set()

        future = asyncio.run_coroutine_threadsafe(work(), self._loop)
        try:
            return future.result()
        finally:
            # After Ctrl-C, the call lets go of its connection before anything else is tried.
            if future.cancel():
                unwound.wait(_UNWINDING_WAIT)

    def blocking(self, method: Callable[P, Awaitable[T]]) -> Callable[P, T]:
        return lambda *args, **kwargs: self.run(lambda: method(*args, **kwargs))

    @contextmanager
    def entered(self, manager: AbstractAsyncContextManager[T]) -> Iterator[T]:
        value = self.run(manager.__aenter__)
        try:
            yield value
        finally:
            self.run(lambda: manager.__aexit__(None, None, None))

    def close(self) -> None:
        self.closed = True
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()

    def _serve(self) -> None:
        # The runner's exit cancels what is left, and closes the loop.
        with asyncio.Runner(loop_factory=lambda: self._loop):
            self._loop.run_forever()
