"""Shows a response's body to a `TappedCall` while the host reads it."""

import zlib
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from types import ModuleType
from typing import Any

from warmwire.adapters.codec.limits import MAX_EVENT_BYTES, MIB, too_large
from warmwire.adapters.observe.hooks.guard import HostGuard
from warmwire.adapters.observe.hooks.listener import TappedCall
from warmwire.domain.cache.send import Status


class BodyCopy:
    """A copy of the bytes on the wire, which it uncompresses for the tapped call.

    Gzip, which vendors use for streams, is read as it comes. Any other encoding is kept until the
    end for the client's own library, which knows each one that the client asked for.
    """

    def __init__(self, tapped: TappedCall, library: ModuleType, encoding: str) -> None:
        self._tapped = tapped
        self._library = library
        self._encoding = encoding.strip().lower()
        self._gzip = zlib.decompressobj(16 + zlib.MAX_WBITS) if self._encoding == "gzip" else None
        self._kept = bytearray()

    def feed(self, raw: bytes) -> None:
        if self._tapped.is_over:
            return
        try:
            self._read(raw)
        except Exception:
            self._kept.clear()
            self._tapped.withdraw()
            raise

    def finish(self, otherwise: Status) -> None:
        kept, self._kept = bytes(self._kept), bytearray()
        try:
            if kept:
                self._unpack(kept)
            self._tapped.finish(otherwise)
        finally:
            self._tapped.withdraw()

    def _read(self, raw: bytes) -> None:
        if self._gzip:
            while not self._tapped.is_over and (data := self._gzip.decompress(raw, MIB)):
                self._tapped.feed(data)
                raw = self._gzip.unconsumed_tail
        elif self._encoding in ("", "identity"):
            self._tapped.feed(raw)
        elif len(self._kept) + len(raw) > MAX_EVENT_BYTES:
            raise too_large("the compressed reply", MAX_EVENT_BYTES)
        else:
            self._kept += raw

    def _unpack(self, raw: bytes) -> None:
        headers = {"content-encoding": self._encoding}
        copy = self._library.Response(200, headers=headers, content=iter([raw]))
        # A body that was cut short still tells what it held up to there.
        with suppress(self._library.DecodingError):
            for data in copy.iter_bytes():
                self._tapped.feed(data)


class _Copied:
    """A response's stream. Each piece goes to a `BodyCopy`, and is handed on unchanged."""

    def __init__(self, stream: Any, body: BodyCopy, guard: HostGuard) -> None:
        self._stream, self._body, self._guard = stream, body, guard

    def __getattr__(self, name: str) -> Any:
        # httpx2 keeps a response's `elapsed` on its stream.
        return getattr(vars(self).get("_stream"), name)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """Ends the call in the way that the loop inside ends."""
        try:
            yield
            self._end("failed")
        except Exception:
            self._end("failed")
            raise
        finally:
            self._end("left")

    def _end(self, otherwise: Status) -> None:
        """The call is done if its reply is whole. This changes nothing for one that is over."""
        self._guard.run(self._body.finish, otherwise)


class _SyncCopied(_Copied):
    def __iter__(self) -> Iterator[bytes]:
        with self._reading():
            for raw in self._stream:
                self._guard.run(self._body.feed, raw)
                yield raw

    def close(self) -> None:
        self._end("left")
        self._stream.close()


class _AsyncCopied(_Copied):
    async def __aiter__(self) -> AsyncIterator[bytes]:
        pieces = aiter(self._stream)
        try:
            with self._reading():
                async for raw in pieces:
                    self._guard.run(self._body.feed, raw)
                    yield raw
        finally:
            if isinstance(pieces, AsyncGenerator):
                await pieces.aclose()

    async def aclose(self) -> None:
        self._end("left")
        await self._stream.aclose()


@cache
def copying_stream(library: ModuleType, *, asynchronous: bool) -> type:
    """The class to wrap a stream in. Each library checks that a stream is of its own type."""
    if asynchronous:
        return type("TappedStream", (_AsyncCopied, library.AsyncByteStream), {})
    return type("TappedStream", (_SyncCopied, library.SyncByteStream), {})
