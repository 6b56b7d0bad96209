"""Shows the installed taps the requests of every httpx, httpx2 and aiohttp client of the process.

Each library has one method that all its requests pass through. It is wrapped on its class, which
reaches the clients that exist already, from the first install until the last one is undone.
"""

import asyncio
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from types import ModuleType
from typing import Any

from warmwire.adapters.codec.foreign import dialect_at
from warmwire.adapters.observe.hooks import aiohttp_calls
from warmwire.adapters.observe.hooks.client import LIBRARIES, ClientHooks
from warmwire.adapters.observe.hooks.listener import TappedCall
from warmwire.adapters.observe.hooks.patches import Method, Patch, Patcher

# warmwire's transports send each request from a task of this name.
_OWN_TASK = "warmwire round trip"

_Calls = list[tuple[ClientHooks, TappedCall]]


class _Installs:
    """The process's installed taps. The newest is first, so that the others see its markers."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._taps: dict[object, tuple[ClientHooks, bool]] = {}
        # True while a model call is sent, as an httpx client may send it on through aiohttp.
        self._is_sending = ContextVar("is_sending", default=False)
        on_httpx = [
            Patch("Client", "_send_single_request", self._on_httpx),
            Patch("AsyncClient", "_send_single_request", self._on_async_httpx),
        ]
        on_aiohttp = [Patch("ClientSession", "_request", self._on_aiohttp)]
        self._patcher = Patcher(dict.fromkeys(LIBRARIES, on_httpx) | {"aiohttp": on_aiohttp})

    def add(self, hooks: ClientHooks, *, with_own_calls: bool = False) -> Callable[[], None]:
        """Install a tap, and give the function that undoes this."""
        key = object()
        with self._lock:
            if not self._taps:
                self._patcher.apply()
            self._taps = {key: (hooks, with_own_calls)} | self._taps
        return partial(self._remove, key)

    def _remove(self, key: object) -> None:
        with self._lock:
            self._taps = {other: tap for other, tap in self._taps.items() if other is not key}
            if not self._taps:
                self._patcher.undo()

    def _on_httpx(self, library: ModuleType, send: Method) -> Method:
        def tapped_send(client: Any, request: Any) -> Any:
            with self._sending(client, request.url, lambda h: h.begin(library, request)) as calls:
                response = send(client, request)
            for hooks, call in calls:
                hooks.guard.run(hooks.follow, library, False, call, response)
            return response

        return tapped_send

    def _on_async_httpx(self, library: ModuleType, send: Method) -> Method:
        async def tapped_send(client: Any, request: Any) -> Any:
            with self._sending(client, request.url, lambda h: h.begin(library, request)) as calls:
                response = await send(client, request)
            for hooks, call in calls:
                hooks.guard.run(hooks.follow, library, True, call, response)
            return response

        return tapped_send

    def _on_aiohttp(self, library: ModuleType, send: Method) -> Method:
        async def tapped_send(session: Any, method: str, str_or_url: Any, **options: Any) -> Any:
            begin = partial(aiohttp_calls.begin, session, method, str_or_url, options)
            with self._sending(session, str_or_url, begin) as calls:
                response = await send(session, method, str_or_url, **options)
            for hooks, call in calls:
                hooks.guard.run(aiohttp_calls.follow, response, hooks, call)
            return response

        return tapped_send

    @contextmanager
    def _sending(
        self, client: Any, url: Any, begin: Callable[[ClientHooks], TappedCall | None]
    ) -> Iterator[_Calls]:
        """Begins a request's call for each tap, and ends them if no response comes."""
        if self._is_sending.get() or not self._taps:
            yield []
            return
        is_own = _is_own()
        taps = dict.fromkeys(hooks for hooks, own in self._taps.values() if own or not is_own)
        calls = [
            (hooks, call)
            for hooks in taps
            if client not in hooks.clients and (call := hooks.guard.run(begin, hooks))
        ]
        token = self._is_sending.set(dialect_at(str(url)) is not None)
        try:
            yield calls
        except BaseException as error:
            for hooks, call in calls:
                hooks.guard.run(call.finish, "failed" if isinstance(error, Exception) else "left")
            raise
        finally:
            # The garbage collector closes an abandoned coroutine in another context.
            with suppress(ValueError):
                self._is_sending.reset(token)


def _is_own() -> bool:
    try:
        task = asyncio.current_task()
    except RuntimeError:
        return False
    return task is not None and task.get_name() == _OWN_TASK


install = _Installs().add
