"""Runs coroutines for blocking code, on a loop in a background thread of each process."""

import asyncio
import os
import sys
import threading
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import AbstractAsyncContextManager, AsyncExitStack, contextmanager, suppress
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from warmwire.adapters.calls.runtime import CLOSED

T = TypeVar("T")
R = TypeVar("R")
P = ParamSpec("P")

_UNWINDING_WAIT = 2.0


class BridgeClosed(RuntimeError):
    """The client was closed before this work began or while it ran, or is another process's."""


class Bridge:
    """An event loop on a thread of its own, and what was opened on it.

    A fork drops the thread without unwinding it, so the child never frees what the bridge holds.
    No finalizer there can then close a connection of the parent's.
    """

    def __init__(self) -> None:
        self._opened = AsyncExitStack()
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

        future = self._hand_over(work)
        try:
            return future.result()
        except CancelledError:
            if self._closing:
                raise BridgeClosed(CLOSED) from None
            raise
        finally:
            # After Ctrl-C, the call lets go of its connection before anything else is tried.
            if not future.done() and future.cancel():
                unwound.wait(_UNWINDING_WAIT)

    async def arun(self, start: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """`run` for a caller on another event loop, which goes on meanwhile."""
        self._check_caller()
        try:
            return await asyncio.wrap_future(self._hand_over(start))
        except asyncio.CancelledError:
            caller = asyncio.current_task()
            if self._closing and not (caller and caller.cancelling()):
                raise BridgeClosed(CLOSED) from None
            raise

    def open(self, manager: AbstractAsyncContextManager[T]) -> T:
        """Enter `manager` until the bridge closes, which it does at once if that fails."""
        try:
            return self.run(lambda: self._opened.enter_async_context(manager))
        except BaseException:
            self.close()
            raise

    @contextmanager
    def entered(self, manager: AbstractAsyncContextManager[T]) -> Iterator[T]:
        value = self.run(manager.__aenter__)
        try:
            yield value
        finally:
            with suppress(BridgeClosed):
                self.run(lambda: manager.__aexit__(None, None, None))

    def close(self) -> None:
        """Refuse new work, close what was opened, and stop the thread."""
        self._check_caller()
        failed = sys.exception() is not None
        with self._handing_over:
            first, self._closing = not self._closing, True
        try:
            if first:
                asyncio.run_coroutine_threadsafe(self._unwind(failed), self._loop).result()
        finally:
            if first:
                self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()

    def _hand_over(self, start: Callable[[], Coroutine[Any, Any, T]]) -> Future[T]:
        with self._handing_over:
            if self._closing:
                raise BridgeClosed(CLOSED)
            return asyncio.run_coroutine_threadsafe(start(), self._loop)

    async def _unwind(self, failed: bool) -> None:
        """Close what was opened, which may ask whether the caller's block failed."""
        with suppress(BridgeClosed):
            async with self._opened:
                if failed:
                    raise BridgeClosed(CLOSED)

    def _check_caller(self) -> None:
        if os.getpid() != self._process:
            raise BridgeClosed("a stream belongs to the process that asked for it, not to a fork")
        if threading.current_thread() is self._thread:
            raise RuntimeError("the sync client cannot be called from one of its own event sinks")

    def _serve(self) -> None:
        # The runner's exit cancels what is left, and closes the loop.
        with asyncio.Runner(loop_factory=lambda: self._loop):
            self._loop.run_forever()


class PerProcess(Generic[T]):
    """An async object and the bridge that runs it, made now and again at a child's first use."""

    def __init__(self, make: Callable[[], tuple[Bridge, T]]) -> None:
        self._make = make
        self._made = {os.getpid(): make()}
        # One for each process, as a child may inherit a lock that is held.
        self._locks: dict[int, threading.Lock] = {}

    def here(self) -> tuple[Bridge, T]:
        process = os.getpid()
        with self._locks.setdefault(process, threading.Lock()):
            if process not in self._made:
                self._made[process] = self._make()
            return self._made[process]

    def bridge_if_made(self) -> Bridge | None:
        made = self._made.get(os.getpid())
        return made[0] if made else None

    def derived(self, derive: Callable[[T], R]) -> "PerProcess[R]":
        def make() -> tuple[Bridge, R]:
            bridge, value = self.here()
            return bridge, derive(value)

        return PerProcess(make)

    def run(self, start: Callable[[T], Awaitable[R]]) -> R:
        bridge, value = self.here()
        return bridge.run(lambda: start(value))

    def blocking(self, method: Callable[Concatenate[T, P], Awaitable[R]]) -> Callable[P, R]:
        return lambda *args, **kwargs: self.run(lambda value: method(value, *args, **kwargs))
