"""Shows a tap the calls that an SDK makes on aiohttp itself, as google-genai's async client does.

They are watched, and never marked.
"""

import weakref
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

from warmwire.adapters.codec.dialects import to_json
from warmwire.adapters.observe.hooks.client import SESSION_HEADER, ClientHooks
from warmwire.adapters.observe.hooks.guard import HostGuard
from warmwire.adapters.observe.hooks.listener import TappedCall


def begin(
    session: Any, method: str, url: Any, options: Mapping[str, Any], hooks: ClientHooks
) -> TappedCall | None:
    """The call that a request begins, if it is for a model and both bodies can be read."""
    body = options.get("data") or options.get("json")
    is_whole = isinstance(body, str | bytes) or options.get("json") is not None
    unpacks = options.get("auto_decompress")
    if method.upper() != "POST" or not is_whole:
        return None
    if not (session.auto_decompress if unpacks is None else unpacks):
        return None
    outgoing = hooks.listener.read(str(session._build_url(url)), partial(_bytes, body), mark=False)
    if outgoing is None:
        return None
    given = {**session.headers, **dict(options.get("headers") or ())}
    headers = {name.lower(): str(value) for name, value in given.items()}
    return hooks.listener.begin(outgoing, headers.get(SESSION_HEADER) or None, headers)


def follow(response: Any, hooks: ClientHooks, tapped: TappedCall) -> None:
    """Show `tapped` its response, as the host reads that."""
    headers = {name.lower(): value for name, value in response.headers.items()}
    tapped.answered(response.status, headers)
    response.content = _CopiedReader(response.content, tapped, hooks.guard)
    weakref.finalize(response, hooks.guard.run, tapped.finish, "left")


def _bytes(body: Any) -> bytes:
    if isinstance(body, str):
        return body.encode()
    return body if isinstance(body, bytes) else to_json(body)


class _CopiedReader:
    """Stands in for a response's `StreamReader`, and copies what each of its reads gives."""

    def __init__(self, reader: Any, tapped: TappedCall, guard: HostGuard) -> None:
        self._reader, self._tapped, self._guard = reader, tapped, guard
        self._kind: Any = getattr(reader, "_kind", type(reader))

    def __getattr__(self, name: str) -> Any:
        found = getattr(vars(self).get("_reader"), name)
        if name.startswith("iter_"):
            # aiohttp's own iterators, made to read through this object.
            return partial(getattr(self._kind, name), self)
        return partial(self._read, found) if name.startswith("read") else found

    def __aiter__(self) -> Any:
        return self._kind.__aiter__(self)

    def read_nowait(self, *size: int) -> Any:
        with self._reading():
            return self._copied(self._reader.read_nowait(*size))

    def set_exception(self, *error: BaseException) -> None:
        """This is how a response tells its reader that it was closed."""
        self._guard.run(self._tapped.finish, "left")
        self._reader.set_exception(*error)

    async def _read(self, read: Callable[..., Awaitable[Any]], *args: Any, **named: Any) -> Any:
        with self._reading():
            return self._copied(await read(*args, **named))

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except Exception:
            self._guard.run(self._tapped.finish)
            raise

    def _copied(self, piece: Any) -> Any:
        self._guard.run(self._tapped.feed, piece[0] if isinstance(piece, tuple) else piece)
        if self._reader.at_eof():
            self._guard.run(self._tapped.finish)
        return piece
